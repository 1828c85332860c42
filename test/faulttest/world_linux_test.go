package faulttest

import (
	"context"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// Every other seller is honest.
const (
	thief    = "thief"
	tooDear  = "too-dear"
	validity = 300 // seconds
)

type world struct {
	*sandbox.Sandbox
	t        *testing.T
	sellers  int
	wallets  []common.Address
	postgres *database
	log      *os.File

	clock     sharedClock
	clockFile string

	deck    deck
	failing atomic.Pointer[failing]

	lives     atomic.Int64
	current   [3]atomic.Pointer[process]
	processes sync.Map // by source address

	salesMu sync.Mutex
	sales   []*sale
}

// sale is a payment as a seller saw it.
type sale struct {
	seller   string
	payer    common.Address
	nonce    common.Hash
	amount   int64
	signedAt time.Time
	buyer    *process
	// prompt is set if it came before the clock moved on, and survived if its
	// buyer was still alive when the clock did.
	prompt, survived bool
	// paused is set if the buyer was stopped while it waited for this answer.
	paused bool
}

func (w *world) noteSale(c *sellers.Call, buyer *process) *sale {
	w.salesMu.Lock()
	defer w.salesMu.Unlock()
	signedAt := time.Unix(c.Payment.ValidBefore.Int64()-validity, 0).UTC()
	w.sales = append(w.sales, &sale{
		seller: c.Seller.Name, payer: c.Payment.From, nonce: c.Payment.Nonce, amount: c.Payment.Value.Int64(),
		signedAt: signedAt, buyer: buyer, prompt: signedAt.Equal(w.clock.Now()),
	})
	return w.sales[len(w.sales)-1]
}

func newWorld(t *testing.T, seed uint64, sellers int) *world {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	w := &world{t: t, sellers: sellers, clockFile: filepath.Join(t.TempDir(), "clock")}
	w.deck.random, w.deck.struck = rand.New(rand.NewPCG(seed, 0)), map[fault]int{}
	var err error
	w.clock, err = openClock(w.clockFile)
	w.check(err)
	w.Sandbox, err = sandbox.Start(sandbox.Options{Dir: t.TempDir(), Clock: clock.NewManual(start)})
	w.check(err)
	t.Cleanup(func() { w.check(w.Close()) })
	w.moveTo(start)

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

// open opens the installation as a command would, with no proxy in between.
func (w *world) open() *install.Installation {
	l := launch{Database: w.postgres.cluster.URL("postgres"), RPC: []string{w.Chain.URL()}, Sellers: w.sellers}
	l.DataDir = filepath.Join(filepath.Dir(w.clockFile), "daemon-0")
	in, err := install.Open(w.t.Context(), l.settings(), secret, w.clock, slog.New(slog.DiscardHandler))
	w.check(err)
	return in
}

// stock opens the sellers and funds the wallets.
func (w *world) stock() {
	in := w.open()
	defer in.Close()
	for i := range w.sellers {
		// Prices differ by single units, so that a payment booked to the wrong probe shows.
		s := sellers.Seller{Name: fmt.Sprint("seller-", i), Version: 1 + i%2, Price: price - int64(i), Timeout: validity, NoSchema: i%5 == 4}
		switch {
		case i == 0:
			s.Name = thief
		case i == 1:
			s.Name, s.Price = tooDear, perCall+1
		case i%8 == 2:
			s.Price = perCall // its second call in a day is over its budget
		}
		s.Paid = w.sell
		s.Unpaid = func(c *sellers.Call) {
			w.killAt(w.caller(c), atHandshake)
			w.pauseAt(w.caller(c), atHandshake)
		}
		address, err := capability.Parse("GET", w.Market.Add(s))
		w.check(err)
		// At this rate, only the test's own draws come.
		_, err = catalog.Add(w.t.Context(), in.DB, catalog.Addition{Address: address, Name: s.Name, DrawsPerDay: new(1e-9)}, w.clock.Now())
		w.check(err)
	}
	pool, err := in.Wallets(w.t.Context())
	w.check(err)
	w.wallets = column[common.Address](w, `SELECT decode(substr(address, 3), 'hex') FROM wallets`)
	w.check(w.Chain.Mint(big.NewInt(walletFunds), w.wallets...))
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

func (w *world) count(from string) int { return column[int](w, `SELECT count(*) FROM `+from)[0] }
