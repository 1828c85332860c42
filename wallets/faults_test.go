package wallets_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
)

// swallow is a node that accepts transactions and loses them.
var swallow = faulty.Only("eth_sendRawTransaction", faulty.Always(faulty.Answer(`"`+common.Hash{31: 1}.Hex()+`"`)))

func fundedWorld(t *testing.T) *world {
	w := newWorld(t, 2, funding(1000*dollar))
	w.fillFunder(0, 1000*dollar)
	return w
}

// Every write to the database lies between two calls to the chain.
func TestACrashAtAnyCallFundsOnce(t *testing.T) {
	w := fundedWorld(t)
	each := int64(0)
	for step, crashed := int64(1), true; crashed; step++ {
		for _, applied := range []bool{false, true} {
			each += cent
			ctx, crash := context.WithCancel(t.Context())
			var calls atomic.Int64
			w.rpc.Set(nil, func(c faulty.Call, node faulty.Node) faulty.Reply {
				n := calls.Add(1)
				if n < step {
					return node(c)
				}
				if n == step && applied {
					node(c)
				}
				crash()
				return faulty.Refuse(-32603, "gone")
			})
			_, _ = w.pool.Fund(ctx, money.Units(each))
			crashed = ctx.Err() != nil
			crash()
			w.rpc.Set(nil, nil)

			w.restart()
			w.fund(each)
			w.pass(time.Minute)
			if w.eachHolds(each); t.Failed() {
				t.Fatalf("after a crash at call %d, applied %t", step, applied)
			}
		}
	}
	w.booksEqualChain()
	t.Logf("%d crashes", each/cent-2)
}

func TestNothingLeavesUntilItIsStored(t *testing.T) {
	w := fundedWorld(t)
	for i, table := range []string{"transfers", "carriers"} {
		pgtest.Exec(t, w.DB, `CREATE CONSTRAINT TRIGGER broken AFTER INSERT ON `+table+`
			INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse_change()`)
		if _, err := w.pool.Fund(t.Context(), money.Units(cent)); err == nil {
			t.Fatal("the commit did not fail")
		}
		pgtest.Exec(t, w.DB, `DROP TRIGGER broken ON `+table)
		for _, method := range w.rpc.Calls() {
			// An estimate shows the node the authorization.
			if method == "eth_sendRawTransaction" || method == "eth_estimateGas" && i == 0 {
				t.Fatalf("%s, though a commit to %s failed", method, table)
			}
		}
	}
	w.fund(cent)
	w.pass(time.Minute)
	w.eachHolds(cent)
	w.booksEqualChain()
}

func TestAStuckTransactionIsOutbid(t *testing.T) {
	w := fundedWorld(t)
	baseFee := regexp.MustCompile(`"baseFeePerGas":"\w+"`)
	w.rpc.Set(nil, func(c faulty.Call, node faulty.Node) faulty.Reply {
		reply := node(c)
		reply.Result = baseFee.ReplaceAll(reply.Result, []byte(`"baseFeePerGas":"0x10"`))
		return reply
	})
	w.fund(cent)
	w.rpc.Set(nil, nil)
	w.tendFor(1, time.Minute)
	w.eachHolds(0)

	// A pause stops the new bid too.
	must(pause.Set(t.Context(), w.DB, true))
	w.tendFor(1, 2*time.Minute)
	w.expect("transactions while paused", w.count(`SELECT count(*) FROM carriers`), 2)
	must(pause.Set(t.Context(), w.DB, false))

	w.tendFor(1, time.Minute)
	w.eachHolds(cent)
	w.booksEqualChain()
	w.expect("transfers", w.count(`SELECT count(*) FROM transfers`), 2)
	w.expect("transactions", w.count(`SELECT count(*) FROM carriers`), 4)
}

func TestALostTransferIsReplacedOnlyOnceItCanNeverSettle(t *testing.T) {
	w := fundedWorld(t)
	w.rpc.Set(nil, swallow)
	w.fund(cent)
	w.clock.Advance(time.Hour)
	w.ok(w.chain.Seal())
	w.expect("top-ups before a final block shows the expiry", int64(len(w.fund(cent).Sent)), 0)
	for range 15 {
		w.clock.Advance(time.Hour)
		w.ok(w.chain.Seal())
		w.ok(w.chain.Finalize())
		w.fund(cent)
	}
	w.rpc.Set(nil, nil)
	for range 3 {
		w.pass(time.Hour)
		w.fund(cent)
	}
	w.eachHolds(cent)
	w.booksEqualChain()
	// Fees fell all the while, so no bid had cause to pass three times the first.
	w.expect("runaway bids", w.count(`SELECT count(*) FROM carriers WHERE gas_wei > 3 * 2e9 * 120000`), 0)
	w.expect("top-ups counted against the cap", w.count(`SELECT top_ups FROM funding_spend($1)`, w.clock.Now()), 2*cent)
}

