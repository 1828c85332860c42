package solanarail

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common/lru"
	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

func TestAPaymentIsDecidedOnlyOnProof(t *testing.T) {
	run := worlds(t)
	run("at the last moment", func(w world) {
		signed := w.sign()
		w.node.Advance(149)
		w.node.Finalize()
		w.expect("while it can land", signed, pay.Pending)
		id := w.cash(signed)
		w.expect("before it is final", signed, pay.Pending)
		w.time.Advance(time.Minute)
		w.hide(id)
		w.expect("while the node leaves it out", signed, pay.Pending)
		w.hide()
		w.expect("once it is listed", signed, pay.Settled)
	})
	run("behind more dust than the cache holds", func(w world) {
		signed := w.sign()
		w.node.Send(w.other, w.buyer.Address, 0)
		w.node.Send(w.other, w.buyer.Address, 0)
		w.chain.final = lru.NewCache[string, *landed](1)
		w.relist(func(all []listed) []listed { return slices.Repeat(all[:2], requestsPerFind/2+5) })
		w.time.Advance(2 * time.Minute)
		w.expect("after one search", signed, pay.Pending)
		w.expect("after two", signed, pay.NotCharged)
	})
	run("by a stranger whose node has stopped", func(w world) {
		signed := w.sign()
		read, _ := ReadPayload(signed.Payload)
		read.SignedAt = signed.SignedAt
		w.cash(signed)
		w.time.Advance(10 * time.Minute)
		for lag, want := range map[int]pay.State{1501: pay.Pending, 0: pay.Settled} {
			w.node.Lag(lag)
			if got := must(w.chain.Spent(w.Context(), read))[0]; got != want {
				w.Errorf("%d blocks behind, the state is %d, want %d", lag, got, want)
			}
		}
	})
	run("when the fee payer is the seller's fault", func(w world) {
		nearlyDry := w.node.Account("nearly dry").Address
		w.node.Airdrop(int64(must(rentOf(w.Context(), w.chain.client, 0)))+1, nearlyDry)
		for _, feePayer := range []string{nearlyDry, w.other.Address, w.node.USDC, solana.MemoProgramID.String()} {
			if d := w.signFor(feePayer).Diagnose(w.Context(), w.time.Now()); d.Honoured == nil || !*d.Honoured {
				w.Errorf("with %s as fee payer, our payment is in doubt: %+v", feePayer, d)
			}
		}
		signed := w.sign()
		w.node.Send(w.buyer, w.other.Address, funds)
		if d := signed.Diagnose(w.Context(), w.time.Now()); d.Honoured == nil || *d.Honoured {
			w.Errorf("a payment from an empty wallet passes as good: %+v", d)
		}
	})
}

func TestATraceMissesNoRefund(t *testing.T) {
	run := worlds(t)
	run("that the node does not list yet", func(w world) {
		paid := w.settled()
		refund := w.node.Send(w.seller, w.buyer.Address, price)
		dust := w.node.Send(w.other, w.buyer.Address, 1)
		first := pay.Search{After: paid.Block - 1, Opening: money.Units(funds), Guessed: true, Known: []pay.Booked{paid}}
		later := pay.Search{After: paid.Block, Opening: money.Units(funds - price)}
		for _, q := range []pay.Search{first, later} {
			for _, hidden := range [][]string{{refund}, {refund, dust}, {paid.Transaction, refund}, {paid.Transaction, refund, dust}} {
				w.hide(hidden...)
				if history, err := w.trace(q, 10); err == nil {
					w.Errorf("with %d transactions left out, the history passed for whole: %+v", len(hidden), history)
				}
			}
			w.hide()
			if history := must(w.trace(q, 10)); history.Transfers[len(history.Transfers)-2].Transaction != refund {
				w.Errorf("the history is %+v", history)
			}
		}
	})
	run("behind more dust than the cache holds", func(w world) {
		w.node.Send(w.other, w.buyer.Address, 7)
		paid := w.settled()
		for range 8 {
			w.node.Send(w.other, w.buyer.Address, 1)
		}
		w.node.Send(w.seller, w.buyer.Address, price)
		w.time.Advance(time.Minute)
		w.chain.final = lru.NewCache[string, *landed](1)
		q := pay.Search{After: paid.Block - 1, Opening: money.Units(funds), Guessed: true, Known: []pay.Booked{paid}}
		var all []pay.Transfer
		for rounds, err := 0, pay.ErrUnfinished; err != nil; rounds++ {
			var history pay.History
			if history, err = w.trace(q, 4); rounds == 5 || err != nil && !errors.Is(err, pay.ErrUnfinished) {
				w.Fatalf("round %d: %v", rounds, err)
			}
			all = append(all, history.Transfers...)
			q.Opening = q.Opening.Add(history.Surplus).Add(pay.Net(history.Transfers, w.buyer.Address, q.After, history.Through))
			q.After, q.Guessed = history.Through, false
		}
		if len(all) != 10 || all[9].From != w.seller.Address || q.Opening.Cmp(money.Units(funds+15)) != 0 {
			w.Errorf("the wallet is left with %s, after %+v", q.Opening, all)
		}
	})
	run("in the slot of its payment", func(w world) {
		buyer, seller := must(w.chain.wallet(w.buyer.Address)), must(w.chain.wallet(w.seller.Address))
		move := func(from, to wallet, index uint64) *landed {
			return &landed{slot: 9, changes: []change{
				{account: from.account, owner: from.owner, before: money.Units(1)},
				{account: to.account, owner: to.owner, after: money.Units(1), index: index},
			}}
		}
		refundFirst := []*landed{move(seller, buyer, 1), move(buyer, seller, 3)}
		got := w.chain.transfersIn(past{holding: holding{wallet: buyer}, transactions: refundFirst}, nil)
		if got[0].From != w.buyer.Address || !got[1].Follows(got[0]) {
			w.Errorf("the refund does not follow the payment: %+v", got)
		}
	})
}

