package wallets_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
)

func TestFiveMustBeEligibleAndEachRestsNinetyMinutes(t *testing.T) {
	w := newWorld(t, 5)
	addresses := w.inService()
	w.ok(w.chain.Mint(big.NewInt(dollar), addresses[:4]...))
	w.ok(w.chain.Mint(big.NewInt(cent-1), addresses[4]))
	w.inService()
	w.refuses(w.want("a", cent), "no_wallet")

	// A wallet that is funded directly is noticed within a minute.
	w.ok(w.chain.Mint(big.NewInt(1), addresses[4]))
	w.clock.Advance(time.Minute)
	w.tend()
	w.open(w.want("a", cent))

	w.wait(90*time.Minute - time.Second)
	w.refuses(w.want("b", 1), "no_wallet")
	w.clock.Advance(time.Second)
	w.mint(dollar)
	w.open(w.want("b", 1))
}

func TestAWalletPaysASellerOrItsPayeeOnceInFourteenDays(t *testing.T) {
	w := newWorld(t, 5)
	w.mint(dollar)
	first := w.want("a", cent)
	samePayee, sameSeller := w.want("b", cent), w.wantOf("a", "a2", cent, 1)
	samePayee.PayTo, sameSeller.PayTo = first.PayTo, common.Address{1}
	w.open(first)

	w.wait(14*day - time.Second)
	for _, want := range []wallets.Want{first, samePayee, sameSeller} {
		w.refuses(want, "no_wallet")
	}
	w.refuses(w.want("stranger", cent), "")
	w.clock.Advance(time.Second)
	for _, want := range []wallets.Want{first, samePayee, sameSeller} {
		w.refuses(want, "")
	}
}

func TestASellerMeetsEveryWalletBeforeAnyTwice(t *testing.T) {
	w := newWorld(t, 9)
	w.mint(dollar)
	first := w.open(w.want("a", cent)).From
	for i := range 8 {
		w.wait(2 * time.Hour)
		w.open(w.want(fmt.Sprint("other", i), cent))
	}
	// It is now the longest rested, and allowed again.
	w.wait(15 * day)
	if w.open(w.want("a", cent)).From == first {
		t.Error("the seller saw a wallet again while eight were new to it")
	}
}

func TestTheChainIsAskedForTheBalanceBeforeSigning(t *testing.T) {
	w := newWorld(t, 8)
	addresses := w.inService()
	w.ok(w.chain.Mint(big.NewInt(cent), addresses[:5]...))
	pgtest.Exec(t, w.DB, `UPDATE balances SET amount = 1000000`)
	pgtest.Exec(t, w.DB, `UPDATE wallets SET last_used_at = '2000-01-01' WHERE derivation < 5`)
	if paid := w.open(w.want("a", cent)); w.balance(paid.From) != cent {
		t.Error("an empty wallet signed")
	}
	w.expect("wallets found empty", w.count(`SELECT count(*) FROM balances WHERE amount = 0`), 3+1)
}

func TestNothingIsSignedWhileTheChainCannotBeRead(t *testing.T) {
	w := newWorld(t, 5)
	w.mint(dollar)
	w.clock.Advance(time.Minute)
	w.rpc.Set(faulty.HangUp, nil)
	w.refuses(w.want("a", cent), "chain_unreachable")
}

func TestNothingIsSignedOnTheWordOfAFrozenNode(t *testing.T) {
	w := newWorld(t, 5)
	w.mint(dollar)
	w.pass(0)
	w.rpc.Set(nil, faulty.Lagging(must(w.chain.Client().BlockNumber(t.Context()))))
	w.pass(pay.LongestLag - time.Minute)
	w.refuses(w.want("a", cent), "")
	w.pass(2 * time.Minute)
	w.refuses(w.want("a", cent), "chain_unreachable")

	// Nor when a sound node gives the final block, and then fails to give the balance.
	sound := faulty.NewRPC(t, w.chain.URL())
	w.Chains = pay.Readers{network: must(connect.Open(evm.Rail, []string{sound.URL, w.rpc.URL}, w.clock))}
	t.Cleanup(w.Chains.Close)
	pool := must(wallets.New(t.Context(), w.Options))
	must(w.Chains[network].Finalized(t.Context()))
	sound.Set(nil, faulty.Only("eth_call", faulty.Always(faulty.Refuse(-32603, "busy"))))
	if _, err := w.openIn(pool, w.want("a", cent)); !errors.Is(err, wallets.Refusal("chain_unreachable")) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedCommitGivesNoSignatureAndAProbePaysOnce(t *testing.T) {
	w := newWorld(t, 7)
	w.mint(dollar)
	order, broken := w.order(w.want("a", cent)), errors.New("broken")
	open := func(alongside error) (signed bool, err error) {
		s, err := w.pool.Open(t.Context(), order, func(pgx.Tx, string) error { return alongside })
		return s.Payload != nil, err
	}
	if signed, err := open(broken); signed || !errors.Is(err, broken) {
		t.Fatalf("signed %t, %v", signed, err)
	}
	w.expect("receipts", w.count(`SELECT count(*) FROM receipts`), 0)
	must(open(nil))
	if signed, err := open(nil); signed || err == nil {
		t.Errorf("a second payment: signed %t, %v", signed, err)
	}
	w.expect("reserved", w.count(`SELECT amount FROM spend WHERE seller = ''`), cent)
}

func TestAnotherSeedIsRefused(t *testing.T) {
	w := newWorld(t, 5)
	w.Seed, w.Wallets.Size = bytes.Repeat([]byte{8}, 32), 9
	if _, err := wallets.New(t.Context(), w.Options); err == nil || !strings.Contains(err.Error(), "another seed") {
		t.Errorf("got %v", err)
	}
	w.expect("wallets", w.count(`SELECT (SELECT count(*) FROM wallets) + (SELECT count(*) FROM funding_wallets)`), 5+1)
}
