// Package rig is a whole installation for tests: Postgres, the sandbox, and a
// daemon with every role, on a clock that the test moves.
//
// A package that uses it calls pgtest.Main from its TestMain.
package rig

import (
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"math/big"
	mathrand "math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/replay"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// Options change a rig. The zero value has 40 wallets of $10, a budget of $100
// a day, and a clock that starts 400 days ago.
type Options struct {
	Start time.Time
	// Config changes the settings, and Prepare the installation, before the daemon starts.
	Config  func(*config.Config)
	Prepare func(*install.Installation)
	// Unfunded leaves the wallets empty.
	Unfunded bool
	// Patience shortens every deadline for a seller to at most this long.
	Patience time.Duration
	// KeyFiles keeps the secrets in files, where they can be rotated, and not in Env.
	KeyFiles bool
	// Code is placed on the sandbox's chain.
	Code evm.Code
	// Beside starts other chains and sellers, before Config is called. The rig has only its Clock and Sandbox by then.
	Beside func(*Rig)
}

// Rig is a running installation.
type Rig struct {
	*install.Installation
	*sandbox.Sandbox
	Clock  *clock.Manual
	Daemon *daemon.Daemon
	Driver *replay.Driver
	// Env holds the secrets, by the names of their variables.
	Env map[string]string

	t             testing.TB
	daemonOptions daemon.Options
}

// New starts a rig that lasts until the test ends.
func New(t testing.TB, o Options) *Rig {
	t.Helper()
	if o.Start.IsZero() {
		o.Start = time.Now().AddDate(0, 0, -400).Truncate(24 * time.Hour)
	}
	r := &Rig{Clock: clock.NewManual(o.Start), Env: map[string]string{}, t: t}
	var err error
	r.Sandbox, err = sandbox.Start(sandbox.Options{Dir: t.TempDir(), Clock: r.Clock, Code: o.Code})
	r.check(err)
	t.Cleanup(func() { r.check(r.Sandbox.Close()) })
	if o.Beside != nil {
		o.Beside(r)
	}

	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	r.Installation, err = install.Open(t.Context(), r.settings(o), func(name string) string { return r.Env[name] }, r.Clock, log)
	r.check(err)
	t.Cleanup(func() { r.check(r.Installation.Close()) })
	r.makeSecrets(o)
	if o.Prepare != nil {
		o.Prepare(r.Installation)
	}

	r.daemonOptions = daemon.Options{Roles: daemon.Roles, Driven: true, Patience: o.Patience, Random: mathrand.New(mathrand.NewPCG(1, 2))}
	r.Restart()
	t.Cleanup(func() { r.check(r.Daemon.Stop()) })
	if !o.Unfunded {
		r.check(r.Chain.Mint(big.NewInt(10e6), r.WalletAddresses()...))
	}
	r.Driver = &replay.Driver{In: r.Installation, Sandbox: r.Sandbox}
	r.Run(time.Minute)
	return r
}

// Restart stops the daemon, if it runs, and starts another, on new ports.
func (r *Rig) Restart() {
	r.t.Helper()
	if r.Daemon != nil {
		r.check(r.Daemon.Stop())
	}
	started, err := daemon.Start(r.t.Context(), r.Installation, r.daemonOptions)
	r.check(err)
	r.Daemon = started
}

func (r *Rig) settings(o Options) config.Config {
	c := config.Default()
	c.DataDir = r.t.TempDir()
	c.DatabaseURL = pgtest.URL(r.t)
	c.PassphraseFile = c.DataDir + "/passphrase"
	c.API.Listen, c.API.OperatorListen, c.API.CheckCache.Duration = "127.0.0.1:0", "127.0.0.1:0", 0
	c.RPC["base_sepolia"] = []string{r.Chain.URL()}
	c.Budget.PerDay.Amount = money.Units(100e6)
	c.Budget.PerSellerPerDay.Amount = money.Units(100e6)
	c.Wallets.Size = 40
	// A test sees only the probes that it asks for.
	c.Probe.FollowUpsPerDay, c.Budget.FollowUpShare = 0, 0
	c.Probe.WatchEvery.Duration = 0
	c.Probe.AllowAddresses = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	if o.Config != nil {
		o.Config(&c)
	}
	return c
}

func (r *Rig) makeSecrets(o Options) {
	if o.KeyFiles {
		_, err := r.Secrets.Init()
		r.check(err)
		return
	}
	for _, name := range []secrets.Name{secrets.WalletSeed, secrets.CardKey, secrets.CheckKey} {
		r.Env[name.Variable()] = hex.EncodeToString([]byte((rand.Text() + rand.Text())[:32]))
	}
}

// WalletAddresses lists the probe wallets that are in service.
func (r *Rig) WalletAddresses() []common.Address {
	r.t.Helper()
	addresses, err := postgres.Column[common.Address](r.t.Context(), r.DB, `
		SELECT decode(substr(address, 3), 'hex') FROM wallets WHERE retired_at IS NULL ORDER BY derivation`)
	r.check(err)
	return addresses
}

func (r *Rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
