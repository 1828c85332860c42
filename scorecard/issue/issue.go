// Package issue publishes entries, and signs the cards that follow from them.
//
// A capability's new entries, corrections and cards enter the log in one
// transaction, under one checkpoint, so no card leaves out an entry that was
// public before it. A rerun finds nothing new and issues nothing.
package issue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/draws"
	"github.com/teppi/teppi/internal/evidence"
	"github.com/teppi/teppi/internal/jobs"
	"github.com/teppi/teppi/internal/ledger"
	"github.com/teppi/teppi/internal/signing"
	"github.com/teppi/teppi/scorecard/internal/advice"
	"github.com/teppi/teppi/scorecard/internal/leading"
	"github.com/teppi/teppi/scorecard/internal/notice"
)

// Options are the issuer's parts.
type Options struct {
	DB     *pgxpool.Pool
	Signer *signing.Signer
	Rates  draws.Rates
	// Origin is this instance's public address.
	Origin string
	Clock  clock.Clock
}

type issuer struct{ Options }

// Register adds the issuer's workers.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	i := issuer{o}
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[jobs.Issue]) error {
		return pgx.BeginFunc(ctx, o.DB, func(tx pgx.Tx) error { return i.issue(ctx, tx, job) })
	}))
	river.AddWorker(workers, river.WorkFunc(i.review))
	return []*river.PeriodicJob{jobs.Every(time.Minute, jobs.Review{})}
}

func (i issuer) issue(ctx context.Context, tx pgx.Tx, job *river.Job[jobs.Issue]) error {
	r, err := readRecord(ctx, tx, job.Args.CapabilityID, i.Clock)
	if err != nil {
		return err
	}
	// All that can be is done before the log is locked.
	unlocked := new(pgx.Batch)
	jobs.QueueCompletion(unlocked, job)
	var changes []change
	for _, tier := range leading.Tiers {
		c, err := i.regrade(ctx, tx, unlocked, r, tier)
		if err != nil {
			return err
		}
		if c != nil {
			changes = append(changes, c)
		}
	}
	if len(changes)+len(r.fresh) == 0 {
		return tx.SendBatch(ctx, unlocked).Close()
	}
	if err := r.readWhole(ctx, tx); err != nil {
		return err
	}
	watch := notice.Begin(unlocked, r.capability.ID)
	advice.Update(unlocked, r.capability, r.entries)
	return i.publish(ctx, tx, unlocked, r, changes, watch)
}

func (i issuer) publish(ctx context.Context, tx pgx.Tx, unlocked *pgx.Batch, r *record, changes []change, watch *notice.Watch) error {
	key, err := i.Signer.Key(ctx, tx)
	if err != nil {
		return err
	}
	drafts := make([]draft, len(changes))
	for n, c := range changes {
		if drafts[n], err = c.draft(key); err != nil {
			return err
		}
	}
	var cited []string
	for _, f := range r.fresh {
		cited = append(append(cited, f.Hash), f.Cites...)
	}
	evidence.QueuePublish(unlocked, cited)

	log, err := ledger.OpenAfter(ctx, tx, unlocked)
	if err != nil {
		return err
	}
	for _, f := range r.fresh {
		log.Append(f.leaf(r.capability.ID))
	}
	current := r.current()
	for n, c := range changes {
		c.publish(log, drafts[n].sign(key, log.Size()), current)
	}
	log.Batch.Queue(`UPDATE standings SET leads = NOT leads WHERE capability_id = $1 AND leads <> (tier::text = $2)`,
		r.capability.ID, leading.Tier(current))
	if err := log.Seal(i.Origin, key.Private); err != nil {
		return err
	}
	if err := log.Flush(ctx); err != nil {
		return err
	}
	return watch.Send(ctx, tx, key, r.asOf)
}
