package wallets

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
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
	Kind    string `json:"kind"`
	Network string `json:"network"`
	// From and To are set on an EVM network. FromAccount and ToAccount are the addresses on any network.
	From        common.Address `json:"from,omitzero"`
	To          common.Address `json:"to,omitzero"`
	FromAccount string         `json:"from_account"`
	ToAccount   string         `json:"to_account"`
	Amount      money.Amount   `json:"amount"`
}

func newReport() Report { return Report{Sent: []Transfer{}, Obstacles: []string{}} }

// note takes in an obstacle, and returns any other error.
func (r *Report) note(err error) error {
	if !pay.IsObstacle(err) {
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
	pay.Balance
	TendAt *time.Time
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
	if to := work.sweep.destination(network); to != "" {
		for _, f := range round.Funders {
			steps = append(steps, func() error { return m.withdraw(ctx, f, to) })
		}
	}
	for _, step := range steps {
		if err := step(); report.note(err) != nil || errors.Is(err, pay.Paused) {
			return report.note(err)
		}
	}
	return nil
}

func (m mover) send(ctx context.Context, from string, o transfers.Order) error {
	if err := m.round.Send(ctx, o); err != nil {
		return err
	}
	network := m.round.Chain.Rail.Network
	// The log names no wallet, since it may be shipped to others.
	m.o.Log.Info("transfer sent", "kind", o.Kind, "network", network, "amount", o.Amount.Dollars())
	sent := Transfer{Kind: string(o.Kind), Network: network, FromAccount: from, ToAccount: o.To, Amount: o.Amount}
	if rails.FamilyOf(network) == rails.EVMFamily {
		sent.From, sent.To = common.HexToAddress(from), common.HexToAddress(o.To)
	}
	m.report.Sent = append(m.report.Sent, sent)
	return nil
}

// readBalance reads a wallet from the chain, just before a transfer is worked out.
func (m mover) readBalance(ctx context.Context, h holding) (key pay.Key, address string, seen transfers.Balance, err error) {
	reader := m.round.Chain
	if key, address, err = m.keyOn(reader.Rail.Family(), h.Derivation); err != nil {
		return key, address, seen, err
	}
	seen.Wallet = h.Address
	if seen.Balance, seen.Block, err = reader.Holding(ctx, address); err != nil {
		return key, address, seen, err
	}
	return key, address, seen, m.noteBalances(ctx, reader.Rail.Network, []string{h.Address}, seen.Balance)
}
