package wallets

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/wallets/internal/transfers"
)

// Report is what a command has sent, and what stood in the way of the rest.
type Report struct {
	Sent []Transfer `json:"sent"`
	// Obstacles are sentences, each with its remedy.
	Obstacles []string `json:"obstacles"`
	// Searched is how many of the seed's wallets a recovery looked at.
	Searched int `json:"searched,omitempty"`
}

// Transfer is a movement of our own USDC.
type Transfer struct {
	// Kind is "top_up", "sweep" or "withdrawal".
	Kind    string         `json:"kind"`
	Network string         `json:"network"`
	From    common.Address `json:"from"`
	To      common.Address `json:"to"`
	Amount  money.Amount   `json:"amount"`
}

func newReport() Report { return Report{Sent: []Transfer{}, Obstacles: []string{}} }

// note takes in an obstacle, and returns any other error.
func (r *Report) note(err error) error {
	if !transfers.IsObstacle(err) {
		return err
	}
	if !slices.Contains(r.Obstacles, err.Error()) {
		r.Obstacles = append(r.Obstacles, err.Error())
	}
	return nil
}

// holding is a wallet and what it was last seen to hold on a network.
type holding struct {
	Address    string
	Derivation int
	Amount     money.Amount
	TendAt     *time.Time
}

// dueTransfers are the transfers to make on one network.
type dueTransfers struct {
	low []lowWallet
	// shares is how many wallets are low, counting those whose turn has not come.
	shares  int
	retired []holding
	// sweep is set when the operator asked for one.
	sweep *SweepOptions
}

// mover makes one round's transfers.
type mover struct {
	*Pool
	round  *transfers.Round
	report *Report
}

// move sees to the transfers that are under way, and makes new ones.
func (p *Pool) move(ctx context.Context, network string, work dueTransfers, report *Report) error {
	book := p.book(network)
	book.Rescue = work.sweep != nil && work.sweep.Recover
	if open, err := book.Open(ctx); err != nil || open+len(work.low)+len(work.retired) == 0 && work.sweep == nil {
		return err
	}
	round, err := book.Begin(ctx)
	if err != nil {
		return report.note(err)
	}
	m := mover{p, round, report}
	var steps []func() error
	for _, h := range work.retired {
		steps = append(steps, func() error { return m.sweep(ctx, h, work.sweep) })
	}
	for i, l := range work.low {
		steps = append(steps, func() error { return m.topUp(ctx, l, work.shares-i) })
	}
	if work.sweep != nil && work.sweep.To != nil {
		for _, f := range round.Funders {
			steps = append(steps, func() error { return m.withdraw(ctx, f, *work.sweep.To) })
		}
	}
	for _, step := range steps {
		if err := step(); report.note(err) != nil || errors.Is(err, transfers.Paused) {
			return report.note(err)
		}
	}
	return nil
}

func (m mover) send(ctx context.Context, from common.Address, o transfers.Order) error {
	if err := m.round.Send(ctx, o); err != nil {
		return err
	}
	network := m.round.Chain.Rail.Network
	// The log names no wallet, since it may be shipped to others.
	m.o.Log.Info("transfer sent", "kind", o.Kind, "network", network, "amount", o.Amount.Dollars())
	m.report.Sent = append(m.report.Sent, Transfer{string(o.Kind), network, from, o.To, o.Amount})
	return nil
}

// readBalance reads a wallet from the chain, just before a transfer is worked out.
func (m mover) readBalance(ctx context.Context, h holding) (transfers.Balance, error) {
	seen, err := m.round.Balance(ctx, common.HexToAddress(h.Address))
	if err != nil {
		return seen, err
	}
	return seen, m.noteBalances(ctx, m.round.Chain.Rail.Network, []string{h.Address}, []money.Amount{seen.Amount})
}
