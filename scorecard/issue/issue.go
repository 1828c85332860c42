// Package issue publishes entries, and signs the cards that follow from them.
//
// A capability's new entries, corrections and cards enter the log in one
// transaction, under one checkpoint, so no card leaves out an entry that was
// public before it. A rerun finds nothing new and issues nothing.
//
// Here an entry is a probe result, a card is a scorecard, and a tier is a kind of evidence.
// The package is wiring for the teppi command: its Options take internal types.
package issue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/watch"
	"github.com/teppi/teppi/scorecard/internal/advice"
	"github.com/teppi/teppi/scorecard/internal/leading"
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
		return issue(ctx, i, job, job.Args.CapabilityID)
	}))
	river.AddWorker(workers, river.WorkFunc(i.issueMany))
	river.AddWorker(workers, river.WorkFunc(i.review))
	return []*river.PeriodicJob{jobs.Every(time.Minute, jobs.Review{})}
}

// issueMany hands its capabilities over to jobs of their own if it fails, so that
// one that can't be graded holds back no other, and reports its own error.
func (i issuer) issueMany(ctx context.Context, job *river.Job[jobs.IssueMany]) error {
	if issue(ctx, i, job, job.Args.CapabilityIDs...) == nil {
		return nil
	}
	var each []river.JobArgs
	for _, id := range job.Args.CapabilityIDs {
		each = append(each, jobs.Issue{CapabilityID: id})
	}
	return jobs.Finish(ctx, i.DB, job, func(tx pgx.Tx) error { return jobs.Enqueue(ctx, tx, each...) })
}

// edition is what is to be published for one capability.
type edition struct {
	*history
	changes []change
	drafts  []draft
	watch   *watch.Snapshot
}

func issue[T river.JobArgs](ctx context.Context, i issuer, job *river.Job[T], capabilityIDs ...string) error {
	defer restore.From(ctx).Save(ctx)
	return pgx.BeginFunc(ctx, i.DB, func(tx pgx.Tx) error {
		// What waits to be published stays where it is, and the first review after a reconciliation finds it.
		if behind, err := restore.Behind(ctx, tx); behind || err != nil {
			return err
		}
		histories, err := readHistories(ctx, tx, capabilityIDs, i.Clock)
		if err != nil {
			return err
		}
		// All that can be is done before the log is locked.
		if err := jobs.Complete(ctx, tx, job); err != nil {
			return err
		}
		unlocked := new(pgx.Batch)
		var editions []*edition
		for _, r := range histories {
			e, err := i.edit(ctx, tx, unlocked, r)
			if err != nil {
				return err
			} else if e != nil {
				editions = append(editions, e)
			}
		}
		if len(editions) == 0 {
			return tx.SendBatch(ctx, unlocked).Close()
		}
		return i.publish(ctx, tx, unlocked, editions)
	})
}

// edit returns nil if a capability has nothing new.
func (i issuer) edit(ctx context.Context, tx pgx.Tx, unlocked *pgx.Batch, r *history) (*edition, error) {
	e := &edition{history: r}
	for _, tier := range leading.Tiers {
		c, err := i.regrade(ctx, tx, unlocked, r, tier)
		if err != nil {
			return nil, err
		}
		if c != nil {
			e.changes = append(e.changes, c)
		}
	}
	if len(e.changes)+len(r.fresh) == 0 {
		return nil, nil
	}
	if err := readWhole(ctx, tx, r); err != nil {
		return nil, err
	}
	e.watch = watch.Before(unlocked, r.capability.ID)
	advice.Update(unlocked, r.capability, r.entries)
	return e, nil
}

func (i issuer) publish(ctx context.Context, tx pgx.Tx, unlocked *pgx.Batch, editions []*edition) error {
	key, err := i.Signer.Key(ctx, tx)
	if err != nil {
		return err
	}
	logKey, err := i.Signer.LogKey()
	if err != nil {
		return err
	}
	var cited []string
	for _, e := range editions {
		for _, f := range e.fresh {
			cited = append(append(cited, f.Hash), f.Cites...)
		}
		e.drafts = make([]draft, len(e.changes))
		for n, c := range e.changes {
			if e.drafts[n], err = c.draft(key); err != nil {
				return err
			}
		}
	}
	evidence.QueuePublish(unlocked, cited)

	log, err := ledger.OpenAfter(ctx, tx, unlocked)
	if err != nil {
		return err
	}
	for _, e := range editions {
		e.appendTo(log, key)
	}
	if err := log.Seal(i.Origin, logdoc.Keys{Card: key.Private, Log: logKey}); err != nil {
		return err
	}
	if err := log.Flush(ctx); err != nil {
		return err
	}
	for _, e := range editions {
		if err := e.watch.Notify(ctx, tx, key, e.asOf); err != nil {
			return err
		}
	}
	return nil
}

func (e *edition) appendTo(log *ledger.Writer, key signing.Key) {
	for _, f := range e.fresh {
		log.Append(logdoc.Leaf{Kind: f.Kind, CapabilityID: e.capability.ID, Tier: f.Tier, Hash: f.Hash})
	}
	current := e.current()
	for n, c := range e.changes {
		c.publish(log, e.drafts[n].sign(key, log.Size()), current)
	}
	log.Batch.Queue(`UPDATE standings SET leads = NOT leads WHERE capability_id = $1 AND leads <> (tier::text = $2)`,
		e.capability.ID, leading.Tier(current))
	e.watch.After(&log.Batch)
}
