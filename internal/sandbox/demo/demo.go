// Package demo runs Teppi against the sandbox: it replays four months through
// the real workers, and then probes live. No row is seeded.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/sandbox"
)

const blockEvery = 2 * time.Second

// Options say where the demo lives.
type Options struct {
	// Dir keeps the record from one start to the next.
	Dir                    string
	Listen, OperatorListen string
	// Progress is told of each day of history as it is reached.
	Progress func(day, days int)
	Log      *slog.Logger
}

// Demo is a running demo whose history is scored.
type Demo struct {
	Origin, ConsoleURL, RPC, ConfigFile string

	options Options
	state   state
	clock   *clock.Manual
	world   *sandbox.Sandbox
	in      *install.Installation
	ready   atomic.Bool
	closers []func() error
}

// Start returns once the history is scored. The API answers meanwhile, but is
// not ready.
func Start(ctx context.Context, o Options) (*Demo, error) {
	d := &Demo{options: o, ConfigFile: filepath.Join(o.Dir, configFile)}
	for _, step := range []func(context.Context) error{d.openSandbox, d.install, d.listen, d.replay, d.goLive} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	d.ready.Store(true)
	return d, nil
}

// Close stops everything. The record stays in its folder.
func (d *Demo) Close() (err error) {
	for _, stop := range slices.Backward(d.closers) {
		err = errors.Join(err, stop())
	}
	return err
}

func (d *Demo) openSandbox(context.Context) (err error) {
	dir := d.options.Dir
	if d.state, err = readState(dir); err != nil {
		return err
	}
	// Written at once, so that a start that fails can be repeated.
	if err := d.state.write(dir); err != nil {
		return err
	}
	d.clock = clock.NewManual(d.state.HistoryEnds.Add(-history))
	if d.world, err = sandbox.Start(sandbox.Options{Dir: filepath.Join(dir, "chain"), Clock: d.clock, Port: d.state.Port}); err != nil {
		return err
	}
	d.closers = append(d.closers, d.world.Close)
	// The chain knows how far an earlier start came.
	d.clock.Set(d.world.Chain.HeadTime())
	d.state.Port = d.world.Market.Port()
	d.RPC = d.world.Chain.URL()
	return d.state.write(dir)
}

// install takes nothing from the environment, which may name a real database or
// hold a real seed.
func (d *Demo) install(ctx context.Context) error {
	o, noVariables := d.options, func(string) string { return "" }
	if err := os.WriteFile(d.ConfigFile, fmt.Appendf(nil, settings, o.Listen, o.OperatorListen, d.RPC), 0o600); err != nil {
		return err
	}
	c, err := config.Load(d.ConfigFile, []string{"TEPPI_API_OPERATOR_TOKEN=" + os.Getenv("TEPPI_API_OPERATOR_TOKEN")})
	if err != nil {
		return err
	}
	if _, err := install.Secrets(c, noVariables).Init(); err != nil {
		return err
	}
	if d.in, err = install.Open(ctx, c, noVariables, d.clock, o.Log); err == nil {
		d.closers = append(d.closers, d.in.Close)
	}
	return err
}

func (d *Demo) listen(ctx context.Context) error {
	front, err := daemon.Start(ctx, d.in, daemon.Options{Roles: []daemon.Role{daemon.API, daemon.Console}, Ready: d.ready.Load})
	if err == nil {
		d.Origin, d.ConsoleURL, d.closers = front.Origin, front.ConsoleURL, append(d.closers, front.Stop)
	}
	return err
}

func (d *Demo) goLive(ctx context.Context) error {
	d.clock.Release()
	if err := d.world.Tick(); err != nil {
		return err
	}
	ticking, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		var err error
		for err == nil && d.clock.Wait(ticking, blockEvery) == nil {
			err = d.world.Tick()
		}
		done <- err
	}()
	d.closers = append(d.closers, func() error { stop(); return <-done })

	workers, err := daemon.Start(ctx, d.in, daemon.Options{Roles: []daemon.Role{daemon.Worker}, Origin: d.Origin})
	if err == nil {
		d.closers = append(d.closers, workers.Stop)
	}
	return err
}
