package daemon

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/record/counterprobe"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/watch"
	"github.com/teppi/teppi/probe"
	"github.com/teppi/teppi/scorecard/issue"
)

const (
	// A queue takes at most its free workers in each cooldown, so River's default
	// of 100 ms would hold four card workers to 40 jobs a second.
	fetchCooldown = 5 * time.Millisecond
	// Where there are many workers, fewer and fuller fetches cost less: 32 settlements
	// in each of these are 640 a second.
	wideCooldown = 50 * time.Millisecond
	// Jobs are not evidence, so a finished one is not kept for long.
	keepFinished = 15 * time.Minute
	keepFailed   = 24 * time.Hour
)

func (d *Daemon) startWorkers(ctx context.Context, o Options) error {
	in := d.in
	stopping, beginStop := context.WithCancel(context.Background())
	d.stops = append(d.stops, func() error { beginStop(); return nil })
	workers := river.NewWorkers()
	periodic, err := d.register(ctx, workers, o, stopping.Done())
	if err != nil {
		return err
	}
	wide := wideCooldown
	if o.Driven {
		wide = 0
	}
	settings := &river.Config{
		Workers: workers, PeriodicJobs: periodic, Logger: slog.New(warningsOnly{in.Log.Handler()}),
		// Each kind of work has its own queue, so sellers that hang delay no settlement.
		Queues: map[string]river.QueueConfig{
			jobs.ProbeQueue:    {MaxWorkers: in.Config.Probe.Workers, FetchCooldown: wide},
			jobs.FollowQueue:   {MaxWorkers: in.Config.Probe.Workers},
			jobs.SettleQueue:   {MaxWorkers: 32, FetchCooldown: wide},
			jobs.CardQueue:     {MaxWorkers: 4},
			jobs.OutboundQueue: {MaxWorkers: 50},
			jobs.ChoreQueue:    {MaxWorkers: 16 + len(in.Config.Catalog.Sources)},
		},
		Middleware:   []rivertype.Middleware{interruptible(stopping)},
		ErrorHandler: failures{in.Log},
		JobTimeout:   probe.JobTimeout, RescueStuckJobsAfter: probe.JobTimeout + time.Minute, FetchCooldown: fetchCooldown,
		CompletedJobRetentionPeriod: keepFinished, CancelledJobRetentionPeriod: keepFailed, DiscardedJobRetentionPeriod: keepFailed,
	}
	if o.Driven {
		settings.PeriodicJobs, settings.FetchCooldown, settings.FetchPollInterval = nil, time.Millisecond, 100*time.Millisecond
	}
	client, err := river.NewClient(riverpgxv5.New(in.DB), settings)
	if err != nil {
		return err
	}
	// Cancelling River's own context would cut paid requests short.
	if err := client.Start(in.Health.Context(in.Bucket.Context(in.Restore.Context(context.WithoutCancel(ctx))))); err != nil {
		return err
	}
	d.stops = append(d.stops, func() error { return client.Stop(context.Background()) })
	return nil
}

func (d *Daemon) register(ctx context.Context, workers *river.Workers, o Options, stopping <-chan struct{}) ([]*river.PeriodicJob, error) {
	in := d.in
	networks, err := in.Networks(ctx)
	if err != nil {
		return nil, err
	}
	pool, err := in.Wallets(ctx)
	if err != nil {
		return nil, err
	}
	signer, err := in.Signer(ctx, signing.Cards)
	if err != nil {
		return nil, err
	}
	cosigning, err := d.guardRecord(ctx, workers)
	if err != nil {
		return nil, err
	}
	if o.Random == nil {
		o.Random = draws.Unpredictable()
	}
	watch.Register(workers, watch.Options{DB: in.DB, Dial: in.Dial, Clock: in.Clock})
	return slices.Concat(
		lookups.Register(workers, lookups.Options{DB: in.DB, Dial: in.Dial, Clock: in.Clock}),
		counterprobe.Register(workers, counterprobe.Options{DB: in.DB, Dial: in.Dial, Clock: in.Clock, Log: in.Log}),
		catalog.Register(workers, catalog.SyncOptions{DB: in.DB, Dial: in.Dial, Settings: in.Config.Catalog, Rates: in.Rates(), Clock: in.Clock,
			Log: in.Log}),
		pool.Register(workers),
		cosigning,
		in.Bucket.Register(workers, in.DB),
		probe.Register(workers, probe.Options{
			DB: in.DB, Wallets: pool, Chains: in.Chains, Wire: wire.Client{Dial: in.Dial.DialContext},
			Settings: in.Config.Probe, Rules: catalog.NewRules(in.Config.Catalog), Networks: networks,
			Clock: in.Clock, Random: o.Random, Stopping: stopping, Patience: o.Patience, Log: in.Log,
		}),
		issue.Register(workers, issue.Options{DB: in.DB, Signer: signer, Rates: in.Rates(), Origin: d.Origin, Clock: in.Clock}),
	), nil
}

// interruptible has a shutdown put back every job but a probe, since all others
// can be run again.
func interruptible(stopping context.Context) rivertype.Middleware {
	return river.WorkerMiddlewareFunc(func(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
		if job.Queue == jobs.ProbeQueue {
			return work(ctx)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(stopping, cancel)()
		if err := work(ctx); err == nil || stopping.Err() == nil {
			return err
		}
		return river.JobSnooze(0)
	})
}
