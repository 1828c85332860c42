package probe

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
)

// drawsPerRound bounds one round's transaction.
const drawsPerRound = 2000

type dueDraw struct {
	CapabilityID, Seller string
	AddedAt, At          time.Time
	OwnRate              *float64
}

// dispatch gives each seller whose turn has come one probe, for its longest
// waiting draw. A seller with many listings thus delays only itself.
func (p *prober) dispatch(ctx context.Context, job *river.Job[jobs.Dispatch]) error {
	return jobs.Finish(ctx, p.DB, job, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockDispatch); err != nil {
			return err
		}
		now := p.Clock.Now()
		tooLate := now.Add(-p.Settings.MissedAfter.Duration)
		due, err := postgres.All[dueDraw](ctx, tx, `
			SELECT id AS capability_id, seller, added_at, next_draw_at AS at, draws_per_day AS own_rate FROM capabilities
			WHERE status = 'active' AND next_draw_at <= $1 AND id IN (
				(SELECT id FROM capabilities WHERE status = 'active' AND next_draw_at < $2 LIMIT $3)
				UNION ALL
				(SELECT id FROM (
					SELECT DISTINCT ON (seller) id, next_draw_at FROM capabilities JOIN sellers USING (seller)
					WHERE status = 'active' AND next_draw_at BETWEEN $2 AND $1 AND next_slot_at <= $1
					  AND (SELECT offline_until FROM instance) <= $1
					ORDER BY seller, next_draw_at) turns ORDER BY next_draw_at LIMIT $3))
			ORDER BY next_draw_at, name FOR NO KEY UPDATE SKIP LOCKED`, now, tooLate, drawsPerRound)
		if err != nil {
			return err
		}
		probes, err := p.startDue(ctx, tx, due, now, tooLate)
		if err != nil {
			return err
		}
		extra, err := p.dispatchExtra(ctx, tx, now)
		if err != nil {
			return err
		}
		checks, err := p.dispatchFreeChecks(ctx, tx, now)
		if err != nil {
			return err
		}
		return jobs.Enqueue(ctx, tx, slices.Concat(probes, extra, checks)...)
	})
}

// startDue adds a probe for each draw that is not too late, records the missed ones, and picks each endpoint's next draw.
func (p *prober) startDue(ctx context.Context, tx pgx.Tx, due []dueDraw, now, tooLate time.Time) (probes []river.JobArgs, err error) {
	if len(due) == 0 {
		return nil, nil
	}
	boosts, err := boostsOf(ctx, tx, due)
	if err != nil {
		return nil, err
	}
	var writes pgx.Batch
	var ids, sellers []string
	var nextDraws []time.Time
	for _, d := range due {
		next, missed := p.advance(d, boosts[d.CapabilityID], now)
		ids, nextDraws = append(ids, d.CapabilityID), append(nextDraws, next)
		if !d.At.Before(tooLate) {
			missed--
			id := call.NewProbeID()
			probes, sellers = append(probes, jobs.Probe{ProbeID: id}), append(sellers, d.Seller)
			writes.Queue(`INSERT INTO probes (id, capability_id, drawn_at, state) VALUES ($1, $2, $3, 'drawn')`, id, d.CapabilityID, d.At)
		}
		if missed > 0 {
			writes.Queue(`INSERT INTO probes (id, capability_id, drawn_at, draws, state, outcome) VALUES ($1, $2, $3, $4, 'done', 'missed')`,
				call.NewProbeID(), d.CapabilityID, d.At, missed)
		}
	}
	// Each probe releases its seller when it ends. If it dies, the reservation expires.
	catalog.QueueReserveSellers(&writes, sellers, now.Add(JobTimeout))
	catalog.QueueNextProbes(&writes, ids, nextDraws)
	return probes, tx.SendBatch(ctx, &writes).Close()
}

// advance walks a capability's draws from the due one to the first that is still
// to come. All but the one that fires are missed, so nothing comes in a burst.
func (p *prober) advance(d dueDraw, boosts draws.Boosts, now time.Time) (next time.Time, passed int) {
	rates := p.rates(d.OwnRate)
	for next = d.At; !next.After(now); passed++ {
		next = boosts.Sooner(rates.Next(d.AddedAt, next, p.Random), next, p.Random)
	}
	return next, passed
}

// boostsOf takes draws in time order.
func boostsOf(ctx context.Context, tx pgx.Tx, due []dueDraw) (map[string]draws.Boosts, error) {
	var ids []string
	var earliest time.Time
	for _, d := range slices.Backward(due) {
		ids = append(ids, d.CapabilityID)
		earliest = d.At
	}
	return catalog.BoostsOf(ctx, tx, ids, earliest)
}

func (p *prober) rates(own *float64) draws.Rates {
	return draws.Rates{New: p.Settings.DrawsPerDayNew, Established: p.Settings.DrawsPerDay}.For(own)
}
