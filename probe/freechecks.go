package probe

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
)

// planChecksEvery is how soon free checks follow a change of the catalog, or of what buyers ask about.
const planChecksEvery = 5 * time.Minute

func (p *prober) planFreeChecks(ctx context.Context, _ *river.Job[jobs.PlanFreeChecks]) error {
	now := p.Clock.Now()
	if err := interest.Forget(ctx, p.DB, now); err != nil || p.Settings.WatchEvery.Duration == 0 {
		return err
	}
	return catalog.PlanFreeChecks(ctx, p.DB, p.Settings.WatchEvery.Duration, now)
}

// dispatchFreeChecks starts a free check for each seller that no other probe has taken. So that they never cost a scheduled
// probe its turn, they get half of the workers and half of a seller's allowance of bytes at most.
func (p *prober) dispatchFreeChecks(ctx context.Context, tx pgx.Tx, now time.Time) ([]river.JobArgs, error) {
	if p.Settings.WatchEvery.Duration == 0 {
		return nil, nil
	}
	running, err := postgres.Value[int](ctx, tx, `SELECT count(*) FROM probes WHERE state = 'drawn' AND trigger IN ('watch', 'confirmation')`)
	room := max(1, p.Settings.Workers/2) - running
	if err != nil || room <= 0 {
		return nil, err
	}
	// This is how long a check keeps its seller if its process dies.
	longest := JobTimeout + p.Settings.Pace.Duration
	ids, sellers, err := catalog.TakeFreeChecks(ctx, tx, catalog.FreeCheckRound{
		Now: now, Every: p.Settings.WatchEvery.Duration, Limit: room, Rules: p.Rules,
		ProbesBefore: now.Add(longest - p.Settings.MissedAfter.Duration), MostBytes: p.halfAllowance(),
	})
	if err != nil {
		return nil, err
	}
	var starting []catalog.StartingExtra
	for i, id := range ids {
		starting = append(starting, catalog.StartingExtra{CapabilityID: id, Seller: sellers[i], Trigger: judge.FreeCheck})
	}
	return startExtra(ctx, tx, starting, now)
}

// isFreeCheck reports whether this probe is a free check, or confirms what an unpaid request showed.
func (r *run) isFreeCheck() bool {
	return r.trigger == judge.FreeCheck || r.trigger == judge.Confirmation
}

// backOff honours a seller's Retry-After. The answer to a free check puts off only other free checks, since a hold could
// make scheduled probes miss their time.
func (r *run) backOff(batch *pgx.Batch, last call.Step, now time.Time) {
	if !r.isFreeCheck() {
		r.honourRetryAfter(batch, last, now)
	} else if wait := askedToWait(last, now); wait > 0 {
		catalog.QueuePutOffFreeChecks(batch, r.capability.Seller(), now.Add(wait))
	}
}
