package wallets

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/wallets/internal/transfers"
)

// lastStretch is the end of a wallet's day, in which a top-up would come too late.
const lastStretch = 3 * time.Hour

// targets says what a pool of some size should hold on a network, the richest first.
type targets func(network string, size int) []schedule.Target

type lowWallet struct {
	holding
	schedule.Target
}

// Fund tops up every low wallet now, within funding.per_day. Given a sum, it
// brings every wallet in service up to that instead.
func (p *Pool) Fund(ctx context.Context, each money.Amount) (Report, error) {
	report := newReport()
	if p.o.Funding.Current().PerDay.IsZero() {
		return report, report.note(pay.Obstacle("funding is off: set funding.per_day to the most that may be moved in a day"))
	}
	err := p.withUpkeepLock(ctx, func() error {
		if err := p.catchUp(ctx); err != nil {
			return err
		}
		s, err := p.resize(ctx)
		if err != nil {
			return err
		}
		wanted := p.targetsOf(s)
		if !each.IsZero() {
			wanted = evenly(each)
		}
		var failures []error
		for _, network := range p.networks() {
			low, err := p.lowWallets(ctx, network, wanted)
			if err == nil {
				err = p.move(ctx, network, dueTransfers{low: low, shares: len(low)}, &report)
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	})
	return report, err
}

// catchUp brings the transfers and all balances in service up to date.
func (p *Pool) catchUp(ctx context.Context) error {
	now := p.o.Clock.Now()
	var failures []error
	for _, network := range p.networks() {
		failures = append(failures, p.book(network).Reconcile(ctx),
			p.refresh(ctx, network, staleness{now, now, math.MaxInt32}), p.refreshFunders(ctx, network, now))
	}
	return errors.Join(failures...)
}

// targetsOf is for the operator, who may want wallets ready before any endpoint
// has asked for a payment: each is then good for one call.
func (p *Pool) targetsOf(s schedule.Schedule) targets {
	if s.Wallets() == 0 {
		return evenly(p.o.Budget.Current().PerCall.Amount)
	}
	return s.Targets
}

func evenly(each money.Amount) targets {
	return func(_ string, size int) []schedule.Target {
		return slices.Repeat([]schedule.Target{{Low: each, Full: each}}, size)
	}
}

// lowWallets gives the highest targets to the richest wallets, which keeps
// top-ups few, and returns those that fall short and have none on the way.
func (p *Pool) lowWallets(ctx context.Context, network string, wanted targets) ([]lowWallet, error) {
	type ranked struct {
		holding
		Exempt bool
	}
	now := p.o.Clock.Now()
	wallets, err := postgres.All[ranked](ctx, p.o.DB, `
		SELECT w.address, w.derivation, coalesce(b.amount, 0) + coalesce(t.amount, 0) AS amount, false AS deposit, w.tend_at,
		       t.id IS NOT NULL OR coalesce(w.serves_until < $3, false) AS exempt
		FROM wallets w LEFT JOIN balances b ON b.wallet = w.address AND b.network = $2
		LEFT JOIN transfers t ON t.wallet = w.address AND t.network = $2 AND t.state = 'open'
		WHERE `+serving+` ORDER BY amount DESC, w.derivation`, now, network, now.Add(lastStretch))
	var low []lowWallet
	for i, target := range wanted(network, len(wallets)) {
		if w := wallets[i]; !w.Exempt && target.Low.Exceeds(w.Amount) {
			low = append(low, lowWallet{w.holding, target})
		}
	}
	return low, err
}

// topUp fills a wallet, but leaves as much for the other low ones, and for one
// more: a few full wallets are no use while five must be able to pay.
func (m mover) topUp(ctx context.Context, l lowWallet, shares int) error {
	_, address, seen, err := m.readBalance(ctx, l.holding)
	if err != nil || !l.Low.Exceeds(seen.Amount) {
		return err
	}
	least := l.Low.Sub(seen.Amount)
	funder, err := m.round.Choose(ctx, seen.Wallet, least)
	if err != nil {
		return err
	}
	room, err := m.round.Room(ctx, m.o.DB, m.o.Clock.Now())
	if err != nil {
		return err
	}
	var funds money.Amount
	for _, f := range m.round.Funders {
		funds = funds.Add(f.USDC)
	}
	share := money.Min(funds.Div(int64(shares+1)), room.Div(int64(shares+1)).Sub(m.round.GasAllowance()))
	amount := money.Max(least, money.Min(l.Full.Sub(seen.Amount), share, funder.USDC))
	return m.send(ctx, funder.Address, transfers.Order{
		Kind: transfers.TopUp, From: funder.Key, To: address, Amount: amount, Seen: seen, Funder: funder, Capped: true,
	})
}
