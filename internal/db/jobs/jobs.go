// Package jobs names the River jobs by which the parts of Teppi call on each
// other, and the queues that keep slow sellers from delaying the rest.
package jobs

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// The queues.
const (
	ProbeQueue  = "probes"
	FollowQueue = "polls"
	SettleQueue = "settlements"
	CardQueue   = "cards"
	ChoreQueue  = "chores"
	// OutboundQueue is for requests that a stranger has asked us to make.
	OutboundQueue = "outbound"
)

// Client is River on pgx.
type Client = river.Client[pgx.Tx]

// Forever is the number of attempts for a job that must never be dropped.
const Forever = math.MaxInt16

// Dispatch starts the probes that are due.
type Dispatch struct{}

// Kind implements river.JobArgs.
func (Dispatch) Kind() string { return "dispatch" }

// Fold merges the rows of old probes that left no evidence.
type Fold struct{}

// Kind implements river.JobArgs.
func (Fold) Kind() string { return "fold" }

// PlanFreeChecks updates the list of endpoints that get free checks.
type PlanFreeChecks struct{}

// Kind implements river.JobArgs.
func (PlanFreeChecks) Kind() string { return "plan_free_checks" }

// PlanBoosts fixes the higher rates that some endpoints get on a day to come.
type PlanBoosts struct{}

// Kind implements river.JobArgs.
func (PlanBoosts) Kind() string { return "plan_boosts" }

// Rescue gives a job to each unfinished probe that has lost its own.
type Rescue struct{}

// Kind implements river.JobArgs.
func (Rescue) Kind() string { return "rescue" }

// Probe makes the requests of one probe, and pays if it may.
type Probe struct {
	ProbeID string `json:"probe_id"`
}

// Kind implements river.JobArgs.
func (Probe) Kind() string { return "probe" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (Probe) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: ProbeQueue} }

// Follow polls the job, or fetches the download, that a paid answer points to.
type Follow struct {
	ProbeID string `json:"probe_id"`
}

// Kind implements river.JobArgs.
func (Follow) Kind() string { return "follow" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (Follow) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: FollowQueue, MaxAttempts: Forever}
}

// Settle asks the chain about one receipt, and then judges its probe.
type Settle struct {
	ProbeID string `json:"probe_id"`
}

// Kind implements river.JobArgs.
func (Settle) Kind() string { return "settle" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (Settle) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: SettleQueue, MaxAttempts: Forever}
}

// Issue publishes an endpoint's new probe results and the scorecards that follow from them.
type Issue struct {
	CapabilityID string `json:"capability_id"`
}

// Kind implements river.JobArgs.
func (Issue) Kind() string { return "issue" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (Issue) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: CardQueue} }

// IssueMany is Issue for several endpoints, in one commit.
type IssueMany struct {
	CapabilityIDs []string `json:"capability_ids"`
}

// Kind implements river.JobArgs.
func (IssueMany) Kind() string { return "issue_many" }

// InsertOpts implements river.JobArgsWithInsertOpts. A probe's own scorecard goes first.
func (IssueMany) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: CardQueue, Priority: 2}
}

// Review finds the scorecards that time alone may have changed.
type Review struct{}

// Kind implements river.JobArgs.
func (Review) Kind() string { return "review" }

// Balances is a round of the wallets' upkeep.
type Balances struct{}

// Kind implements river.JobArgs.
func (Balances) Kind() string { return "balances" }

// MoveEvidence moves new evidence to the bucket.
type MoveEvidence struct{}

// Kind implements river.JobArgs.
func (MoveEvidence) Kind() string { return "move_evidence" }

// Sync imports one configured listing.
type Sync struct {
	Source string `json:"source"`
}

// Kind implements river.JobArgs.
func (Sync) Kind() string { return "sync" }

// Every runs a maintenance job at start and then at an interval, unless the one before is
// still waiting. A failed one is not retried, since the next takes its place, and
// one that died with its process holds the others back for ten intervals at most.
func Every(interval time.Duration, args river.JobArgs) *river.PeriodicJob {
	unfinished := []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}
	unique := river.UniqueOpts{ByArgs: true, ByPeriod: 10 * interval, ByState: unfinished}
	opts := &river.InsertOpts{Queue: ChoreQueue, MaxAttempts: 1, UniqueOpts: unique}
	return river.NewPeriodicJob(river.PeriodicInterval(interval), func() (river.JobArgs, *river.InsertOpts) { return args, opts },
		&river.PeriodicJobOpts{RunOnStart: true})
}

// Finish commits a job's last writes together with its completion.
func Finish[T river.JobArgs](ctx context.Context, db *pgxpool.Pool, job *river.Job[T], write func(pgx.Tx) error) error {
	return FinishBatch(ctx, db, job, func(tx pgx.Tx, _ *pgx.Batch) error { return write(tx) })
}

// FinishBatch is Finish with a batch, which is sent after write returns. An error from one of its callbacks undoes everything.
func FinishBatch[T river.JobArgs](ctx context.Context, db *pgxpool.Pool, job *river.Job[T], write func(pgx.Tx, *pgx.Batch) error) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		var batch pgx.Batch
		if err := write(tx, &batch); err != nil {
			return err
		}
		// Postgres would plan River's statement anew for each job, which takes as long as running it.
		batch.Queue(`SELECT set_config('plan_cache_mode', 'force_generic_plan', true), set_config('enable_seqscan', 'off', true)`)
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return Complete(ctx, tx, job)
	})
}

// Complete marks a job as completed, as part of its worker's transaction.
func Complete[T river.JobArgs](ctx context.Context, tx pgx.Tx, job *river.Job[T]) error {
	_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
	if errors.Is(err, river.ErrNotFound) {
		// A rerun has finished the job, and River has cleared it away. The writes, which may hold a paid answer, must still commit.
		return nil
	}
	return err
}

// Enqueue adds jobs from inside a worker, as part of its transaction.
func Enqueue(ctx context.Context, tx pgx.Tx, all ...river.JobArgs) error {
	if len(all) == 0 {
		return nil
	}
	params := make([]river.InsertManyParams, len(all))
	for i, args := range all {
		params[i].Args = args
	}
	_, err := river.ClientFromContext[pgx.Tx](ctx).InsertManyTx(ctx, tx, params)
	return err
}

// Each calls do with the id of every job in a list.
func Each(ctx context.Context, queue *Client, which *river.JobListParams, do func(id int64) error) error {
	const perPage = 100
	for {
		page, err := queue.JobList(ctx, which.First(perPage))
		if err != nil {
			return err
		}
		for _, job := range page.Jobs {
			if err := do(job.ID); err != nil {
				return err
			}
		}
		if len(page.Jobs) < perPage {
			return nil
		}
		which = which.After(page.LastCursor)
	}
}

// RunNow makes every job in a list due.
func RunNow(ctx context.Context, queue *Client, which *river.JobListParams) error {
	return Each(ctx, queue, which, func(id int64) error {
		_, err := queue.JobRetry(ctx, id)
		return err
	})
}
