package faulttest

import (
	"context"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/rpc"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

type world struct {
	*sandbox.Sandbox
	t       *testing.T
	sellers []*seller
	// wallets has the number of the wallet behind each address.
	wallets  map[string]int
	postgres *database
	log      *os.File

	solana    *solanatest.Node
	solanaRPC *rpc.Client
	feePayer  solanatest.Account

	clock     sharedClock
	clockFile string

	deck    deck
	failing atomic.Pointer[[]*failing]

	lives     atomic.Int64
	current   [3]atomic.Pointer[process]
	processes sync.Map // by source address, and by the id of their River client

	// serving counts the requests that sellers are working on.
	serving atomic.Int64
	salesMu sync.Mutex
	sales   []*sale
	// late holds the charges that sellers have put off.
	late []func()
}

func newWorld(t *testing.T, seed uint64, sellers int) *world {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	w := &world{t: t, wallets: map[string]int{}, clockFile: filepath.Join(t.TempDir(), "clock")}
	w.deck.random, w.deck.struck = rand.New(rand.NewPCG(seed, 0)), map[fault]int{}
	var err error
	w.clock, err = openClock(w.clockFile)
	w.check(err)
	w.Sandbox, err = sandbox.Start(sandbox.Options{Dir: t.TempDir(), Clock: clock.NewManual(start), Code: official.Permit2Code(t)})
	w.check(err)
	t.Cleanup(func() { w.check(w.Close()) })
	w.moveTo(start)
	w.solana = solanatest.Start(t, solanatest.Options{Clock: w.clock, BlockEvery: 400 * time.Millisecond})
	w.solanaRPC, err = rpc.DialHTTP(w.solana.HealthyURL)
	w.check(err)
	t.Cleanup(w.solanaRPC.Close)
	w.feePayer = w.solana.Account("facilitator")
	w.fail(nil, false)
	for i := range sellers {
		w.sellers = append(w.sellers, w.newSeller(i))
	}

	// The server may run as another user, who can't enter a test's own folder.
	dir, err := os.MkdirTemp("", "teppi-test-")
	w.check(err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	w.postgres = &database{dir: dir}
	w.check(w.postgres.start())
	t.Cleanup(func() { w.postgres.use(func(*pgxpool.Pool) { w.check(w.postgres.stop()) }) })
	w.stock()
	w.openLog()
	return w
}

func (w *world) soundRPC() config.RPC {
	return config.RPC{"base_sepolia": {w.Chain.URL()}, "solana_devnet": {w.solana.HealthyURL}}
}

// open opens the installation as a command would, with no proxy in between.
func (w *world) open() *install.Installation {
	l := launch{Database: w.postgres.cluster.URL("postgres"), RPC: w.soundRPC(), Sellers: len(w.sellers)}
	l.DataDir = filepath.Join(filepath.Dir(w.clockFile), "daemon-0")
	in, err := install.Open(w.t.Context(), l.settings(), secret, w.clock, slog.New(slog.DiscardHandler))
	w.check(err)
	return in
}

// stock opens the sellers and funds the wallets.
func (w *world) stock() {
	in := w.open()
	defer in.Close()
	port := w.openShop()
	for _, s := range w.sellers {
		address, err := capability.Parse("GET", fmt.Sprintf("http://%s.localhost:%d/weather", s.name, port))
		w.check(err)
		// At this rate, only the test's own draws come.
		_, err = catalog.Add(w.t.Context(), in.DB, catalog.Addition{Address: address, Name: s.name, DrawsPerDay: new(1e-9)}, w.clock.Now())
		w.check(err)
	}
	pool, err := in.Wallets(w.t.Context())
	w.check(err)
	funders, err := pool.Funders(w.t.Context())
	w.check(err)
	for _, f := range funders {
		w.mint(f.Network, 1000e6, f.Account)
		// A payee needs a token account on Solana, and a little of its own to refund more than it took.
		var payees []string
		for _, s := range w.sellers {
			if slices.ContainsFunc(s.rails, func(r rail) bool { return r.network == f.Network }) {
				payees = append(payees, s.payee(f.Network))
			}
		}
		w.mint(f.Network, price, payees...)
		// The wallets hold enough for a few calls, and the first six nothing, so that top-ups never cease.
		addresses := column[string](w, `SELECT address_on(address, $1) FROM wallets ORDER BY derivation`, f.Network)
		for i, address := range addresses {
			w.wallets[address] = i
		}
		w.mint(f.Network, 4*price, addresses[6:]...)
		if f.Network == solanaNetwork {
			w.solana.Airdrop(100e9, f.Account, w.feePayer.Address)
		} else {
			w.check(w.Chain.SendGas(big.NewInt(9e18), f.Address))
		}
	}
	w.moveTo(w.clock.Now().Add(time.Minute))
	_, err = pool.Status(w.t.Context())
	w.check(err)
}

func (w *world) openLog() {
	var err error
	w.log, err = os.OpenFile(filepath.Join(w.t.TempDir(), "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	w.check(err)
	w.t.Cleanup(func() {
		if text, _ := os.ReadFile(w.log.Name()); w.t.Failed() && *showLog {
			w.t.Logf("the daemons' log:\n%s", text)
		}
		w.log.Close()
	})
}

// run runs the daemons for as long as f takes.
func (w *world) run(f func()) {
	ctx, stop := context.WithCancel(context.Background())
	var supervisors sync.WaitGroup
	defer supervisors.Wait()
	defer stop()
	for slot := range w.current {
		supervisors.Go(func() { w.supervise(ctx, slot) })
	}
	f()
}

// moveTo moves the daemons' clock first, so that no daemon is ever behind the chain.
func (w *world) moveTo(t time.Time) {
	w.clock.seconds.Store(t.Unix())
	w.check(w.MoveTo(t))
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) exec(sql string, args ...any) {
	w.t.Helper()
	w.postgres.use(func(db *pgxpool.Pool) { pgtest.Exec(w.t, db, sql, args...) })
}

func column[T any](w *world, sql string, args ...any) (values []T) {
	w.t.Helper()
	var err error
	w.postgres.use(func(db *pgxpool.Pool) { values, err = postgres.Column[T](w.t.Context(), db, sql, args...) })
	w.check(err)
	return values
}

func (w *world) count(from string, args ...any) int {
	return column[int](w, `SELECT count(*) FROM `+from, args...)[0]
}
