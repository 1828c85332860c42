package vitals

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/checkup"
	"github.com/teppi/teppi/internal/operator/outcomes"
)

// Draws is what became of the last 24 hours' scheduled probes.
type Draws struct {
	// Outcomes and Inconclusive have the commonest first.
	Outcomes, Inconclusive []Tally
	// Overdue counts the endpoints whose probe any dispatcher would have taken by now.
	Overdue int
}

// Tally is how often a code was recorded.
type Tally struct {
	Code string
	N    int
}

// Total counts every scheduled probe.
func (d Draws) Total() (n int) {
	for _, t := range d.Outcomes {
		n += t.N
	}
	return n
}

// With counts the probes that had one outcome.
func (d Draws) With(outcome string) int {
	for _, t := range d.Outcomes {
		if t.Code == outcome {
			return t.N
		}
	}
	return 0
}

func readDraws(ctx context.Context, q postgres.Querier, c config.Probe, now time.Time) (d Draws, err error) {
	since := now.Add(-outcomes.Window)
	if d.Outcomes, err = postgres.All[Tally](ctx, q, `
		SELECT coalesce(outcome, 'running') AS code, sum(draws) AS n FROM probes
		WHERE drawn_at > $1 GROUP BY 1 ORDER BY 2 DESC, 1`, since); err != nil {
		return d, err
	}
	if d.Inconclusive, err = postgres.All[Tally](ctx, q, `
		SELECT inconclusive AS code, count(*) AS n FROM probes
		WHERE drawn_at > $1 AND inconclusive IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1`, since); err != nil {
		return d, err
	}
	d.Overdue, err = checkup.Overdue(ctx, q, c, now)
	return d, err
}

// Queue is one of River's queues.
type Queue struct {
	Name                                  string
	Paused                                bool
	Waiting, Running, Scheduled, Retrying int
	// Discarded counts the jobs given up in the last hour.
	Discarded int
	// Oldest is how long the first job in line has been ready to run.
	Oldest time.Duration
}

// readQueues goes by the database's clock, as the queue does.
func readQueues(ctx context.Context, q postgres.Querier) ([]Queue, error) {
	return postgres.All[Queue](ctx, q, `
		WITH known AS (SELECT unnest($1::text[]) AS name UNION SELECT name FROM river_queue)
		SELECT name, EXISTS (SELECT FROM river_queue r WHERE r.name = known.name AND paused_at IS NOT NULL) AS paused,
		       count(*) FILTER (WHERE state = 'available') AS waiting, count(*) FILTER (WHERE state = 'running') AS running,
		       count(*) FILTER (WHERE state = 'scheduled') AS scheduled, count(*) FILTER (WHERE state = 'retryable') AS retrying,
		       count(*) FILTER (WHERE state = 'discarded' AND finalized_at > now() - interval '1 hour') AS discarded,
		       greatest(now() - min(scheduled_at) FILTER (WHERE state IN ('available', 'scheduled', 'retryable')), '0') AS oldest
		FROM known LEFT JOIN river_job ON queue = name AND state IN ('available', 'running', 'scheduled', 'retryable', 'discarded')
		GROUP BY name ORDER BY array_position($1, name), name`,
		[]string{jobs.ProbeQueue, jobs.FollowQueue, jobs.SettleQueue, jobs.CardQueue, jobs.ChoreQueue})
}
