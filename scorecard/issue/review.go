package issue

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/evidence"
	"github.com/teppi/teppi/internal/jobs"
	"github.com/teppi/teppi/internal/ledger"
	"github.com/teppi/teppi/internal/postgres"
)

func (i issuer) review(ctx context.Context, job *river.Job[jobs.Review]) error {
	if err := errors.Join(i.seal(ctx), evidence.Sweep(ctx, i.DB)); err != nil {
		return err
	}
	return jobs.Finish(ctx, i.DB, job, func(tx pgx.Tx) error { return i.queueDue(ctx, tx) })
}

// queueDue queues the capabilities that time alone may have changed, and those
// with a correction or with entries that a retired wallet has set free.
func (i issuer) queueDue(ctx context.Context, tx pgx.Tx) error {
	due, err := postgres.All[jobs.Issue](ctx, tx, `
		(SELECT capability_id FROM standings WHERE review_at <= $1
		 UNION SELECT capability_id FROM publishable UNION SELECT capability_id FROM publishable_corrections)
		EXCEPT SELECT args ->> 'capability_id' FROM river_job
		       WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND queue = $2 AND kind = $3`,
		i.Clock.Now(), jobs.CardQueue, jobs.Issue{}.Kind())
	if err != nil {
		return err
	}
	all := make([]river.JobArgs, len(due))
	for n, args := range due {
		all[n] = args
	}
	return jobs.Enqueue(ctx, tx, all...)
}

// seal signs a checkpoint over what has been logged without the card key.
func (i issuer) seal(ctx context.Context) error {
	var sealed bool
	if err := i.DB.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM checkpoint WHERE size = (SELECT coalesce(max(position) + 1, 0) FROM log))`).Scan(&sealed); sealed || err != nil {
		return err
	}
	key, err := i.Signer.Key(ctx, i.DB)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, i.DB, func(tx pgx.Tx) error {
		log, err := ledger.Open(ctx, tx)
		if err != nil {
			return err
		}
		if err := log.Seal(i.Origin, key.Private); err != nil {
			return err
		}
		return log.Flush(ctx)
	})
}
