package wallets

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
)

const (
	upkeepEvery   = 30 * time.Second
	upkeepTimeout = 5 * time.Minute
	// balancesPerRound bounds the RPC calls of one round, for each network.
	balancesPerRound = 200
	// upkeepLock spares wasted gas. The promises hold without it, as they must
	// when its connection is lost.
	upkeepLock = postgres.LockWalletUpkeep
)

// Register adds the pool's upkeep, and returns the periodic job that runs it.
func (p *Pool) Register(workers *river.Workers) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[jobs.Balances]) error {
		ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
		defer cancel()
		return jobs.Finish(ctx, p.o.DB, job, func(tx pgx.Tx) error {
			// Waiting behind a slow round would fill the queue that other maintenance shares.
			if free, err := postgres.TryLock(ctx, tx, upkeepLock); err != nil || !free {
				return err
			}
			return p.maintainPool(ctx)
		})
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[jobs.PlanBoosts]) error { return p.planBoosts(ctx) }))
	// A round leaves everything that the next needs in the database, so none is retried.
	return []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(upkeepEvery), func() (river.JobArgs, *river.InsertOpts) {
		return jobs.Balances{}, &river.InsertOpts{Queue: jobs.ChoreQueue, MaxAttempts: 1}
	}, &river.PeriodicJobOpts{RunOnStart: true}), jobs.Every(time.Hour, jobs.PlanBoosts{})}
}

// Tend runs one round of upkeep now: it retires wallets, grows the pool, books
// refunds, reads balances, and makes the top-ups and sweeps whose time has come.
func (p *Pool) Tend(ctx context.Context) error {
	p.refundsSearched.InvalidateAll()
	return p.withUpkeepLock(ctx, func() error { return p.maintainPool(ctx) })
}

func (p *Pool) withUpkeepLock(ctx context.Context, work func() error) error {
	return postgres.Locked(ctx, p.o.DB, upkeepLock, func(pgx.Tx) error { return work() })
}

func (p *Pool) maintainPool(ctx context.Context) error {
	s, err := p.resize(ctx)
	if err != nil {
		return err
	}
	now := p.o.Clock.Now()
	var failures []error
	var waiting []string
	for _, network := range p.networks() {
		wallets, err := p.maintainNetwork(ctx, network, s, now)
		failures = append(failures, err)
		waiting = append(waiting, wallets...)
	}
	return errors.Join(append(failures, p.scheduleTransfers(ctx, waiting, now))...)
}

// resize retires the wallets that are due, and derives as many as the schedule lacks.
func (p *Pool) resize(ctx context.Context) (schedule.Schedule, error) {
	if err := p.retireDue(ctx); err != nil {
		return schedule.Schedule{}, err
	}
	s, err := p.schedule(ctx)
	if err != nil {
		return s, err
	}
	return s, p.grow(ctx, min(max(s.Wallets(), p.o.Wallets.Size), p.maxSize()))
}

// maintainNetwork returns the wallets that have yet to be given a turn for a transfer.
func (p *Pool) maintainNetwork(ctx context.Context, network string, s schedule.Schedule, now time.Time) (waiting []string, err error) {
	book, funding := p.book(network), !p.o.Funding.Current().PerDay.IsZero()
	// A transfer that can't be decided must not keep the balances from being read.
	undecided := book.Reconcile(ctx)
	if err := p.searchForRefunds(ctx, network, now); err != nil {
		p.o.Log.Warn("the search for refunds has to wait", "network", network, "error", err)
	}
	// With funding off, a low wallet is read often, since the operator may be filling it.
	// The others fall due on the hour, so that they share calls.
	stale := staleness{now.Add(-time.Minute), now.Truncate(time.Hour).Add(-23 * time.Hour), balancesPerRound}
	if funding {
		stale.lowSince = now.Add(-15 * time.Minute)
	}
	if err := errors.Join(p.refresh(ctx, network, stale), p.refreshFunders(ctx, network, now.Add(-15*time.Minute))); err != nil {
		return nil, err
	}
	var work dueTransfers
	if funding {
		if work.low, err = p.lowWallets(ctx, network, s.Targets); err != nil {
			return nil, err
		}
		if work.retired, err = p.leftovers(ctx, network); err != nil {
			return nil, err
		}
	}
	work.shares = len(work.low)
	later := func(h holding) bool {
		if h.TendAt == nil {
			waiting = append(waiting, h.Address)
		}
		return h.TendAt == nil || h.TendAt.After(now)
	}
	work.low = slices.DeleteFunc(work.low, func(l lowWallet) bool { return later(l.holding) })
	work.retired = slices.DeleteFunc(work.retired, later)

	var report Report
	err = p.move(ctx, network, work, &report)
	for _, obstacle := range report.Obstacles {
		p.o.Log.Warn("a top-up or a sweep has to wait", "why", obstacle)
	}
	return waiting, errors.Join(undecided, err)
}

func (p *Pool) refreshFunders(ctx context.Context, network string, since time.Time) error {
	fresh, err := postgres.Value[int](ctx, p.o.DB, `
		SELECT count(*) FROM funding_balances WHERE network = $1 AND checked_at > $2`, network, since)
	if err == nil && fresh < len(p.funders[rails.FamilyOf(network)]) {
		_, err = p.book(network).Funders(ctx)
	}
	return err
}

// scheduleTransfers ends the turns that have come, and gives each waiting wallet one. The
// wait is exponential, so a transfer's time says nothing of the next probe's.
func (p *Pool) scheduleTransfers(ctx context.Context, waiting []string, now time.Time) error {
	if _, err := p.o.DB.Exec(ctx, `UPDATE wallets SET tend_at = NULL WHERE tend_at <= $1`, now); err != nil || len(waiting) == 0 {
		return err
	}
	random := draws.Unpredictable()
	turns := make([]time.Time, len(waiting))
	for i := range turns {
		turns[i] = now.Add(time.Duration(random.ExpFloat64() * float64(schedule.FundingDelay)))
	}
	_, err := p.o.DB.Exec(ctx, `
		UPDATE wallets w SET tend_at = t.at FROM unnest($1::text[], $2::timestamptz[]) t (address, at)
		WHERE w.address = t.address`, waiting, turns)
	return err
}
