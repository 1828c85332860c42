package daemon

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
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
	d.untilStop(ctx, func(ctx context.Context) {
		for (clock.System{}).Wait(ctx, inspectEvery) == nil {
			_ = inspect(ctx) // nothing is signed without the database either
		}
	})
	return witnesses.Register(workers), nil
}
