package chain_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

func TestTheHintIsNeverBelieved(t *testing.T) {
	s := newSetup(t, 1)
	ours, other, unpaid := s.sign(payers[0], price), s.sign(payers[0], 7), s.sign(payers[0], price)
	s.cash(ours)
	s.cash(other)
	s.pass(time.Hour)
	for _, hint := range []string{ours.tx, other.tx, "", "0x" + strings.Repeat("ab", 32), "not a hash"} {
		s.expect(ours, hint, pay.Settled)
		s.expect(unpaid, hint, pay.NotCharged)
	}
}

func TestPaymentsSharingATransaction(t *testing.T) {
	s := newSetup(t, 1)
	all := []*payment{s.sign(payers[0], 1), s.sign(payers[1], 2), s.sign(payers[0], 3)}
	s.cash(all...)
	s.pass(time.Minute)
	for _, p := range all {
		s.expect(p, p.tx, pay.Settled)
		s.expect(p, "", pay.Settled)
	}
}

func TestNothingIsDecidedBeforeFinality(t *testing.T) {
	s := newSetup(t, 1)
	paid, unpaid := s.sign(payers[0], price), s.sign(payers[1], price)
	s.cash(paid)
	now.Advance(20 * time.Minute)
	check(t, world.Seal())
	for _, hint := range []string{paid.tx, ""} {
		s.expect(paid, hint, pay.Pending)
		s.expect(unpaid, hint, pay.Pending)
		seen, err := s.Peek(t.Context(), paid.Authorization, hint)
		if err != nil || seen.State != pay.Pending || seen.Transaction.Hex() != paid.tx {
			t.Errorf("a peek shows %+v, %v", seen, err)
		}
	}
	s.pass(2 * time.Minute) // the longest that a reading of the final block is reused
	s.expect(paid, "", pay.Settled)
	s.expect(unpaid, "", pay.NotCharged)
}

func TestNotChargedOnlyFromTheSecondOfExpiry(t *testing.T) {
	s := newSetup(t, 1)
	p := s.sign(payers[0], price)
	s.pass(p.ValidBefore.Sub(world.NextTime()) - time.Second)
	s.expect(p, "", pay.Pending)
	s.pass(0)
	now.Advance(time.Minute)
	if !world.HeadTime().Equal(p.ValidBefore) {
		t.Fatalf("the head is at %s, not %s", world.HeadTime(), p.ValidBefore)
	}
	s.expect(p, "", pay.NotCharged)
}

// The provider goes on serving the receipt from the abandoned block.
func TestReorganisation(t *testing.T) {
	for _, again := range []bool{false, true} {
		s := newSetup(t, 1)
		s.providers[0].Set(nil, faulty.Only("eth_getTransactionReceipt", faulty.Cached()))
		p := s.paid()
		hint := p.tx
		s.expect(p, hint, pay.Pending)
		check(t, world.Reorg(1))
		s.pass(time.Minute)
		s.expect(p, hint, pay.Pending)
		want := pay.NotCharged
		if again {
			s.cash(p)
			want = pay.Settled
		}
		s.pass(10 * time.Minute)
		s.expect(p, hint, want)
	}
}

func TestProvisionalReceipts(t *testing.T) {
	for _, hash := range []string{"null", `"` + common.Hash{}.Hex() + `"`} {
		s := newSetup(t, 1)
		p := s.paid()
		s.pass(time.Minute)
		s.providers[0].Set(nil, faulty.Provisional(hash))
		s.expect(p, p.tx, pay.Pending)
		s.expect(p, "", pay.Pending)

		// A receipt that stays provisional does not hold the payment up for ever.
		s.providers[0].Set(nil, faulty.Only("eth_getTransactionReceipt", faulty.Provisional(hash)))
		s.pass(10 * time.Minute)
		s.expect(p, p.tx, pay.Settled)
	}
}

func TestALaggingNodeIsPassedOver(t *testing.T) {
	s := newSetup(t, 2)
	stuck := faulty.Lagging(s.head())
	p := s.paid()
	s.pass(time.Hour)
	s.providers[0].Set(nil, stuck)
	s.providers[1].Set(nil, stuck)
	s.expect(p, p.tx, pay.Pending)

	s.providers[1].Set(nil, nil)
	now.Advance(time.Minute)
	s.expect(p, p.tx, pay.Settled)
	if h := s.Health(); h[0].State != "lagging" || h[1].State != "ok" {
		t.Errorf("health: %+v", h)
	}
}

