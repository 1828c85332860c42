// Package issue publishes entries, and signs the cards that follow from them.
//
// A capability's new entries and its new cards enter the log in one
// transaction, so no card leaves out an entry that was public before it. A
// rerun finds nothing new and issues nothing.
package issue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/draws"
	"github.com/teppi/teppi/internal/jobs"
	"github.com/teppi/teppi/internal/ledger"
	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/internal/signing"
	"github.com/teppi/teppi/scorecard/internal/advice"
	"github.com/teppi/teppi/scoring"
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
		return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error { return i.issue(ctx, tx, job.Args.CapabilityID) })
	}))
	river.AddWorker(workers, river.WorkFunc(i.review))
	return []*river.PeriodicJob{jobs.Every(time.Minute, jobs.Review{})}
}

// review queues the capabilities that time alone may have changed, and those
// whose entries a retired wallet has set free.
func (i issuer) review(ctx context.Context, job *river.Job[jobs.Review]) error {
	return jobs.Finish(ctx, i.DB, job, func(tx pgx.Tx) error {
		due, err := postgres.All[jobs.Issue](ctx, tx, `
			(SELECT capability_id FROM standings WHERE review_at <= $1 UNION SELECT capability_id FROM publishable)
			EXCEPT SELECT args ->> 'capability_id' FROM river_job
			       WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND queue = $2`, i.Clock.Now(), jobs.CardQueue)
		if err != nil {
			return err
		}
		all := make([]river.JobArgs, len(due))
		for n, args := range due {
			all[n] = args
		}
		return jobs.Enqueue(ctx, tx, all...)
	})
}

func (i issuer) issue(ctx context.Context, tx pgx.Tx, capabilityID string) error {
	if err := postgres.Lock(ctx, tx, "cards of "+capabilityID); err != nil {
		return err
	}
	r, err := readRecord(ctx, tx, capabilityID, i.Clock.Now())
	if err != nil {
		return err
	}
	// Scoring is the slow part, so it is done before the log is locked.
	var changes []change
	for _, tier := range []scoring.Tier{scoring.Liveness, scoring.Delivery, scoring.Outcome} {
		c, err := i.regrade(ctx, tx, r, tier)
		if err != nil {
			return err
		}
		if c != nil {
			changes = append(changes, c)
		}
	}
	if len(changes)+len(r.fresh) == 0 {
		return nil
	}
	if err := advice.Update(ctx, tx, r.capability, r.entries); err != nil {
		return err
	}
	return i.publish(ctx, tx, r, changes)
}

func (i issuer) publish(ctx context.Context, tx pgx.Tx, r *record, changes []change) error {
	key, err := i.Signer.Key(ctx, tx)
	if err != nil {
		return err
	}
	log, err := ledger.Open(ctx, tx)
	if err != nil {
		return err
	}
	for _, e := range r.fresh {
		if err := log.Append(ctx, ledger.Entry, e.Hash, e.Cites...); err != nil {
			return err
		}
	}
	for _, c := range changes {
		if err := c.publish(ctx, tx, log, key); err != nil {
			return err
		}
	}
	return chooseLeader(ctx, tx, r.capability.ID)
}

// chooseLeader marks the card that speaks for a capability: the worst paid one
// that is rated and fresh, else the worst rated paid one, else the paid one with
// the newest sample, else the free one. So a good handshake never hides bad
// deliveries, and adding or dropping a schema sheds no grade.
func chooseLeader(ctx context.Context, tx pgx.Tx, capabilityID string) error {
	_, err := tx.Exec(ctx, `
		UPDATE standings SET leads = NOT leads WHERE capability_id = $1 AND leads <> (tier = (
			SELECT tier FROM standings WHERE capability_id = $1
			ORDER BY tier = 'LIVENESS_VERIFIED', composite IS NULL, composite IS NOT NULL AND (figures -> 'flags')::jsonb ? 'stale',
			         composite, figures -> 'window' ->> 'end' DESC, tier DESC
			LIMIT 1))`, capabilityID)
	return err
}
