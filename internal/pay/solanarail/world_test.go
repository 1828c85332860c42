package solanarail

import (
	"context"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const price, funds = 10_000, 1_000_000

// world is a cluster behind a faulty provider, with accounts that no other subtest uses.
type world struct {
	*testing.T
	node                           *solanatest.Node
	time                           *clock.Manual
	provider                       *faulty.RPC
	chain                          *cluster
	buyer, seller, other, feePayer solanatest.Account
}

// worlds starts one node, and returns a function that runs a subtest on it.
func worlds(t *testing.T) func(name string, test func(w world)) {
	t.Parallel()
	now := clock.NewManual(time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC))
	node := solanatest.Start(t, solanatest.Options{Clock: now, BlockEvery: 400 * time.Millisecond})
	rail, _ := rails.Find(node.Network)
	return func(name string, test func(world)) {
		t.Run(name, func(t *testing.T) {
			w := world{
				T: t, node: node, time: now, provider: faulty.NewRPC(t, node.URL), buyer: node.Account(name + " buyer"),
				seller: node.Account(name + " seller"), other: node.Account(name + " other"), feePayer: node.Account(name + " fee payer"),
			}
			w.chain = must(Open(rail, []string{w.provider.URL}, now)).(*cluster)
			t.Cleanup(w.chain.Close)
			node.Prune(0)
			node.Lag(0)
			node.Mint(funds, w.buyer.Address, w.seller.Address, w.other.Address)
			node.Airdrop(1e9, w.feePayer.Address)
			now.Advance(time.Minute)
			test(w)
		})
	}
}

func keyOf(a solanatest.Account) pay.Key { return pay.Key(a.Key.Seed()) }

func (w world) signFor(feePayer string) pay.Signed {
	terms := pay.Terms{Method: rails.Solana, Payee: w.seller.Address, Amount: money.Units(price), Facilitator: feePayer}
	return must(must(w.chain.Prepare(w.Context(), w.buyer.Address, terms)).Sign(keyOf(w.buyer), terms.Amount, w.time.Now()))
}

func (w world) sign() pay.Signed { return w.signFor(w.feePayer.Address) }

// cash completes and sends a payment as a facilitator does, and returns the transaction's id.
func (w world) cash(signed pay.Signed) string {
	var carried payload
	if err := json.Unmarshal(signed.Payload, &carried); err != nil {
		w.Fatal(err)
	}
	raw, _, err := sign(must(solana.TransactionFromBytes(carried.Transaction)), keyOf(w.feePayer))
	if err != nil {
		w.Fatal(err)
	}
	return must(chain.Query[string](w.Context(), w.chain.client, "sendTransaction", raw, struct {
		options
		SkipPreflight bool `json:"skipPreflight"`
	}{options{Encoding: "base64"}, true}))
}

// relist has the provider change every list of transactions, which has the newest first.
func (w world) relist(change func([]listed) []listed) {
	w.provider.Set(nil, faulty.Only("getSignaturesForAddress", func(c faulty.Call, node faulty.Node) faulty.Reply {
		reply, all := node(c), []listed{}
		if json.Unmarshal(reply.Result, &all) == nil {
			reply.Result = must(json.Marshal(change(all)))
		}
		return reply
	}))
}

func (w world) hide(ids ...string) {
	w.relist(func(all []listed) []listed {
		return slices.DeleteFunc(all, func(l listed) bool { return slices.Contains(ids, l.Signature) })
	})
}

func (w world) expect(when string, p pay.Signed, want pay.State) {
	w.Helper()
	if got, err := w.chain.Find(w.Context(), p.Payment, ""); got.State != want {
		w.Errorf("%s: the outcome is %+v (%v), want state %d", when, got, err, want)
	}
}

// settled makes a payment, and returns it as the books have it.
func (w world) settled() pay.Booked {
	signed := w.sign()
	id := w.cash(signed)
	return pay.Booked{Payment: signed.Payment, Transaction: id, Block: w.node.Head().Slot}
}

func (w world) trace(q pay.Search, requests int) (pay.History, error) {
	q.Wallet, q.Requests = w.buyer.Address, &requests
	return must(w.chain.Survey(w.Context(), []string{q.Wallet}, 0, 1)).Trace(w.Context(), q)
}

type carriers map[uint64]pay.Carrier

func (s carriers) Newest(_ context.Context, turn uint64) (pay.Carrier, bool, error) {
	c, found := s[turn]
	return c, found, nil
}

func (s carriers) Store(_ context.Context, sign func() (pay.Carrier, error)) error {
	c, err := sign()
	s[c.Turn] = c
	return err
}
