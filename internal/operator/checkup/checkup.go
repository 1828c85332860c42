// Package checkup holds the checks that teppi doctor and the console both show.
//
// They need no key, sign nothing and call no seller. A check that rests on a failed one is left out.
package checkup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/instance"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Warning does not stand in the way of paying.
	Warning Status = "warning"
	Failed  Status = "failed"
)

// databaseSkew is far more than NTP leaves, and far less than a signature lives.
const databaseSkew = 5 * time.Second

// Check is one finding. Unless it is OK, it has a fix.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Says   string `json:"says"`
	Fix    string `json:"fix,omitempty"`
}

// AnyFailed reports whether a check has failed.
func AnyFailed(checks []Check) bool {
	return slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed })
}

// Checker checks one instance.
type Checker struct {
	Config config.Config
	Clock  clock.Clock
	// InDaemon is set where the caller is itself a daemon, so that the instance is meant to be running.
	InDaemon bool
}

// run collects the checks of one call.
type run struct {
	Checker
	checks []Check
}

func (d *run) ok(name, format string, args ...any) {
	d.checks = append(d.checks, Check{name, OK, fmt.Sprintf(format, args...), ""})
}

func (d *run) warn(name, says, fix string) {
	d.checks = append(d.checks, Check{name, Warning, says, fix})
}

func (d *run) fail(name, says, fix string) {
	d.checks = append(d.checks, Check{name, Failed, says, fix})
}

// Budget checks that the limits allow a payment.
func (c Checker) Budget() Check {
	b := c.Config.Budget
	if b.PerDay.IsZero() || b.PerSellerPerDay.IsZero() || b.PerCall.IsZero() {
		return Check{Name: "budget", Status: Failed, Says: "a limit under [budget] is 0, so Teppi pays nothing",
			Fix: "set per_day, per_seller_per_day and per_call: `teppi plan` suggests them"}
	}
	says := fmt.Sprintf("%s a day, %s for one seller, %s a call", b.PerDay.Dollars(), b.PerSellerPerDay.Dollars(), b.PerCall.Dollars())
	return Check{Name: "budget", Status: OK, Says: says}
}

// Instance checks the database, the daemons, their work and the wallets. It asks only the database, so the
// balances are those that were last read from the chain. With an error, it returns the checks made until then.
// With no sizing, it leaves out the catalog and the wallets.
func (c Checker) Instance(ctx context.Context, db postgres.Querier, connections Connections, sizing *Sizing) ([]Check, error) {
	d := &run{Checker: c}
	processes, err := health.Processes(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := d.database(ctx, db); err != nil {
		return d.checks, err
	}
	if err := d.daemons(ctx, db, processes); err != nil || sizing == nil {
		return d.checks, err
	}
	d.checks = append(d.checks, sizing.checks...)
	err = d.wallets(ctx, db, connections, sizing.needed, health.Running(processes, health.Worker) > 0)
	return d.checks, err
}

// Mismatch says why the database can't be used with the configured networks. It is empty if it can.
func (c Checker) Mismatch(ctx context.Context, q postgres.Querier) (string, error) {
	networks := c.Config.Networks()
	if len(networks) == 0 {
		return "", nil
	}
	admitted, err := instance.Admits(ctx, q, networks[0].Rail.Test)
	if admitted || err != nil {
		return "", err
	}
	return instance.Mismatch(networks[0].Rail.Test), nil
}

func (d *run) database(ctx context.Context, q postgres.Querier) error {
	type server struct {
		Version       string
		Fsync, Paused bool
		Now           time.Time
	}
	before := d.Clock.Now()
	db, err := postgres.One[server](ctx, q, `
		SELECT split_part(current_setting('server_version'), ' ', 1) AS version, current_setting('fsync')::bool AS fsync,
			paused, clock_timestamp() AS now
		FROM instance`)
	if err != nil {
		return err
	}
	// The server read its clock at some moment during the query.
	skew := max(before.Sub(db.Now), db.Now.Sub(d.Clock.Now()), 0).Round(time.Second)
	mismatch, err := d.Mismatch(ctx, q)
	if err != nil {
		return err
	}
	switch {
	case !db.Fsync:
		d.fail("database", "fsync is off, so a power cut could erase the record of a payment", "set fsync = on in postgresql.conf")
	case mismatch != "":
		d.fail("database", mismatch, "give this config a data_dir and a database of its own")
	default:
		d.ok("database", "Postgres %s, migrated, with fsync on", db.Version)
	}
	if skew > databaseSkew {
		d.fail("clock against the database", fmt.Sprintf("our clock and the database's are %s apart", skew),
			"turn on NTP on both machines: `timedatectl set-ntp true`")
	} else {
		d.ok("clock against the database", "within %s", databaseSkew)
	}
	if db.Paused {
		d.warn("pause", "payments are paused", "run `teppi resume`")
	}
	return nil
}