func TestTheTreasury(t *testing.T) {
	run := worlds(t)
	seal := func(w world, f *pay.Funder, m pay.Move) (pay.Round, pay.Sealed, error) {
		round := must(w.chain.BeginRound(w.Context(), []*pay.Funder{f}))
		m.From, m.Amount, m.Funder = keyOf(w.buyer), money.Units(funds), f
		sealed, err := must(round.Draft(w.Context(), m))(w.time.Now())
		return round, sealed, err
	}
	run("gets rent back with too little SOL to pay any", func(w world) {
		const held = 1_000_000
		w.node.Airdrop(held, w.other.Address)
		f := &pay.Funder{Key: keyOf(w.other), Address: w.other.Address}
		if _, _, err := seal(w, f, pay.Move{Payee: w.feePayer.Address}); !pay.IsObstacle(err) {
			w.Errorf("signing a transfer that opens an account gave %v", err)
		}
		round, sealed, err := seal(w, f, pay.Move{Payee: f.Address, Close: true})
		if err != nil || round.Least.Exceeds(f.Gas) {
			w.Fatalf("the funder is turned away, as it needs %s: %v", round.Least, err)
		}
		if err := round.Carry(w.Context(), f, sealed, carriers{}); err != nil || w.node.Lamports(f.Address) <= held {
			w.Errorf("the funder has %d lamports: %v", w.node.Lamports(f.Address), err)
		}
	})
	run("sends through a node that is behind, and says when it is too late", func(w world) {
		f := &pay.Funder{Key: keyOf(w.feePayer), Address: w.feePayer.Address}
		round, late, _ := seal(w, f, pay.Move{Payee: w.seller.Address})
		w.time.Advance(2 * time.Minute)
		if err := round.Carry(w.Context(), f, late, carriers{}); !pay.IsObstacle(err) {
			w.Errorf("sending an expired transfer gave %v", err)
		}
		round, sealed, _ := seal(w, f, pay.Move{Payee: w.seller.Address})
		w.node.Lag(3)
		catchUp := sync.OnceFunc(func() { w.node.Lag(0) })
		w.provider.Set(nil, faulty.Only("sendTransaction", func(c faulty.Call, node faulty.Node) faulty.Reply {
			defer catchUp()
			return node(c)
		}))
		if err := round.Carry(w.Context(), f, sealed, carriers{}); err != nil || w.node.Balance(w.seller.Address) != 2*funds {
			w.Errorf("the payee has %d: %v", w.node.Balance(w.seller.Address), err)
		}
	})
	run("knows when a funder's history is cut", func(w world) {
		w.node.Send(w.buyer, w.other.Address, 1)
		last := w.node.Head().Slot
		w.time.Advance(time.Minute)
		for before, want := range map[uint64]int{0: 2, last: 1, last + 1: 0} {
			w.node.Prune(before)
			if got, err := w.chain.Activity(w.Context(), w.buyer.Address); got != want || pay.IsObstacle(err) != (before > 0) {
				w.Errorf("counted %d transactions (%v), want %d", got, err, want)
			}
		}
		if got, err := w.chain.Activity(w.Context(), w.feePayer.Address); got != 0 || err != nil {
			w.Errorf("a funder with no token account has %d transactions: %v", got, err)
		}
	})
	run("refuses a destination that nobody can spend from", func(w world) {
		for address, want := range map[string]bool{
			w.node.USDC: true, w.node.TokenAccount(w.buyer.Address): true, w.node.TokenAccount(w.feePayer.Address): true,
			solana.TokenProgramID.String(): true, solana.SystemProgramID.String(): true,
			w.buyer.Address: false, w.node.Account("never used").Address: false,
		} {
			if got := must(w.chain.Loses(w.Context(), address)); got != want {
				w.Errorf("%s loses tokens: %t", address, got)
			}
		}
	})
	run("says what a node lacks", func(w world) {
		w.provider.Set(nil, faulty.Only("getBlockTime", faulty.Always(faulty.Answer("null"))))
		if a, err := w.chain.Abilities(w.Context()); err != nil || a.Lacks != "" {
			w.Errorf("an archive whose first block has no time: %+v, %v", a, err)
		}
		w.provider.Set(nil, faulty.Only("getSignaturesForAddress", faulty.Always(faulty.Refuse(-32011, "no history"))))
		if a, err := w.chain.Abilities(w.Context()); err != nil || len(a.Cannot) != 1 || a.Lacks == "" {
			w.Errorf("a node with no history: %+v, %v", a, err)
		}
	})
}
