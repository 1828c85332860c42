package probe

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
)

// rescue finds the unfinished probes whose job was cancelled, discarded or deleted.
// Those that have paid get a new job, and those that have not are given up as missed.
func (p *prober) rescue(ctx context.Context, job *river.Job[jobs.Rescue]) error {
	return jobs.FinishBatch(ctx, p.DB, job, func(tx pgx.Tx, batch *pgx.Batch) error {
		if err := postgres.Lock(ctx, tx, postgres.LockRescue); err != nil {
			return err
		}
		// A probe changes state in the transaction that queues its next job, so one statement sees both or neither.
		lost, err := postgres.All[struct{ ID, Kind string }](ctx, tx, `
			SELECT id, kind FROM probes, LATERAL (
				VALUES ($1, state = 'drawn'), ($2, state = 'following'), ($3, state <> 'drawn')) needs (kind, needed)
			WHERE state <> 'done' AND needed
			EXCEPT SELECT args ->> 'probe_id', kind FROM river_job
			WHERE kind IN ($1, $2, $3) AND state IN ('available', 'pending', 'retryable', 'running', 'scheduled')`,
			jobs.Probe{}.Kind(), jobs.Follow{}.Kind(), jobs.Settle{}.Kind())
		if err != nil {
			return err
		}
		var again []river.JobArgs
		for _, l := range lost {
			p.Log.Warn("a probe had lost its job, and is taken up again", "probe", l.ID, "job", l.Kind)
			switch l.Kind {
			case jobs.Settle{}.Kind():
				again = append(again, jobs.Settle{ProbeID: l.ID})
			case jobs.Follow{}.Kind():
				again = append(again, jobs.Follow{ProbeID: l.ID})
			default:
				batch.Queue(`UPDATE probes SET state = 'done', outcome = $2 WHERE id = $1 AND state = 'drawn'`, l.ID, outcomeMissed)
			}
		}
		return jobs.Enqueue(ctx, tx, again...)
	})
}
