// Package daemon runs an installation's roles in one process. Any number of
// processes may share one database.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/api/console"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/record/signing"
)

// Role is one part of the daemon.
type Role string

// The roles.
const (
	// API is the public listener. It holds the check key and no other.
	API Role = health.API
	// Worker probes, pays and issues cards. It holds the seed and the card key.
	Worker Role = health.Worker
	// Console is the operator's listener. It holds no key.
	Console Role = health.Console
)

// Roles lists them all.
var Roles = []Role{API, Worker, Console}

// Check fails unless the role is one of Roles.
func (r Role) Check() error {
	if !slices.Contains(Roles, r) {
		return fmt.Errorf("%q is not a role: choose from api, worker and console", r)
	}
	return nil
}

// Options say what a process runs.
type Options struct {
	Roles []Role
	// Origin is the public address that cards cite, if neither the config nor
	// this process's own listener gives it.
	Origin string
	// Ready, if set, holds /readyz back until it returns true.
	Ready func() bool
	// Random picks the times of probes. It is crypto/rand if nil.
	Random *rand.Rand
	// Driven leaves the periodic jobs to the caller, who moves the clock, and
	// has the workers pick jobs up without a pause.
	Driven bool
	// Patience, if set, shortens every deadline for a seller to at most this long.
	Patience time.Duration
}

// Daemon is a running process.
type Daemon struct {
	// Origin is the public address, and ConsoleURL the operator's, if it is served.
	Origin, ConsoleURL string

	in *install.Installation
	// apiDB is the public listener's own pool, in a process that also has workers.
	apiDB  *pgxpool.Pool
	stops  []func() error
	failed chan error
}

// Start starts the roles. The context bounds only the start.
func Start(ctx context.Context, in *install.Installation, o Options) (*Daemon, error) {
	for _, role := range o.Roles {
		if err := role.Check(); err != nil {
			return nil, err
		}
	}
	if len(o.Roles) == 0 {
		return nil, errors.New("no role was given: choose from api, worker and console")
	}
	d := &Daemon{Origin: origin(in.Config.API, o.Origin), in: in, failed: make(chan error, len(Roles))}
	d.watchMachine(ctx)
	// The listeners come first, so that a port in use stops us before any payment.
	for _, step := range []struct {
		role  Role
		start func(context.Context, Options) error
	}{{API, d.startAPI}, {Console, d.startConsole}, {Worker, d.startWorkers}} {
		if !slices.Contains(o.Roles, step.role) {
			continue
		}
		if err := step.start(ctx, o); err != nil {
			return nil, errors.Join(err, d.Stop())
		}
	}
	roles := make([]string, len(o.Roles))
	for i, role := range o.Roles {
		roles[i] = string(role)
	}
	stopReporting := in.Health.Report(ctx, in.DB, roles)
	d.stops = append(d.stops, func() error {
		stopReporting()
		return nil
	})
	return d, nil
}

func (d *Daemon) startAPI(ctx context.Context, o Options) error {
	in := d.in
	signer, err := in.Signer(ctx, signing.Checks)
	if err != nil {
		return err
	}
	listener, err := d.listen("api.listen", in.Config.API.Listen)
	if err != nil {
		return err
	}
	d.Origin = origin(in.Config.API, localURL(listener.Addr().String()))
	db := in.DB
	if slices.Contains(o.Roles, Worker) {
		// A flood of readers must not keep a paid answer waiting for a connection.
		own := in.DB.Config()
		own.MaxConns = max(2, own.MaxConns/2)
		if d.apiDB, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), own); err != nil {
			return err
		}
		db = d.apiDB
	}
	ready := func() bool { return o.Ready == nil || o.Ready() }
	handler, err := api.New(api.Options{
		DB: db, Signer: signer, Settings: in.Config.API, Origin: d.Origin, Queue: in.Queue,
		Ready: ready, Dial: in.Dial, Clock: in.Clock, Log: in.Log, FollowUpsPerDay: &in.Config.Probe.FollowUpsPerDay,
		EachMinute: d.eachMinute,
	})
	if err == nil {
		d.serve(listener, handler)
	}
	return err
}

// eachMinute does the public listener's own upkeep until Stop. It is no job, because each process must do it.
func (d *Daemon) eachMinute(work func(context.Context) error) {
	d.untilStop(context.Background(), func(ctx context.Context) {
		for ctx.Err() == nil {
			if err := work(ctx); err != nil && ctx.Err() == nil {
				d.in.Log.Warn("the snapshot could not be made ahead of requests", "error", err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))):
			}
		}
	})
}

// untilStop runs a loop in the background, with the context's values. Stop ends the loop's context, and waits for it to return.
func (d *Daemon) untilStop(ctx context.Context, loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	d.stops = append(d.stops, func() error {
		cancel()
		running.Wait()
		return nil
	})
}

func (d *Daemon) startConsole(context.Context, Options) error {
	in := d.in
	handler, err := console.New(console.Options{
		DB: in.DB, Queue: in.Queue, Chains: in.Chains, Config: in.Config, Clock: in.Clock, Log: in.Log,
	})
	if err != nil {
		return err
	}
	listener, err := d.listen("api.operator_listen", in.Config.API.OperatorListen)
	if err == nil {
		d.ConsoleURL = localURL(listener.Addr().String())
		d.serve(listener, handler)
	}
	return err
}

// Wait runs until the context ends or a listener fails, and then stops.
func (d *Daemon) Wait(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case err = <-d.failed:
	}
	d.in.Log.Info("stopping: paid requests that are under way will finish first")
	return errors.Join(err, d.Stop())
}

// Stop ends every role. Nothing new is paid, and paid requests finish.
func (d *Daemon) Stop() error {
	errs := make([]error, len(d.stops))
	var all sync.WaitGroup
	for i, stop := range d.stops {
		all.Go(func() { errs[i] = stop() })
	}
	all.Wait()
	if d.apiDB != nil {
		d.apiDB.Close()
	}
	d.stops = nil
	return errors.Join(errs...)
}
