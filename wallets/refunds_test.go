package wallets_test

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/wallets"
)

// behind restarts the pool on a provider, and returns the clock that its calls wait on.
func (w *world) behind(provider func(*faulty.RPC, clock.Clock)) *faulty.Hurried {
	hurried := &faulty.Hurried{Clock: w.clock}
	provider(w.rpc, hurried)
	o := w.Options
	o.Chains = pay.Readers{network: must(connect.Open(evm.Rail, []string{w.rpc.URL}, hurried))}
	w.Cleanup(o.Chains.Close)
	w.pool = must(wallets.New(w.Context(), o))
	return hurried
}

// buy opens a payment to a seller whose payee can send money back.
func (w *world) buy(seller string) payment {
	w.Helper()
	want := w.want(seller, cent)
	want.PayTo = evm.NamedAccount(seller).Address
	return w.open(want)
}

func (w *world) settled(seller string) payment {
	w.Helper()
	p := w.buy(seller)
	tx := w.cash(p)
	w.pass(time.Minute)
	must(w.pool.Resolve(w.Context(), p.probe, tx.Hex()))
	return p
}

func (w *world) authorize(sender string, to common.Address, amount int64) evm.Authorization {
	return must(evm.NamedAccount(sender).Authorize(to, big.NewInt(amount), w.chain.NextTime().Add(time.Hour)))
}

func (w *world) send(sender string, to common.Address, amount int64) {
	w.ok(w.chain.Mint(big.NewInt(amount), evm.NamedAccount(sender).Address))
	must(w.chain.Settle(w.authorize(sender, to, amount)))
}

func (w *world) blocks(n int) {
	for range n {
		w.clock.Advance(2 * time.Second)
		w.ok(w.chain.Seal())
	}
}

// expectRefunds asks as the daemon does: again, while the answer is undecided.
func (w *world) expectRefunds(p payment, want ...int64) {
	w.Helper()
	refunds, err := w.pool.Refunds(w.Context(), p.probe)
	for try := 0; errors.Is(err, wallets.ErrUndecided) && try < 5; try++ {
		w.clock.Advance(5 * time.Second)
		refunds, err = w.pool.Refunds(w.Context(), p.probe)
	}
	w.ok(err)
	var got []int64
	for _, r := range refunds {
		got = append(got, r.Amount.Big().Int64())
		logs := must(w.chain.Client().TransactionReceipt(w.Context(), common.HexToHash(r.Transaction))).Logs
		if event := logs[r.LogIndex-uint64(logs[0].Index)]; new(big.Int).SetBytes(event.Data).Cmp(r.Amount.Big()) != 0 {
			w.Errorf("%+v names the event %+v", r, event)
		}
	}
	if !slices.Equal(got, want) {
		w.Errorf("got refunds of %v, want %v", got, want)
	}
}

func TestRefundsThroughEachProvider(t *testing.T) {
	providers := maps.Clone(faulty.Providers)
	providers["sound"] = func(*faulty.RPC, clock.Clock) {}
	providers["pruned"] = func(p *faulty.RPC, _ clock.Clock) { p.Set(nil, faulty.Pruned(2)) }
	providers["pruned, with narrow logs"] = func(p *faulty.RPC, _ clock.Clock) {
		p.Set(nil, faulty.All(faulty.Pruned(2), faulty.TenBlockLogs))
	}
	providers["pruned, with no logs"] = func(p *faulty.RPC, _ clock.Clock) { p.Set(faulty.NoLogSearch, faulty.Pruned(2)) }
	providers["no logs or block receipts"] = func(p *faulty.RPC, _ clock.Clock) { p.Set(faulty.NoLogSearch, faulty.NoBlockReceipts) }
	for name, provider := range providers {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 8)
			for _, wallet := range w.mint(dollar) {
				w.send("fair", wallet, 1) // before any payment, and so no refund
			}
			w.pass(time.Minute)
			fair, thief := w.settled("fair"), w.settled("thief")
			w.behind(provider)
			w.send("fair", fair.From, 4000)
			w.send("stranger", thief.From, cent)
			w.send("fair", thief.From, cent)
			w.blocks(130)
			w.ok(w.chain.Finalize())
			w.send("fair", fair.From, 6000)
			w.blocks(4)
			for range 4 {
				if refunds, err := w.pool.Refunds(t.Context(), fair.probe); !errors.Is(err, wallets.ErrUndecided) {
					t.Fatalf("before the second part is final: got %v, %v", refunds, err)
				}
			}
			w.expectRefunds(thief)
			w.pass(time.Minute)
			w.blocks(4)
			w.expectRefunds(fair, 4000, 6000)
			before := len(w.rpc.Calls())
			w.expectRefunds(fair, 4000, 6000)
			t.Logf("%d calls when there is nothing new", len(w.rpc.Calls())-before)
			w.expect("refunds", w.count(`SELECT count(*) FROM refunds`), 2)
			w.expect("the day's spend", w.count(`SELECT amount FROM spend WHERE seller = ''`), 2*cent)

			w.rpc.Set(faulty.HangUp, nil)
			if _, err := w.pool.Refunds(t.Context(), thief.probe); !errors.Is(err, wallets.ErrUndecided) {
				t.Errorf("with no chain: got %v", err)
			}
		})
	}
}

