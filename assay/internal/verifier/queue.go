package verifier

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/assay/internal/queue"
	"github.com/teppi/teppi/internal/db/jobs"
)

const (
	schema      = "assay_grader"
	reviewQueue = "assay_reviews"
	runQueue    = "assay_runs"

	reviewEvery = 5 * time.Minute
)

// review looks at what is due.
type review struct{}

func (review) Kind() string { return "assay_review" }

// InsertOpts gives one attempt, since the next review does the same work.
func (review) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: reviewQueue, MaxAttempts: 1}
}

func (regrade) Kind() string { return "assay_regrade" }

// InsertOpts gives one attempt, since attempts are counted by occasion.
func (regrade) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: runQueue, MaxAttempts: 1}
}

// Queue returns the schedule's River client, ready to start.
func (s *Schedule) Queue(ctx context.Context, log *slog.Logger) (*jobs.Client, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[review]) error { return s.review(ctx) }))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[regrade]) error { return s.attempt(ctx, job.Args) }))
	return queue.New(ctx, s.DB, &river.Config{
		Schema: schema, Logger: log, Workers: workers, JobTimeout: runTimeout,
		Queues: map[string]river.QueueConfig{reviewQueue: {MaxWorkers: 1}, runQueue: {MaxWorkers: max(1, len(s.Plans))}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(
			river.PeriodicInterval(reviewEvery),
			func() (river.JobArgs, *river.InsertOpts) { return review{}, nil },
			&river.PeriodicJobOpts{RunOnStart: true},
		)},
	})
}

func (s *Schedule) review(ctx context.Context) error {
	err := pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		claimed, err := s.claim(ctx, tx)
		for i := 0; i < len(claimed) && err == nil; i++ {
			err = jobs.Enqueue(ctx, tx, claimed[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.postAndAlert(ctx)
}
