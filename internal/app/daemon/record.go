package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/record/witness"
)

const (
	inspectEvery = 2 * time.Second
	inspectTime  = 10 * time.Second
)

// guardRecord looks for a restored database before any job runs, and then keeps looking, since the database may be
// replaced under a running daemon. It also adds the jobs that ask the witnesses, and reports what those said.
func (d *Daemon) guardRecord(ctx context.Context, workers *river.Workers) ([]*river.PeriodicJob, error) {
	in := d.in
	witnesses, err := witness.New(in.DB, in.Config.Witnesses, in.Clock)
	if err != nil {
		return nil, err
	}
	inspect := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, inspectTime)
		defer cancel()
		if err := in.Restore.Sync(ctx); err != nil {
			return err
		}
		return witnesses.Report(ctx, in.Health)
	}
	if err := inspect(ctx); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var loop sync.WaitGroup
	loop.Go(func() {
		for {
			select {
			case <-running.Done():
				return
			case <-time.After(inspectEvery):
				_ = inspect(running) // nothing is signed without the database either
			}
		}
	})
	d.stops = append(d.stops, func() error {
		stop()
		loop.Wait()
		return nil
	})
	return witnesses.Register(workers), nil
}
