// Package replay runs a daemon through days of the sandbox's time in seconds.
//
// It moves the clock from one scheduled probe to the next and queues the jobs that a live
// daemon's timers would. It writes nothing to the record.
package replay

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox"
)

const (
	maintainEvery = 6 * time.Hour
	pollEvery     = 2 * time.Millisecond
)

// Driver drives a daemon that was started with the Driven option.
type Driver struct {
	In      *install.Installation
	Sandbox *sandbox.Sandbox
	// Gather lets a draw wait this long for others, so that their probes run side
	// by side. A second draw of one capability in that time is missed.
	Gather time.Duration
	// PollOnTime stops the clock for each poll of a job. Otherwise a job is polled whenever
	// the clock stops for something else, which is far quicker to replay.
	PollOnTime bool
	// Progress, if set, is told of each moment reached.
	Progress func(time.Time)

	lastMaintained time.Time
}

// RunTo runs every draw up to the given moment, and leaves the clock there with
// no work outstanding.
func (d *Driver) RunTo(ctx context.Context, end time.Time) error {
	for {
		now := d.In.Clock.Now()
		if now.Sub(d.lastMaintained) >= maintainEvery {
			if err := d.Chores(ctx); err != nil {
				return err
			}
		}
		next, err := postgres.Value[*time.Time](ctx, d.In.DB, `
			WITH due AS (
				SELECT greatest(next_draw_at, next_slot_at, offline_until, $1) AS at
				FROM capabilities JOIN sellers USING (seller), instance WHERE status = 'active'
				UNION ALL SELECT greatest(due_at, next_slot_at, offline_until, $1)
				FROM extra_probes JOIN capabilities ON id = capability_id JOIN sellers USING (seller), instance
				UNION ALL SELECT greatest(next_at, next_slot_at, offline_until, $1) FROM free_check_turns JOIN sellers USING (seller), instance WHERE $5
				UNION ALL SELECT greatest(follow_at, $1) FROM probes WHERE $4 AND state = 'following')
			SELECT max(at) FROM due WHERE at <= $2 AND at <= (SELECT min(at) FROM due) + $3`,
			now, end, d.Gather, d.PollOnTime, d.In.Config.Probe.WatchEvery.Duration > 0)
		if err != nil {
			return err
		}
		if next == nil {
			break
		}
		if err := d.step(ctx, *next); err != nil {
			return err
		}
	}
	// A look-up that is under way has read the old time, and would not be woken.
	if err := d.await(ctx, jobs.SettleQueue); err != nil {
		return err
	}
	if err := d.MoveTo(ctx, end); err != nil {
		return err
	}
	return d.Chores(ctx)
}

// step waits only for the probes. Settling and scoring carry on beside the next step.
func (d *Driver) step(ctx context.Context, at time.Time) error {
	if err := d.MoveTo(ctx, at); err != nil {
		return err
	}
	if d.Progress != nil {
		d.Progress(at)
	}
	return d.Dispatch(ctx)
}

// Dispatch fires the draws that are due, and waits for their requests to end.
func (d *Driver) Dispatch(ctx context.Context) error {
	if err := d.enqueue(ctx, jobs.Dispatch{}); err != nil {
		return err
	}
	return d.await(ctx, jobs.ChoreQueue, jobs.ProbeQueue, jobs.FollowQueue)
}

// MoveTo moves the clock, passing over any draws, and has every open payment
// looked up again, and every job that is due polled.
func (d *Driver) MoveTo(ctx context.Context, t time.Time) error {
	if err := d.Sandbox.MoveTo(t); err != nil {
		return err
	}
	// River's snoozes run on the machine's clock.
	snoozed := river.NewJobListParams().Queues(jobs.SettleQueue, jobs.FollowQueue).
		States(rivertype.JobStateAvailable, rivertype.JobStateScheduled).Where(`(state = 'scheduled' OR scheduled_at > now())`)
	return jobs.RunNow(ctx, d.In.Queue, snoozed)
}

// Resume makes available the jobs that a killed replay left unfinished. No worker may be running.
func Resume(ctx context.Context, queue *jobs.Client, db *pgxpool.Pool) error {
	// River's client leaves a running job alone until it has timed out, so this goes through River's driver.
	driver := riverpgxv5.New(db).GetExecutor()
	unfinished := river.NewJobListParams().States(rivertype.JobStateRunning, rivertype.JobStateRetryable)
	return jobs.Each(ctx, queue, unfinished, func(id int64) error {
		_, err := driver.JobUpdateFull(ctx, &riverdriver.JobUpdateFullParams{ID: id, StateDoUpdate: true, State: rivertype.JobStateAvailable})
		return err
	})
}

// Chores runs the periodic work, and waits until every queue is idle.
func (d *Driver) Chores(ctx context.Context) error {
	d.lastMaintained = d.In.Clock.Now()
	if err := d.enqueue(ctx, jobs.Balances{}, jobs.Review{}, jobs.Rescue{}, jobs.PlanFreeChecks{}, jobs.PlanBoosts{}); err != nil {
		return err
	}
	return d.await(ctx, jobs.ChoreQueue, jobs.ProbeQueue, jobs.FollowQueue, jobs.SettleQueue, jobs.CardQueue, jobs.OutboundQueue)
}

func (d *Driver) enqueue(ctx context.Context, all ...river.JobArgs) error {
	params := make([]river.InsertManyParams, len(all))
	for i, args := range all {
		params[i] = river.InsertManyParams{Args: args, InsertOpts: &river.InsertOpts{Queue: jobs.ChoreQueue}}
	}
	_, err := d.In.Queue.InsertMany(ctx, params)
	return err
}

// await returns when these queues are idle. Nothing fails in the sandbox unless
// Teppi is at fault, so a failed job ends the replay.
func (d *Driver) await(ctx context.Context, queues ...string) error {
	busyOrFailed := river.NewJobListParams().Queues(queues...).
		States(rivertype.JobStateAvailable, rivertype.JobStateRunning, rivertype.JobStateRetryable).
		Where(`(state = 'running' OR scheduled_at <= now() OR errors IS NOT NULL)`)
	for {
		found, err := d.In.Queue.JobList(ctx, busyOrFailed)
		if err != nil || len(found.Jobs) == 0 {
			return err
		}
		for _, job := range found.Jobs {
			if len(job.Errors) > 0 {
				return fmt.Errorf("a job failed during the replay: %s: %s", job.Kind, job.Errors[0].Error)
			}
		}
		if err := (clock.System{}).Wait(ctx, pollEvery); err != nil {
			return err
		}
	}
}
