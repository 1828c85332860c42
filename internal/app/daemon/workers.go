package daemon

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/base/clock"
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
	// furthestSnooze is the longest that any job is put off on purpose.
	furthestSnooze = 25 * time.Hour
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
		Middleware:   []rivertype.Middleware{interruptible(stopping), d.onTrustedClock()},
		ErrorHandler: failures{in.Log},
		JobTimeout:   probe.JobTimeout, RescueStuckJobsAfter: probe.JobTimeout + time.Minute, FetchCooldown: fetchCooldown,
		CompletedJobRetentionPeriod: keepFinished, CancelledJobRetentionPeriod: keepFailed, DiscardedJobRetentionPeriod: keepFailed,
	}
	if o.Driven {
		settings.PeriodicJobs, settings.FetchCooldown, settings.FetchPollInterval = nil, time.Millisecond, 100*time.Millisecond
	}
	// Cancelling River's own context would cut paid requests short.
	working := in.Health.Context(in.Bucket.Context(in.Restore.Context(context.WithoutCancel(ctx))))
	var client *jobs.Client
	if d.clockDoubt() == "" {
		if client, err = d.startQueues(working, settings, furthestSnooze); err != nil {
			return err
		}
	}
	stopped := make(chan error, 1)
	go func() { stopped <- d.followClock(working, stopping, client, settings) }()
	d.stops = append(d.stops, func() error { return <-stopped })
	return nil
}

// startQueues starts the workers. A job that is due further ahead than horizon was put off by a wrong clock, and is made due now.
func (d *Daemon) startQueues(ctx context.Context, settings *river.Config, horizon time.Duration) (*jobs.Client, error) {
	putOff := river.NewJobListParams().States(rivertype.JobStateAvailable, rivertype.JobStateScheduled, rivertype.JobStateRetryable).
		Where(`scheduled_at > @latest`, river.NamedArgs{"latest": time.Now().Add(horizon)})
	if err := jobs.RunNow(ctx, d.in.Queue, putOff); err != nil {
		return nil, err
	}
	client, err := river.NewClient(riverpgxv5.New(d.in.DB), settings)
	if err == nil {
		err = client.Start(ctx)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

// followClock stops the workers while the clock is in doubt, and for good at shutdown. River
// reads the machine's clock itself, so its timers have to begin afresh after a jump.
func (d *Daemon) followClock(working, stopping context.Context, client *jobs.Client, settings *river.Config) (err error) {
	for {
		shutdown := clock.System{}.Wait(stopping, checkMachineEvery) != nil
		trusted := d.clockDoubt() == ""
		if client != nil && (shutdown || !trusted) {
			err, client = client.Stop(context.Background()), nil
		} else if client == nil && !shutdown && trusted {
			if client, err = d.startQueues(working, settings, 0); err != nil {
				d.in.Log.Warn("the workers could not start again, and Teppi keeps trying", "error", err)
				_ = clock.System{}.Wait(stopping, compareInDoubtEvery)
			}
		}
		if shutdown {
			return err
		}
	}
}

// onTrustedClock puts back a job that was handed out just as the clock came into doubt.
func (d *Daemon) onTrustedClock() rivertype.Middleware {
	return river.WorkerMiddlewareFunc(func(ctx context.Context, _ *rivertype.JobRow, work func(context.Context) error) error {
		if d.clockDoubt() == "" {
			return work(ctx)
		}
		// By then the workers are stopping, so they will be started again, and that makes this job due.
		_ = clock.System{}.Wait(ctx, 2*checkMachineEvery)
		return river.JobSnooze(0)
	})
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
	memory := wire.NewMemory(int64(in.Config.Probe.MemoryMB)*1e6, in.Config.DataDir)
	if _, err := catalog.Reschedule(ctx, in.DB, catalog.Timing{Now: in.Clock.Now(), Rates: in.Rates(), Random: o.Random}); err != nil {
		return nil, err
	}
	watch.Register(workers, watch.Options{DB: in.DB, Dial: in.Dial, Clock: in.Clock})
	return slices.Concat(
		lookups.Register(workers, lookups.Options{DB: in.DB, Dial: in.Dial, Clock: in.Clock, Rules: catalog.NewRules(in.Config.Catalog)}),
		counterprobe.Register(workers, counterprobe.Options{DB: in.DB, Dial: in.Dial, Clock: in.Clock, Log: in.Log}),
		catalog.Register(workers, catalog.SyncOptions{DB: in.DB, Dial: in.Dial, Settings: in.Config.Catalog, Rates: in.Rates(), Clock: in.Clock,
			Log: in.Log}),
		pool.Register(workers),
		cosigning,
		in.Bucket.Register(workers, in.DB),
		probe.Register(workers, probe.Options{
			DB: in.DB, Wallets: pool, Chains: in.Chains, Wire: wire.Client{Dial: in.Dial.DialContext, Stalls: in.Stalls, Memory: memory},
			Settings: in.Config.Probe, Rules: catalog.NewRules(in.Config.Catalog), Described: in.Described(), Networks: networks,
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
