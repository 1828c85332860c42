// Package doctor checks, before the first payment, everything that a payment
// rests on. It signs nothing and calls no seller.
package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/secrets"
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

// Check is one finding. Unless it is OK, it has a fix.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Says   string `json:"says"`
	Fix    string `json:"fix,omitempty"`
}

// Report lists the checks. One that rests on a failed one is left out.
type Report struct {
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// databaseSkew is far more than NTP leaves, and far less than a signature lives.
const databaseSkew = 5 * time.Second

type doctor struct {
	config config.Config
	clock  clock.Clock
	checks []Check
}

func (d *doctor) ok(name, format string, args ...any) {
	d.checks = append(d.checks, Check{name, OK, fmt.Sprintf(format, args...), ""})
}

func (d *doctor) warn(name, says, fix string) {
	d.checks = append(d.checks, Check{name, Warning, says, fix})
}

func (d *doctor) fail(name, says, fix string) {
	d.checks = append(d.checks, Check{name, Failed, says, fix})
}

// Run makes every check that can be made.
func Run(ctx context.Context, c config.Config, getenv func(string) string, clk clock.Clock) Report {
	d := &doctor{config: c, clock: clk}
	hasSeed := d.keys(install.Secrets(c, getenv))
	hasProxy := d.proxy(ctx)
	reachable := d.networks(ctx)
	d.budget()
	if !hasProxy {
		c.Probe.Proxy = ""
	}
	if in, err := install.Open(ctx, c, getenv, clk, slog.New(slog.DiscardHandler)); err != nil {
		d.fail("database", err.Error(), "start the server that database_url or DATABASE_URL names, or leave both empty for a private one")
	} else {
		defer in.Close()
		if d.database(ctx, in) && hasSeed {
			d.wallets(ctx, in, reachable)
		}
	}
	return Report{!slices.ContainsFunc(d.checks, func(c Check) bool { return c.Status == Failed }), d.checks}
}

func (d *doctor) keys(store secrets.Store) (hasSeed bool) {
	for _, name := range []secrets.Name{secrets.WalletSeed, secrets.CardKey, secrets.CheckKey} {
		_, err := store.Load(name)
		hasSeed = hasSeed || err == nil && name == secrets.WalletSeed
		if err != nil {
			d.fail(string(name), err.Error(), "restore "+store.Path(name)+" and its passphrase; `teppi init` makes a key that never existed")
		} else {
			d.ok(string(name), "it opens")
		}
	}
	return hasSeed
}

func (d *doctor) budget() {
	b := d.config.Budget
	if b.PerDay.IsZero() || b.PerSellerPerDay.IsZero() || b.PerCall.IsZero() {
		d.fail("budget", "a cap under [budget] is 0, so nothing is paid", "set per_day, per_seller_per_day and per_call: `teppi plan` suggests them")
		return
	}
	d.ok("budget", "%s a day, %s for one seller, %s a call", b.PerDay.Dollars(), b.PerSellerPerDay.Dollars(), b.PerCall.Dollars())
}

func (d *doctor) database(ctx context.Context, in *install.Installation) (usable bool) {
	var version string
	var durable, paused bool
	var test *bool
	var now time.Time
	before := d.clock.Now()
	if err := in.DB.QueryRow(ctx, `
		SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')::bool, paused, test_networks, clock_timestamp() FROM instance`,
	).Scan(&version, &durable, &paused, &test, &now); err != nil {
		d.fail("database", err.Error(), "give Teppi's user a database of its own")
		return false
	}
	// The server read its clock at some moment during the query.
	skew := max(before.Sub(now), now.Sub(d.clock.Now()), 0).Round(time.Second)
	networks := d.config.RPC.Networks()
	switch {
	case !durable:
		d.fail("database", "fsync is off, so a power cut could lose a receipt", "set fsync = on in postgresql.conf")
	case test != nil && len(networks) > 0 && *test != networks[0].Rail.Test:
		d.fail("database", "its record is of another kind of network, test or real, than "+networks[0].Key, "give this config a data_dir and a database of its own")
	default:
		d.ok("database", "Postgres %s, migrated, with fsync on", version)
	}
	if skew > databaseSkew {
		d.fail("clock against the database", fmt.Sprintf("they are %s apart", skew), "turn on NTP on both machines: `timedatectl set-ntp true`")
	} else {
		d.ok("clock against the database", "within %s", databaseSkew)
	}
	if paused {
		d.warn("pause", "signing is paused", "`teppi resume`")
	}
	return true
}