func TestAReorganisationFundsOnce(t *testing.T) {
	w := fundedWorld(t)
	w.fund(cent)
	w.ok(w.chain.Seal())
	w.clock.Advance(time.Minute)
	w.eachHolds(cent)
	w.ok(w.chain.Reorg(1))
	w.eachHolds(0)
	w.expect("new top-ups", int64(len(w.fund(cent).Sent)), 0)
	w.pass(time.Minute)
	w.eachHolds(cent)
	w.booksEqualChain()
	w.expect("transfers", w.count(`SELECT count(*) FROM transfers`), 2)
}

func TestALaggingNodeCausesNoSecondTopUp(t *testing.T) {
	w := fundedWorld(t)
	before := must(w.chain.Client().BlockNumber(t.Context()))
	w.fund(cent)
	w.pass(time.Minute)
	w.eachHolds(cent)
	w.rpc.Set(nil, faulty.Lagging(before))
	w.restart()
	w.hasObstacle(w.fund(cent), "not final yet")
	w.expect("transfers", w.count(`SELECT count(*) FROM transfers`), 2)
}

func TestATransferThatCannotBeDecidedHoldsUpNoOther(t *testing.T) {
	w := fundedWorld(t)
	w.rpc.Set(nil, swallow)
	w.fund(cent)
	first := pgtest.Value[string](t, w.DB, `SELECT substr(nonce, 3) FROM transfers ORDER BY id LIMIT 1`)
	w.pass(time.Hour)
	w.rpc.Set(nil, faulty.Only("eth_call", func(c faulty.Call, node faulty.Node) faulty.Reply {
		if bytes.Contains(c.Params[0], []byte(first)) {
			return faulty.Refuse(-32603, "internal error")
		}
		return node(c)
	}))
	if err := w.pool.Tend(t.Context()); err == nil {
		t.Error("the failure went unreported")
	}
	w.expect("expired", w.count(`SELECT count(*) FROM transfers WHERE state = 'expired'`), 1)
}

func TestSeededFaultsNeverFundTwice(t *testing.T) {
	w := newWorld(t, 4, funding(1000*dollar))
	w.fillFunder(0, 1000*dollar)
	addresses, random, each := w.inService(), rand.New(rand.NewPCG(4, 4)), int64(cent)
	pools := []*wallets.Pool{w.pool, w.process()}
	for range 40 {
		w.rpc.Set(nil, []faulty.Rule{
			nil, nil, swallow, faulty.Lagging(must(w.chain.Client().BlockNumber(t.Context())) - 1),
			faulty.Only("eth_sendRawTransaction", func(c faulty.Call, node faulty.Node) faulty.Reply {
				node(c)
				return faulty.Refuse(-32603, "timeout")
			}),
		}[random.IntN(5)])
		each += cent * int64(random.IntN(2))
		var group sync.WaitGroup
		for _, pool := range pools {
			group.Go(func() { _, _ = pool.Fund(t.Context(), money.Units(each)) })
		}
		group.Wait()
		w.clock.Advance(time.Duration(5+random.IntN(300)) * time.Second)
		w.ok(w.chain.Seal())
		switch random.IntN(4) {
		case 0:
			w.ok(w.chain.Reorg(1))
		case 1, 2:
			w.ok(w.chain.Finalize())
		}
		for _, address := range addresses {
			if held := w.balance(address); held > each {
				t.Fatalf("a wallet holds %d, and at most %d was asked for", held, each)
			}
		}
	}
	w.rpc.Set(nil, nil)
	for range 4 {
		w.pass(time.Hour)
		w.fund(each)
	}
	w.eachHolds(each)
	w.booksEqualChain()
	t.Logf("%d transfers, %d expired, in %d transactions", w.count(`SELECT count(*) FROM transfers`),
		w.count(`SELECT count(*) FROM transfers WHERE state = 'expired'`), w.count(`SELECT count(*) FROM carriers`))
}
