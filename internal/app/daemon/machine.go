package daemon

import (
	"context"
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	checkMachineEvery = 250 * time.Millisecond
	// The clock is compared with the chains' at the first of these intervals, and at the second while it is in doubt.
	compareEvery        = 30 * time.Second
	compareInDoubtEvery = 3 * time.Second
	headTimeout         = 3 * time.Second
)

// watchMachine checks the clock and the disk now, and then until the daemon stops.
func (d *Daemon) watchMachine(ctx context.Context) {
	repeat := func(check func(context.Context)) {
		check(context.WithoutCancel(ctx))
		d.untilStop(ctx, func(ctx context.Context) {
			for (clock.System{}).Wait(ctx, checkMachineEvery) == nil {
				check(ctx)
			}
		})
	}
	if guard, guarded := d.in.Clock.(*clock.Guard); guarded {
		var compared time.Time
		chains := d.chainClocks()
		repeat(func(ctx context.Context) {
			if since := time.Since(compared); since > compareEvery || guard.Doubt() != "" && since > compareInDoubtEvery {
				guard.Compare(ctx, chains)
				compared = time.Now()
			}
			d.reportClock()
		})
	}
	if d.in.Config.DatabaseURL == "" {
		repeat(d.checkDisk)
	}
}

func (d *Daemon) chainClocks() (chains []clock.Chain) {
	for _, reader := range d.in.Chains {
		chains = append(chains, clock.Chain{Name: reader.Rail.Name, Head: func(ctx context.Context) (time.Time, error) {
			ctx, cancel := context.WithTimeout(ctx, headTimeout)
			defer cancel()
			head, err := reader.Head(ctx)
			return head.At, err
		}})
	}
	return chains
}

// clockDoubt says why the machine's clock is not trusted, or returns "".
func (d *Daemon) clockDoubt() string {
	if guard, guarded := d.in.Clock.(*clock.Guard); guarded {
		return guard.Doubt()
	}
	return ""
}

func (d *Daemon) reportClock() {
	doubt := d.clockDoubt()
	if doubt == "" {
		d.in.Health.Clear("clock")
		return
	}
	d.in.Health.Raise(health.Problem{
		Name: "clock", StopsPayments: true, Says: doubt + " Teppi probes, pays and grades nothing until it trusts the clock again.",
		Fix: "Turn on NTP with `timedatectl set-ntp true`, and Teppi resumes by itself. " +
			"If the time is right, replace the RPC provider that lags, or restart Teppi if none is configured.",
	})
}

func (d *Daemon) checkDisk(context.Context) {
	dir := d.in.Config.PostgresDir()
	if disk := postgres.DiskOf(dir); disk.Low() {
		d.in.Health.Raise(health.Problem{
			Name: "disk", StopsPayments: true, Fix: "Free some space or enlarge the disk, and payments resume by themselves.",
			Says: fmt.Sprintf("The disk that holds %s has less than %d MB free, so Teppi pays for nothing.", dir, disk.LowBelow()>>20),
		})
		return
	}
	d.in.Health.Clear("disk")
}
