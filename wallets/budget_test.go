package wallets_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
)

func budget(perDay, perSeller int64) func(*wallets.Options) {
	return func(o *wallets.Options) {
		o.Budget.PerDay, o.Budget.PerSellerPerDay = dollars(perDay), dollars(perSeller)
	}
}

func TestTheDefaultsSpendAndMoveNothing(t *testing.T) {
	w := newWorld(t, 5, func(o *wallets.Options) { o.Budget = config.Default().Budget })
	w.mint(dollar)
	funder := w.fillFunder(0, dollar)
	w.refuses(w.want("a", 1), "no_budget")
	must(w.pool.Retire(t.Context(), w.inService()[0]))
	w.tendFor(2, day)
	w.hasObstacle(must(w.pool.Fund(t.Context(), money.Units(2*dollar))), "set funding.per_day")
	w.expect("transactions", int64(must(w.chain.Client().PendingNonceAt(t.Context(), funder))), 0)
}

func TestCapsHoldToTheUnitAndRenewAtMidnight(t *testing.T) {
	w := newWorld(t, 12, budget(9*cent, 6*cent))
	w.mint(dollar)
	elsewhere := w.want("a", cent)
	elsewhere.Network = "eip155:137"
	w.refuses(elsewhere, "no_network")
	w.refuses(w.want("a", 5*cent+1), "over_per_call_cap")
	w.open(w.want("a", 5*cent))
	w.refuses(w.want("a", cent+1), "seller_budget_spent")
	w.open(w.want("a", cent))
	w.refuses(w.want("b", 3*cent+1), "budget_spent")
	w.open(w.want("b", 3*cent))
	w.wait(day - time.Second)
	w.refuses(w.want("c", 1), "budget_spent")
	w.clock.Advance(time.Second)
	w.open(w.want("a", 5*cent))
}

func TestProcessesTogetherKeepToTheCaps(t *testing.T) {
	w := newWorld(t, 40, budget(10*cent, 3*cent))
	w.mint(dollar)
	pools := []*wallets.Pool{w.pool, w.process(), w.process()}
	var signed atomic.Int64
	var group sync.WaitGroup
	for i := range 48 {
		want := w.want(fmt.Sprint("seller", i/12), cent)
		group.Go(func() {
			if _, err := w.openIn(pools[i%3], want); err == nil {
				signed.Add(1)
			} else if _, refused := errors.AsType[wallets.Refusal](err); !refused {
				t.Error(err)
			}
		})
	}
	group.Wait()
	w.expect("signatures", signed.Load(), 10)
	w.expect("wallets used", w.count(`SELECT count(DISTINCT wallet) FROM receipts`), 10)
	w.expect("most for one seller", w.count(`SELECT max(sum) FROM (SELECT sum(quote) FROM receipts GROUP BY seller) s`), 3*cent)
}

func TestAReservationEndsOnlyOnTheChainsWord(t *testing.T) {
	w := newWorld(t, 8, budget(2*cent, 2*cent))
	w.mint(cent)
	cashed, ignored := w.open(w.want("a", cent)), w.open(w.want("b", cent))
	undecided := func(when string, payments ...payment) {
		t.Helper()
		for _, p := range payments {
			if _, err := w.pool.Resolve(t.Context(), p.probe, ""); !errors.Is(err, wallets.ErrUndecided) {
				t.Fatalf("%s: got %v", when, err)
			}
		}
		w.expect(when, w.count(`SELECT amount FROM spend WHERE seller = ''`), 2*cent)
	}
	w.pass(9 * time.Minute)
	undecided("while it can be cashed", cashed, ignored)
	transaction := w.cash(cashed)
	w.clock.Advance(time.Hour)
	w.ok(w.chain.Seal())
	undecided("by our clock, and in blocks that are not final", cashed, ignored)
	w.pass(time.Minute)
	w.rpc.Set(faulty.HangUp, nil)
	undecided("while the RPC is down", cashed, ignored)
	w.rpc.Set(nil, nil)
	w.clock.Advance(time.Hour)

	for range 2 {
		if r := must(w.pool.Resolve(t.Context(), cashed.probe, "")); r.Transaction != transaction.Hex() || r.Amount.String() != "10000" {
			t.Errorf("cashed: %+v", r)
		}
		// The seller names another's transaction.
		if r := must(w.pool.Resolve(t.Context(), ignored.probe, transaction.Hex())); r.Transaction != "" || !r.Amount.IsZero() {
			t.Errorf("ignored: %+v", r)
		}
		w.expect("once decided", w.count(`SELECT amount FROM spend WHERE seller = ''`), cent)
	}
	w.tend()
	w.expect("wallets known to be funded", w.count(`SELECT count(*) FROM balances WHERE amount > 0`), 7)
}

