package host

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/assay/internal/host/store"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/queue"
	"github.com/teppi/teppi/internal/db/jobs"
)

const (
	queueSchema = "assay_host"
	sealPoll    = time.Second
	jobTimeout  = 5 * time.Minute
)

// batcher seals batches as they fall due, each with the job that anchors it.
type batcher struct {
	config Config
	store  store.Store
	anchor *anchorWorker
	river  *jobs.Client
	queue  string

	wake   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}
}

func startBatcher(
	ctx context.Context, config Config, records store.Store, chain *onchain.Client, relayer *relayer,
) (_ *batcher, err error) {
	b := &batcher{
		config: config, store: records, queue: fmt.Sprintf("anchors_%d_%d", chain.ChainID, config.Agent),
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	b.anchor = &anchorWorker{config: config, store: records, chain: chain, relayer: relayer, anchored: b.nudge}
	workers := river.NewWorkers()
	river.AddWorker(workers, b.anchor)
	b.river, err = queue.New(ctx, records.DB, &river.Config{
		Schema: queueSchema, Workers: workers, Queues: map[string]river.QueueConfig{b.queue: {MaxWorkers: 1}},
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout + time.Minute,
		Logger: slog.New(warningsOnly{config.Log.Handler()}),
	})
	if err != nil {
		return nil, err
	}
	if err := b.resume(ctx); err != nil {
		return nil, err
	}
	ctx, b.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := b.river.Start(ctx); err != nil {
		b.cancel()
		return nil, err
	}
	go b.run(ctx)
	return b, nil
}

// resume gives every open batch a fresh job. The job of a killed process looks
// busy for minutes before River rescues it, and a second job does no harm.
func (b *batcher) resume(ctx context.Context) error {
	roots, err := b.store.Open(ctx)
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, b.store.DB, func(tx pgx.Tx) error {
		for _, root := range roots {
			if err := b.enqueue(ctx, tx, root); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *batcher) enqueue(ctx context.Context, tx pgx.Tx, root common.Hash) error {
	_, err := b.river.InsertTx(ctx, tx, anchorJob{root}, &river.InsertOpts{Queue: b.queue, MaxAttempts: jobs.Forever})
	return err
}

func (b *batcher) run(ctx context.Context) {
	defer close(b.done)
	poll := time.NewTicker(sealPoll)
	defer poll.Stop()
	for {
		cutoff := b.config.Clock.Now().Add(-b.config.BatchWait)
		err := b.store.Seal(ctx, b.config.BatchMax, cutoff, func(tx pgx.Tx, root common.Hash) error { return b.enqueue(ctx, tx, root) })
		if err != nil && ctx.Err() == nil {
			b.config.Log.Error("could not make a batch", "error", err)
		}
		select {
		case <-poll.C:
		case <-b.wake:
		case <-ctx.Done():
			return
		}
	}
}

// nudge says that a batch may have fallen due.
func (b *batcher) nudge() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *batcher) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	err := b.river.StopAndCancel(ctx)
	b.cancel()
	<-b.done
	return err
}

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
