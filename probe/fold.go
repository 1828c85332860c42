package probe

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
)

// foldAfter is how long every draw keeps a row of its own.
const foldAfter = 30 * 24 * time.Hour

// foldDay takes the capabilities drawn on the day that ends at $1. Their draws
// that made no entry and no receipt, and that ended alike on the same bytes,
// become a count on the newest. Since that one carries the count on, it need not
// look far back.
const foldDay = `
	WITH bare AS (
		SELECT id, capability_id, drawn_at, draws, outcome, inconclusive, trigger,
		       ARRAY(SELECT (regexp_matches(observation::text, 'sha256:[0-9a-f]{64}', 'g'))[1]) AS cites
		FROM probes p
		WHERE capability_id IN (SELECT capability_id FROM probes WHERE drawn_at >= $1::timestamptz - interval '1 day' AND drawn_at < $1)
		  AND drawn_at >= $1 - interval '90 days' AND drawn_at < $1 AND state = 'done' AND outcome <> 'paid'
		  AND NOT EXISTS (SELECT FROM entries WHERE probe_id = p.id)),
	alike AS (
		SELECT array_agg(id ORDER BY drawn_at DESC) AS ids, sum(draws) AS draws FROM bare
		GROUP BY capability_id, outcome, inconclusive, trigger, cites HAVING count(*) > 1),
	counted AS (UPDATE probes p SET draws = a.draws FROM alike a WHERE p.id = a.ids[1])
	DELETE FROM probes WHERE id IN (SELECT unnest(ids[2:]) FROM alike)`

// fold keeps the history of draws from growing where the evidence does not, as
// for a dead seller or a missed draw. It takes each day once.
func (p *prober) fold(ctx context.Context, _ *river.Job[jobs.Fold]) error {
	for more := true; more; {
		if err := pgx.BeginFunc(ctx, p.DB, func(tx pgx.Tx) error {
			end, err := postgres.Value[*time.Time](ctx, tx, `
				SELECT date_trunc('day', (SELECT min(drawn_at) FROM probes WHERE drawn_at >= until)) + interval '1 day' FROM folded FOR UPDATE`)
			if err != nil {
				return err
			}
			more = end != nil && p.Clock.Now().Sub(*end) >= foldAfter
			if !more {
				return nil
			}
			var batch pgx.Batch
			batch.Queue(foldDay, end)
			batch.Queue(`UPDATE folded SET until = $1`, end)
			return tx.SendBatch(ctx, &batch).Close()
		}); err != nil {
			return err
		}
	}
	return nil
}
