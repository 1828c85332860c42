package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Round is a request by the operator to probe some endpoints now. Such probes count as scheduled ones.
type Round struct {
	IDs   []string
	Times int
	At    time.Time
}

// Start asks the workers for the probes.
func (r Round) Start(ctx context.Context, db *pgxpool.Pool) error {
	var batch pgx.Batch
	QueueExtraProbes(&batch, r.IDs, Extra{Trigger: judge.ByOperator, MayPay: true, DueAt: r.At, Times: r.Times})
	return db.SendBatch(ctx, &batch).Close()
}

// Stop takes back the probes that have not started.
func (r Round) Stop(ctx context.Context, db *pgxpool.Pool) error {
	return postgres.Locked(ctx, db, postgres.LockDispatch, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM extra_probes WHERE capability_id = ANY ($1) AND trigger = $2`, r.IDs, judge.ByOperator)
		return err
	})
}

// RoundProgress is how far a round has come.
type RoundProgress struct {
	// Left counts the probes that wait for their turn or for the seller's answer.
	Left int `json:"left"`
	// Outcomes counts the others, under "paid" or the reason why they were not paid.
	Outcomes map[string]int `json:"outcomes"`
}

// Progress does not wait for payments to settle, which can take many minutes.
func (r Round) Progress(ctx context.Context, q postgres.Querier) (RoundProgress, error) {
	return postgres.One[RoundProgress](ctx, q, `
		WITH started AS (
			SELECT outcome, state IN ('drawn', 'paying') AS running FROM probes WHERE capability_id = ANY ($1) AND trigger = $2 AND drawn_at >= $3)
		SELECT (SELECT coalesce(sum(times), 0) FROM extra_probes WHERE capability_id = ANY ($1) AND trigger = $2)
				+ (SELECT count(*) FROM started WHERE running) AS "left",
			(SELECT coalesce(json_object_agg(outcome, n), '{}')
				FROM (SELECT outcome, count(*) AS n FROM started WHERE NOT running GROUP BY outcome) ended) AS outcomes`,
		r.IDs, judge.ByOperator, r.At)
}
