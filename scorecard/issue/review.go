package issue

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
)

// perCommit is how many capabilities share a commit and a checkpoint. It holds
// the log's lock for some tens of milliseconds.
const perCommit = 25

func (i issuer) review(ctx context.Context, job *river.Job[jobs.Review]) error {
	if behind, err := restore.Behind(ctx, i.DB); behind || err != nil {
		return err
	}
	if err := errors.Join(i.seal(ctx), evidence.Sweep(ctx, i.DB, record.Awaited)); err != nil {
		return err
	}
	return jobs.Finish(ctx, i.DB, job, func(tx pgx.Tx) error { return i.queueDue(ctx, tx) })
}

// queueDue queues the capabilities that time alone may have changed, and those
// with a correction or with entries that a retired wallet has set free.
func (i issuer) queueDue(ctx context.Context, tx pgx.Tx) error {
	due, err := postgres.Column[string](ctx, tx, `
		(SELECT capability_id FROM standings WHERE review_at <= $1
		 UNION SELECT capability_id FROM publishable UNION SELECT capability_id FROM publishable_corrections)
		EXCEPT SELECT coalesce(args ->> 'capability_id', listed)
		       FROM river_job LEFT JOIN jsonb_array_elements_text(args -> 'capability_ids') listed ON true
		       WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND queue = $2
		ORDER BY 1`, i.Clock.Now(), jobs.CardQueue)
	if err != nil {
		return err
	}
	var all []river.JobArgs
	for ids := range slices.Chunk(due, perCommit) {
		all = append(all, jobs.IssueMany{CapabilityIDs: ids})
	}
	return jobs.Enqueue(ctx, tx, all...)
}

// seal signs a checkpoint over what has been logged without the card key.
func (i issuer) seal(ctx context.Context) error {
	if sealed, err := ledger.Sealed(ctx, i.DB); sealed || err != nil {
		return err
	}
	keys, err := i.Signer.CheckpointKeys(ctx, i.DB)
	if err != nil {
		return err
	}
	defer restore.From(ctx).Save(ctx)
	return pgx.BeginFunc(ctx, i.DB, func(tx pgx.Tx) error {
		if behind, err := restore.Behind(ctx, tx); behind || err != nil {
			return err
		}
		log, err := ledger.Open(ctx, tx)
		if err != nil {
			return err
		}
		if err := log.Seal(i.Origin, keys); err != nil {
			return err
		}
		return log.Flush(ctx)
	})
}
