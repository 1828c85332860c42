package checkup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// dispatchGrace is how long a dispatcher may take to notice that a probe was missed.
	dispatchGrace = 5 * time.Minute
	// undecidedAfter is far longer than any network takes to make a block final.
	undecidedAfter = 2 * time.Hour
)

// Overdue counts the endpoints whose scheduled probe any dispatcher would have taken by now.
func Overdue(ctx context.Context, q postgres.Querier, c config.Probe, now time.Time) (int, error) {
	return postgres.Value[int](ctx, q, `SELECT count(*) FROM capabilities WHERE status = 'active' AND next_draw_at < $1`,
		now.Add(-c.MissedAfter.Duration-dispatchGrace))
}

// daemons checks which roles are running, and repeats the problems that the daemons have raised.
func (d *run) daemons(ctx context.Context, q postgres.Querier, processes []health.Process) error {
	if len(processes) == 0 && !d.InDaemon {
		return d.stopped(ctx, q)
	}
	workers := health.Running(processes, health.Worker)
	if workers == 0 {
		d.fail("worker", "no worker is running, so nothing is probed, paid or settled",
			"start `teppi serve` with the worker role; if it was running, its log says why it stopped")
	} else {
		d.ok("worker", "%d running", workers)
	}
	if listeners := health.Running(processes, health.API); listeners == 0 {
		d.warn("api", "no process serves the public API, so buyers get no answer from /v1/check", "start `teppi serve` with the api role")
	} else {
		d.ok("api", "%d running", listeners)
	}
	for _, p := range health.Distinct(processes) {
		d.fail(p.Name, p.Says, cmp.Or(p.Fix, "read the daemon's log"))
	}
	if workers == 0 {
		return nil
	}
	return d.work(ctx, q)
}

// stopped is no failure, since the checks are also made before the first start.
func (d *run) stopped(ctx context.Context, q postgres.Querier) error {
	hasRun, err := postgres.Value[bool](ctx, q, `SELECT EXISTS (SELECT FROM river_queue)`)
	if err != nil {
		return err
	}
	if hasRun {
		d.warn("worker", "no daemon is running, so nothing is probed, paid or settled", "start `teppi serve`")
	} else {
		d.ok("worker", "none has run yet: `teppi serve` starts one")
	}
	return nil
}

// work checks that the workers get their jobs done.
func (d *run) work(ctx context.Context, q postgres.Querier) error {
	now := d.Clock.Now()
	overdue, err := Overdue(ctx, q, d.Config.Probe, now)
	if err != nil {
		return err
	}
	state, err := postgres.One[struct {
		Offline                 bool
		PausedQueues, Undecided []string
	}](ctx, q, `
		SELECT offline_until > $1 AS offline, ARRAY(SELECT name FROM river_queue WHERE paused_at IS NOT NULL) AS paused_queues,
		       ARRAY(SELECT p.id FROM probes p JOIN receipts r ON r.probe_id = p.id
		             WHERE p.state <> 'done' AND opened_at < $2 AND NOT EXISTS (SELECT FROM settlements s WHERE s.probe_id = p.id)
		             ORDER BY opened_at) AS undecided
		FROM instance`, now, now.Add(-undecidedAfter))
	if err != nil {
		return err
	}
	if state.Offline {
		d.fail("network", "our own network seems to be down, so probes wait, and no seller is blamed",
			"check DNS, outbound connections and probe.proxy on the workers' machines")
	}
	if len(state.PausedQueues) > 0 {
		slices.Sort(state.PausedQueues)
		d.fail("queues", "no job runs in a paused queue: "+strings.Join(state.PausedQueues, ", "), "resume it on the console's Queues page")
	}
	if overdue > 0 {
		d.fail("scheduled probes", fmt.Sprintf("no worker has started the probes that are overdue (%d)", overdue),
			"look for errors in the worker's log, and in the maintenance queue, named chores, on the console's Queues page")
	}
	if len(state.Undecided) > 0 {
		d.warn("open payments", fmt.Sprintf("the outcome of a payment is unknown after two hours (%d in all)", len(state.Undecided)),
			"search the console for the oldest, `"+state.Undecided[0]+"`, and read the error of its job")
	}
	return nil
}