func TestPauseWaitsForASignatureAndThenStopsEveryProcess(t *testing.T) {
	w := newWorld(t, 8, funding(dollar))
	w.mint(cent)
	w.fillFunder(0, dollar)
	other, done := w.process(), make(chan bool)
	// The payment is held up once it is signed, at the writing of its receipt.
	order, obstacle, opened := w.order(w.want("a", cent)), must(w.DB.Begin(t.Context())), make(chan error)
	pgtest.Exec(t, obstacle, `LOCK spend IN EXCLUSIVE MODE`)
	awaitWaiting := func(n int64) {
		for w.count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) < n {
			select {
			case <-done:
				t.Error("the pause returned while a signature was under way")
				go func() { done <- true }()
				return
			default:
			}
		}
	}
	go func() {
		_, err := other.Open(t.Context(), order, func(pgx.Tx, string) error { return nil })
		opened <- err
	}()
	awaitWaiting(1)
	go func() { done <- must(pause.Set(t.Context(), w.DB, true)) }()
	awaitWaiting(2)
	w.ok(obstacle.Rollback(t.Context()))
	w.ok(<-opened)
	if !<-done || must(pause.Set(t.Context(), w.DB, true)) {
		t.Error("only the first pause is a change")
	}
	for _, w.pool = range []*wallets.Pool{w.pool, other} {
		w.refuses(w.want("b", cent), "paused")
		w.hasObstacle(must(w.pool.Fund(t.Context(), money.Units(2*cent))), "teppi resume")
		w.hasObstacle(must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true})), "teppi resume")
	}
	w.expect("transfers", w.count(`SELECT count(*) FROM transfers`), 0)
	must(pause.Set(t.Context(), w.DB, false))
	w.open(w.want("b", cent))
}

// Served in order of arrival, the greedy capability would take three quarters of the money.
func TestATightBudgetIsSharedAmongCapabilities(t *testing.T) {
	const days = 5
	w := newWorld(t, 5, budget(30*cent, dollar))
	w.mint(dollar)
	wants := []wallets.Want{w.wantOf("a", "greedy", cent, 70), w.wantOf("b", "busy", cent, 18), w.wantOf("c", "modest", cent/10, 20)}
	random, end := rand.New(rand.NewPCG(1, 2)), w.clock.Now().Add(days*day)
	var drawn, paid [3]int
	evenings := 0
	for w.clock.Now().Before(end) {
		i := 0
		for lot := random.Float64() * 108; lot > wants[i].DrawsPerDay; i++ {
			lot -= wants[i].DrawsPerDay
		}
		drawn[i]++
		err := w.pool.CanPay(t.Context(), wants[i])
		if _, refused := errors.AsType[wallets.Refusal](err); !refused {
			w.ok(err)
			paid[i]++
			evenings += w.clock.Now().Hour() / 12
			pgtest.Exec(t, w.DB, `INSERT INTO spend (day, seller, amount) VALUES ($1, '', $2)
				ON CONFLICT (day, seller) DO UPDATE SET amount = spend.amount + $2`, w.clock.Now(), wants[i].Quote)
		}
		w.wait(time.Duration(random.ExpFloat64() * float64(day) / 108))
	}
	// The modest one asks for 2 cents a day and gets them. The others get 14 each.
	t.Logf("paid %v of %v, %d after noon", paid, drawn, evenings)
	if paid[0] < 11*days || paid[0] > 19*days || paid[1] < 10*days || paid[2] < drawn[2]*9/10 {
		t.Errorf("paid %v of %v", paid, drawn)
	}
	if all := paid[0] + paid[1] + paid[2]; evenings < all*2/5 {
		t.Errorf("only %d of %d were paid after noon", evenings, all)
	}
}

func TestADrawHasOneChanceWhateverHappensLater(t *testing.T) {
	w := newWorld(t, 5, budget(10*cent, dollar))
	w.mint(dollar)
	want, other := w.wantOf("a", "a", cent, 20), w.process()
	pgtest.Exec(t, w.DB, `INSERT INTO probes (id, capability_id, drawn_at, state) VALUES ('draw', 'a', now(), 'drawn')`)
	var refused []time.Time
	for i := range 20 {
		drawnAt := w.clock.Now().Add(-time.Duration(i) * time.Minute)
		pgtest.Exec(t, w.DB, `UPDATE probes SET drawn_at = $1`, drawnAt)
		first := w.pool.CanPay(t.Context(), want)
		w.clock.Advance(time.Millisecond)
		if again := other.CanPay(t.Context(), want); !errors.Is(again, first) {
			t.Errorf("draw %d: %v, and then %v", i, first, again)
		}
		if errors.Is(first, wallets.Refusal("budget_shared")) {
			refused = append(refused, drawnAt)
		}
	}
	if len(refused) < 4 || len(refused) > 16 {
		t.Fatalf("%d of 20 were refused, at even odds", len(refused))
	}
	// Once the seller has answered, only the caps can stop the payment.
	pgtest.Exec(t, w.DB, `UPDATE probes SET drawn_at = $1`, refused[0])
	w.open(want)
}
