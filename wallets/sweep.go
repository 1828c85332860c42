package wallets

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets/internal/transfers"
)

// SweepOptions say what is swept, and where to.
type SweepOptions struct {
	// All retires every wallet first.
	All bool
	// Recover is All, for wallets that the database does not know as well. It looks
	// at no fewer than Scan.
	Recover bool
	Scan    int
	// To takes the funding wallets' USDC as well. If it is nil, a wallet's money
	// goes back to its funding wallet.
	To *common.Address
	// ToSolana is the same for Solana.
	ToSolana string
}

// destination returns where the operator wants a network's money, or "".
func (o *SweepOptions) destination(network string) string {
	switch {
	case o == nil:
	case rails.FamilyOf(network) == rails.SolanaFamily:
		return o.ToSolana
	case o.To != nil:
		return lower(*o.To)
	}
	return ""
}

// Sweep empties the retired wallets now, however little they hold. Its gas counts
// against funding.per_day, but is not held up by it.
func (p *Pool) Sweep(ctx context.Context, o SweepOptions) (Report, error) {
	report := newReport()
	err := p.withUpkeepLock(ctx, func() error {
		if err := p.prepareSweep(ctx, o, &report); err != nil {
			return report.note(err)
		}
		everyone, err := postgres.Column[string](ctx, p.o.DB, `SELECT address FROM wallets WHERE retired_at IS NOT NULL`)
		if err != nil {
			return err
		}
		var failures []error
		for _, network := range p.networks() {
			failures = append(failures, p.sweepNetwork(ctx, network, everyone, o, &report))
		}
		return errors.Join(failures...)
	})
	return report, err
}

func (p *Pool) prepareSweep(ctx context.Context, o SweepOptions, report *Report) error {
	for network, reader := range p.o.Chains {
		if err := p.checkDestination(ctx, reader, o.destination(network)); err != nil {
			return err
		}
	}
	// A sweep that can't be signed must not retire the pool.
	if stopped, err := pause.Paused(ctx, p.o.DB); err != nil {
		return err
	} else if stopped {
		return pay.Paused
	}
	if err := (transfers.Book{Rescue: o.Recover}).UnlessBehind(ctx, p.o.DB); err != nil {
		return err
	}
	if o.Recover {
		searched, err := p.rediscover(ctx, o.Scan, report)
		if err != nil {
			return err
		}
		report.Searched = searched
	}
	if o.All || o.Recover {
		if err := p.endService(ctx, nil); err != nil {
			return err
		}
	}
	open, err := p.finishRetiring(ctx)
	if err == nil && len(open) > 0 {
		why := fmt.Sprintf("%d of the wallets have a payment that the chain has not decided: sweep again later", len(open))
		err = report.note(pay.Obstacle(why))
	}
	return err
}

func (p *Pool) checkDestination(ctx context.Context, reader *pay.Reader, to string) error {
	if to == "" {
		return nil
	}
	if lost, err := reader.Loses(ctx, to); err != nil {
		return err
	} else if lost {
		return pay.Obstacle(fmt.Sprintf("USDC sent to %s would be lost: name a wallet of yours", rails.Display(to)))
	}
	ours, err := p.isProbeWallet(ctx, to)
	if ours {
		return pay.Obstacle(fmt.Sprintf("%s is a probe wallet: name a wallet of yours", rails.Display(to)))
	}
	return err
}

func (p *Pool) sweepNetwork(ctx context.Context, network string, wallets []string, o SweepOptions, report *Report) error {
	if err := errors.Join(p.book(network).Reconcile(ctx), p.read(ctx, network, wallets)); err != nil {
		return err
	}
	var filling bool
	if err := p.o.DB.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM transfers t JOIN wallets w ON w.address = t.wallet
		               WHERE t.state = 'open' AND t.network = $1 AND w.retired_at IS NOT NULL)`, network).Scan(&filling); err != nil {
		return err
	} else if filling {
		_ = report.note(transfers.Busy)
	}
	retired, err := p.leftovers(ctx, network)
	if err != nil {
		return err
	}
	return p.move(ctx, network, dueTransfers{retired: retired, sweep: &o}, report)
}

// leftovers lists the retired wallets that hold something and have no transfer open.
func (p *Pool) leftovers(ctx context.Context, network string) ([]holding, error) {
	return postgres.All[holding](ctx, p.o.DB, `
		SELECT w.address, w.derivation, b.amount, b.deposit, w.tend_at FROM wallets w JOIN balances b ON b.wallet = w.address
		WHERE w.retired_at IS NOT NULL AND b.network = $1 AND (b.amount > 0 OR b.deposit)
		  AND NOT EXISTS (SELECT FROM transfers t WHERE t.wallet = w.address AND t.network = $1 AND t.state = 'open')
		ORDER BY w.derivation`, network)
}

const keptOpen pay.Obstacle = "the rent of a token account whose last call is not judged yet: let `teppi serve` run, then sweep again"

// sweep empties a retired wallet. Unless the operator asked, it leaves a sum that
// is not worth its gas.
func (m mover) sweep(ctx context.Context, h holding, asked *SweepOptions) error {
	if asked == nil && !h.Deposit && !h.Amount.Exceeds(m.round.GasAllowance()) {
		return nil
	}
	key, address, seen, err := m.readBalance(ctx, h)
	if err != nil {
		return err
	}
	// A seller can't send a refund to a closed account, so it stays open until every call that it paid for has been judged.
	unjudged, err := postgres.Value[bool](ctx, m.o.DB, `
		SELECT EXISTS (SELECT FROM receipts r JOIN probes p ON p.id = r.probe_id
		               WHERE r.wallet = $1 AND r.network = $2 AND p.state <> 'done')`, h.Address, m.round.Chain.Rail.Network)
	if asked != nil && seen.Deposit && unjudged {
		_ = m.report.note(keptOpen)
	}
	closing := seen.Deposit && !unjudged
	if err != nil || seen.Amount.IsZero() && !closing {
		return err
	}
	funder, err := m.round.Choose(ctx, seen.Wallet, money.Amount{})
	if err != nil {
		return err
	}
	to := cmp.Or(asked.destination(m.round.Chain.Rail.Network), funder.Address)
	return m.send(ctx, address, transfers.Order{
		Kind: transfers.Sweep, From: key, To: to, Amount: seen.Amount, Close: closing, Seen: seen, Funder: funder, Capped: asked == nil,
	})
}

// withdraw empties a funding wallet, of all but what its top-ups will take.
func (m mover) withdraw(ctx context.Context, f *transfers.Funder, to string) error {
	if f.Address == to || !f.USDC.Exceeds(money.Amount{}) {
		return nil
	}
	carrier, err := m.round.Choose(ctx, f.Wallet, money.Amount{})
	if err != nil {
		return err
	}
	return m.send(ctx, f.Address, transfers.Order{
		Kind: transfers.Withdrawal, From: f.Key, To: to, Amount: f.USDC, Seen: m.round.Seen(f), Funder: carrier,
	})
}
