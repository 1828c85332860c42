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
			d.fail(string(name), err.Error(), "restore "+store.Path(name)+" and its passphrase; if you never had this key, run `teppi init`")
		} else {
			d.ok(string(name), "the key can be decrypted")
		}
	}
	return hasSeed
}

func (d *doctor) budget() {
	b := d.config.Budget
	if b.PerDay.IsZero() || b.PerSellerPerDay.IsZero() || b.PerCall.IsZero() {
		d.fail("budget", "a limit under [budget] is 0, so Teppi pays nothing",
			"set per_day, per_seller_per_day and per_call: `teppi plan` suggests them")
		return
	}
	d.ok("budget", "%s a day, %s for one seller, %s a call", b.PerDay.Dollars(), b.PerSellerPerDay.Dollars(), b.PerCall.Dollars())
}

func (d *doctor) database(ctx context.Context, in *install.Installation) (usable bool) {
	type server struct {
		Version       string
		Fsync, Paused bool
		TestNetworks  *bool
		Now           time.Time
	}
	before := d.clock.Now()
	db, err := postgres.One[server](ctx, in.DB, `
		SELECT split_part(current_setting('server_version'), ' ', 1) AS version, current_setting('fsync')::bool AS fsync,
			paused, test_networks, clock_timestamp() AS now
		FROM instance`)
	if err != nil {
		d.fail("database", err.Error(), "give Teppi's user a database of its own")
		return false
	}
	// The server read its clock at some moment during the query.
	skew := max(before.Sub(db.Now), db.Now.Sub(d.clock.Now()), 0).Round(time.Second)
	networks := d.config.RPC.Networks()
	switch {
	case !db.Fsync:
		d.fail("database", "fsync is off, so a power cut could erase the record of a payment", "set fsync = on in postgresql.conf")
	case db.TestNetworks != nil && len(networks) > 0 && *db.TestNetworks != networks[0].Rail.Test:
		d.fail("database", "one database can't mix test and real networks, as "+networks[0].Key+" would make it do",
			"give this config a data_dir and a database of its own")
	default:
		d.ok("database", "Postgres %s, migrated, with fsync on", db.Version)
	}
	if skew > databaseSkew {
		d.fail("clock against the database", fmt.Sprintf("they are %s apart", skew), "turn on NTP on both machines: `timedatectl set-ntp true`")
	} else {
		d.ok("clock against the database", "within %s", databaseSkew)
	}
	if db.Paused {
		d.warn("pause", "payments are paused", "run `teppi resume`")
	}
	return true
}