// One URL hides a sound node and one that stopped before the payments, and each
// call goes to either.
func TestALaggingNodeNeverYieldsNotCharged(t *testing.T) {
	s := newSetup(t, 1)
	stuck := faulty.Lagging(s.head())
	all := []*payment{s.sign(payers[0], 1), s.sign(payers[1], 2), s.sign(payers[2], 3)}
	s.cash(all...)
	s.pass(10 * time.Minute)
	random := rand.New(rand.NewPCG(1, 2))
	s.providers[0].Set(nil, func(c faulty.Call, node faulty.Node) faulty.Reply {
		if random.IntN(3) == 0 {
			return stuck(c, node)
		}
		return node(c)
	})
	states := map[pay.State]int{}
	for i := range 300 {
		now.Advance(2 * time.Second)
		p := all[i%3]
		got, _ := s.Find(t.Context(), p.Authorization, []string{"", p.tx}[i%2])
		states[got.State]++
	}
	if states[pay.NotCharged] > 0 || states[pay.Settled] == 0 || states[pay.Pending] == 0 {
		t.Errorf("answers by state: %v", states)
	}
}

func TestEmptyAnswersDecideNothing(t *testing.T) {
	for method, results := range map[string][]string{
		"eth_call": {`"0x"`, "null"}, "eth_getBlockByNumber": {"{}", "null"},
	} {
		for _, result := range results {
			s := newSetup(t, 1)
			p := s.paid()
			s.pass(10 * time.Minute)
			s.providers[0].Set(nil, faulty.Only(method, faulty.Always(faulty.Answer(result))))
			_ = s.expectUnknown(p, "")
		}
	}
}

func TestASharedSearchThatMissesAPaymentDoesNotReleaseIt(t *testing.T) {
	s := newSetup(t, 1)
	all := []*payment{s.sign(payers[0], 1), s.sign(payers[1], 2), s.sign(payers[2], 3)}
	s.cash(all...)
	for _, p := range all {
		s.Expect(p.Authorization)
	}
	s.providers[0].Set(nil, faulty.Only("eth_getLogs", faulty.Always(faulty.Answer("[]"))))
	s.pass(time.Minute)
	s.expect(all[0], "", pay.Pending)
	s.pass(10 * time.Minute)
	s.expect(all[0], all[0].tx, pay.Settled)
	s.expect(all[1], "", pay.Settled)
}

// Each probe makes the calls that the wallets make, and is asked about twice
// before its block, which is its own, is final.
func TestASettledProbeCostsAtMostTwoCalls(t *testing.T) {
	s := newSetup(t, 1)
	var all []*payment
	for _, payer := range payers {
		_, err := s.Finalized(t.Context())
		check(t, err)
		_, err = s.Balances(t.Context(), payer.Address)
		check(t, err)
		all = append(all, s.sign(payer, price))
	}
	for _, p := range all {
		s.cash(p)
	}
	for _, want := range []pay.State{pay.Pending, pay.Pending, pay.Settled} {
		if now.Advance(5 * time.Second); want == pay.Settled {
			s.pass(15 * time.Minute)
		}
		var jobs sync.WaitGroup
		for _, p := range all {
			jobs.Go(func() { s.expect(p, p.tx, want) })
		}
		jobs.Wait()
	}
	calls := len(s.providers[0].Calls())
	t.Logf("%d calls for %d probes", calls, len(all))
	if calls > 2*len(all) || s.Health()[0].Calls != int64(calls) {
		t.Errorf("%d calls for %d probes, and the reader counted %d", calls, len(all), s.Health()[0].Calls)
	}
}

func TestASlowChainsFinalBlockIsReadLessOften(t *testing.T) {
	s := newSetup(t, 1)
	reads := func(questions int, apart time.Duration) int {
		before := len(s.providers[0].Calls())
		for range questions {
			now.Advance(apart)
			_, err := s.Current(t.Context())
			check(t, err)
		}
		return len(s.providers[0].Calls()) - before
	}
	s.pass(time.Minute)
	if n := reads(6, 3*time.Second); n < 6 {
		t.Errorf("%d reads with quick finality, want one for each of the 6 questions", n)
	}
	now.Advance(16 * time.Minute)
	if n := reads(20, 12*time.Second); n != 2 {
		t.Errorf("%d reads in four minutes of slow finality, want 2", n)
	}

	s.providers[0].Set(nil, faulty.Always(faulty.Answer(`"nonsense"`)))
	_, failure := s.Head(t.Context())
	now.Advance(time.Second)
	if _, err := s.Current(t.Context()); failure == nil || err == nil {
		t.Errorf("the endpoint failed with %v, and was then taken as reachable", failure)
	}
}

func TestHonours(t *testing.T) {
	s := newSetup(t, 1)
	for payer, want := range map[evm.Account]bool{payers[0]: true, evm.NamedAccount("empty"): false} {
		terms := eip3009.Transfer{Rail: evm.Rail, To: payee, Amount: money.Units(price)}
		signed, err := eip3009.Sign(payer.Key, terms, money.Units(price), now.Now())
		check(t, err)
		s.providers[0].Set(nil, nil)
		if got, err := s.Honours(t.Context(), signed); got != want || err != nil {
			t.Errorf("got %t, %v, want %t", got, err, want)
		}
		s.providers[0].Set(nil, faulty.Always(faulty.Refuse(-32000, "missing trie node")))
		if _, err := s.Honours(t.Context(), signed); err == nil {
			t.Error("a node's failure passed for the token's answer")
		}
	}
}
