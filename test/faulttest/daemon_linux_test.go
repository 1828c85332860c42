package faulttest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/secrets"
)

// launchVariable makes this binary a daemon.
const launchVariable = "FAULTTEST_LAUNCH"

// launch is all that a daemon is told.
type launch struct {
	ClockFile, Database, DataDir string
	RPC                          config.RPC
	Sellers                      int
	// Source is the address that it calls sellers from, so that they can tell who it is.
	Source string
}

func TestMain(m *testing.M) {
	if text := os.Getenv(launchVariable); text != "" {
		log.Fatal(serve(text))
	}
	m.Run()
}

func serve(text string) error {
	var l launch
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return err
	}
	shared, err := openClock(l.ClockFile)
	if err != nil {
		return err
	}
	ctx := context.Background()
	began := shared.Now()
	guard := clock.NewGuard(machineClock{shared}, func() time.Duration { return shared.Now().Sub(began) })
	in, err := install.Open(ctx, l.settings(), secret, guard, slog.New(slog.NewTextHandler(os.Stderr, nil)).With("daemon", l.Source))
	if err != nil {
		return err
	}
	in.Stalls = clock.WatchStalls(ctx)
	in.Dial.Connect = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(l.Source)}}).DialContext
	if _, err := daemon.Start(ctx, in, daemon.Options{Roles: []daemon.Role{daemon.Worker}, Driven: true}); err != nil {
		return err
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin) // until the test has gone
	return io.EOF
}

const (
	price     = 10_000
	perCall   = 2 * price
	perSeller = 3 * price
)

// A day has four rounds, and its budget is short of two.
func perDay(sellers int) int64 { return int64(sellers) * price * 18 / 10 }

func (l launch) settings() config.Config {
	c := config.Default()
	c.DataDir = l.DataDir
	c.DatabaseURL, c.RPC, c.API.Listen = l.Database, l.RPC, "127.0.0.1:0"
	c.Budget.PerCall.Amount = money.Units(perCall)
	c.Budget.PerSellerPerDay.Amount = money.Units(perSeller)
	c.Budget.PerDay.Amount = money.Units(perDay(l.Sellers))
	c.Budget.FollowUpShare, c.Funding.PerDay.Amount = 0.75, money.Units(10_000e6)
	// Two rounds within 90 minutes would need more wallets than this.
	c.Wallets.Size, c.Wallets.MaxSize = l.Sellers*3/2+4, 0
	// With few workers each, a round is spread over all the daemons, and a kill takes few other probes with it.
	c.Probe.Workers = 2
	c.Probe.WatchEvery.Duration = 0
	c.Probe.AllowAddresses = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	return c
}

func secret(variable string) string {
	return map[string]string{secrets.WalletSeed.Variable(): strings.Repeat("5e", 32),
		secrets.CardKey.Variable(): strings.Repeat("ca", 32), secrets.CheckKey.Variable(): strings.Repeat("c4", 32)}[variable]
}

// sharedClock stands still, at a time that every process reads from one page of memory.
type sharedClock struct{ seconds, wrongBy *atomic.Int64 }

// machineClock is the shared clock as the daemons' machines tell it: wrong by some nanoseconds.
type machineClock struct{ sharedClock }

func (c machineClock) Now() time.Time {
	return c.sharedClock.Now().Add(time.Duration(c.wrongBy.Load()))
}

func openClock(path string) (sharedClock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return sharedClock{}, err
	}
	defer file.Close()
	if err := file.Truncate(16); err != nil {
		return sharedClock{}, err
	}
	memory, err := syscall.Mmap(int(file.Fd()), 0, 16, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return sharedClock{}, err
	}
	return sharedClock{(*atomic.Int64)(unsafe.Pointer(&memory[0])), (*atomic.Int64)(unsafe.Pointer(&memory[8]))}, nil
}

func (c sharedClock) Now() time.Time { return time.Unix(c.seconds.Load(), 0).UTC() }

func (sharedClock) Wait(ctx context.Context, _ time.Duration) error { return ctx.Err() }