// again makes a later payment from the wallet that made this one.
func (w *world) again(p payment, seller string) payment {
	w.pass(15 * day)
	for {
		// Wallets that the seller has never seen go first. Their signatures are left to expire.
		next := w.buy(seller)
		if next.From == p.From {
			return next
		}
		w.pass(15 * day)
		must(w.pool.Resolve(w.Context(), next.probe, ""))
		if w.probes.Load() > 50 {
			w.Fatal("the wallet never paid again")
		}
	}
}

func TestWhichPaymentARefundRepays(t *testing.T) {
	w := newWorld(t, 5)
	w.mint(dollar)
	w.behind(faulty.Providers["Base's public RPC"])
	first := w.settled("shop")
	w.expectRefunds(first)

	// The wallet's balance is unchanged: a payment that is not booked yet takes what the refund brought.
	w.send("shop", first.From, cent)
	second := w.again(first, "shop")
	w.cash(second)
	w.pass(time.Minute)
	w.expectRefunds(first, cent)
	w.send("shop", first.From, 7)
	w.pass(time.Minute)
	w.expectRefunds(first, cent)
	must(w.pool.Resolve(t.Context(), second.probe, ""))
	w.expectRefunds(second, 7)

	// Within one block, the order of the events decides.
	third := w.again(first, "shop")
	must(w.chain.Settle(w.authorize("shop", first.From, 8), third.authorization(), w.authorize("shop", first.From, 9)))
	w.pass(time.Minute)
	must(w.pool.Resolve(t.Context(), third.probe, ""))
	w.expectRefunds(third, 9)
	w.expectRefunds(second, 7, 8)
}

// The pool is funded, pays, settles, finds a late refund and sweeps it, with nothing but this provider.
func TestAWalletsLifeThroughEachProvider(t *testing.T) {
	for name, provider := range faulty.Providers {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 8, funding(50*dollar))
			funder := w.fillFunder(0, 20*dollar)
			w.blocks(5)
			w.ok(w.chain.Finalize())
			w.behind(provider)
			w.expect("top-ups", int64(len(w.fund(5*cent).Sent)), 8)
			settle := func() {
				w.pass(time.Minute)
				w.blocks(5)
				w.ok(w.chain.Finalize())
				w.blocks(5)
			}
			settle()
			w.tend()
			late, unpaid := w.buy("late"), w.buy("unpaid")
			// This seller names our funding wallet as its payee, so that a top-up comes from its payee.
			want := w.want("sly", cent)
			want.PayTo = funder
			sly := w.open(want)
			charged := map[string]string{late.probe: w.cash(late).Hex(), sly.probe: w.cash(sly).Hex(), unpaid.probe: ""}
			w.blocks(110)
			w.pass(10 * time.Minute)
			settle()
			for probe, transaction := range charged {
				if got := must(w.pool.Resolve(t.Context(), probe, charged[sly.probe])); got.Transaction != transaction {
					t.Errorf("%s: got %+v, want transaction %q", probe, got, transaction)
				}
			}
			w.expect("top-ups", int64(len(w.fund(5*cent).Sent)), 2)
			settle()
			w.tend()
			w.expectRefunds(sly)

			must(w.pool.Retire(t.Context(), late.From))
			must(w.pool.Sweep(t.Context(), wallets.SweepOptions{}))
			settle()
			w.tend()
			w.expect("the swept wallet", w.balance(late.From), 0)
			w.send("late", late.From, cent)
			for round := 0; round < 40 && w.balance(late.From) > 0; round++ {
				w.pass(3 * time.Hour)
				settle()
				w.tend()
			}
			w.expect("refunded", w.count(`SELECT coalesce(sum(amount), 0)::bigint FROM refunds WHERE probe_id = $1`, late.probe), cent)
			w.expect("refunds", w.count(`SELECT count(*) FROM refunds`), 1)
			w.expect("the refunded wallet", w.balance(late.From), 0)
		})
	}
}

func TestUpkeepLooksForRefundsInOneCall(t *testing.T) {
	w := newWorld(t, 30)
	w.mint(dollar)
	for i := range 20 {
		w.settled(fmt.Sprint("seller", i))
	}
	w.tendFor(4, time.Minute)
	w.pass(time.Hour)
	before := len(w.rpc.Calls())
	w.tend()
	// The final block, the head and the balances, beside four calls for the funding wallet.
	w.expect("calls", int64(len(w.rpc.Calls())-before), 7)
	w.expect("wallets searched", w.count(`SELECT count(*) FROM refund_turns WHERE checked_at = $1`, w.clock.Now()), 20)
}
