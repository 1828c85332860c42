package evmrail_test

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/evmrail"
	"github.com/teppi/teppi/internal/pay/permit2"
	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/official"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a chain with Permit2, on which one payer pays one payee again and again, as a person's own key may.
type world struct {
	*testing.T
	now          *clock.Manual
	chain        *evm.Chain
	payer, payee evm.Account
	approvals    int64
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, now: clock.NewManual(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))}
	w.chain = must(evm.Start(evm.Options{Dir: t.TempDir(), Clock: w.now, Code: official.Permit2Code(t)}))
	t.Cleanup(func() { _ = w.chain.Close() })
	w.payer, w.payee = evm.NamedAccount("payer"), evm.NamedAccount("payee")
	w.ok(errors.Join(w.chain.Mint(big.NewInt(1e6), w.payer.Address), w.chain.SendGas(big.NewInt(1e18), w.payer.Address)))
	w.pass(time.Minute)
	return w
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// pass lets time go by, and leaves a final block.
func (w *world) pass(d time.Duration) {
	w.now.Set(w.chain.NextTime().Add(d))
	w.ok(errors.Join(w.chain.Seal(), w.chain.Seal(), w.chain.Finalize()))
}

type provider struct {
	gate faulty.Gate
	rule faulty.Rule
}

var providers = map[string]provider{
	"an archive node":                  {},
	"no logs":                          {gate: faulty.NoLogSearch},
	"no old state":                     {rule: faulty.Pruned(2)},
	"no old state, ten blocks of logs": {rule: faulty.All(faulty.Pruned(2), faulty.TenBlockLogs)},
	"neither, nor a block's receipts":  {gate: faulty.NoLogSearch, rule: faulty.All(faulty.Pruned(2), faulty.NoBlockReceipts)},
}

func (w *world) open(rail rails.Rail, p provider) pay.Chain {
	node := faulty.NewRPC(w.T, w.chain.URL())
	node.Set(p.gate, p.rule)
	c := must(evmrail.Open(rail, []string{node.URL}, &faulty.Hurried{Clock: w.now}))
	w.Cleanup(c.Close)
	return c
}

type permit struct {
	pay.Payment
	call        evm.Call
	transaction string
}

func lower(a common.Address) string { return strings.ToLower(a.Hex()) }

// sign makes an upto permit with its approval. They must be cashed in the order of their signing.
func (w *world) sign(units int64) *permit {
	t := pay.Terms{Method: rails.Upto, Payee: lower(w.payee.Address), Amount: money.Units(units), Facilitator: lower(evm.Settler.Address)}
	return w.signTerms(t)
}

// signExact makes one that anyone may cash, also through another contract.
func (w *world) signExact(units int64) *permit {
	return w.signTerms(pay.Terms{Method: rails.Permit2, Payee: lower(w.payee.Address), Amount: money.Units(units)})
}

func (w *world) signTerms(t pay.Terms) *permit {
	s := must(permit2.Sign(w.payer.Key, evm.Rail, t, big.NewInt(w.approvals), t.Amount, w.now.Now()))
	w.approvals++
	return &permit{call: evm.Call{To: new(permit2.Proxies[t.Method]), Data: s.SettleData()}, Payment: pay.Payment{
		Method: t.Method, Payer: lower(s.From), Payee: t.Payee, ID: s.Nonce.Hex(), Amount: t.Amount, SignedAt: w.now.Now(),
		ValidBefore: time.Unix(s.Deadline+1, 0), StartBlock: must(w.chain.Client().BlockNumber(w.Context())),
	}}
}

// cash sends a permit's call, with the nonces of others added to its input, where the contract ignores them.
func (w *world) cash(p *permit, call evm.Call, padding ...*permit) {
	for _, other := range padding {
		call.Data = slices.Concat(call.Data, common.FromHex(other.ID))
	}
	p.transaction = must(w.chain.Transact(evm.Settler, call)).TxHash.Hex()
}

func (p *permit) wrapped() evm.Call {
	type member struct {
		Target   common.Address
		CallData []byte
	}
	multicall := common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")
	return evm.Call{To: &multicall, Data: must(contracts.Batcher.ABI.Pack("tryAggregate", true, []member{{*p.call.To, p.call.Data}}))}
}

func (w *world) expect(name string, c pay.Chain, p *permit, hint string, state pay.State) {
	w.Helper()
	got, err := c.Find(w.Context(), p.Payment, hint)
	if err != nil || got.State != state || got.Transaction != p.transaction || p.transaction != "" && got.Amount.Cmp(p.Amount) != 0 {
		w.Errorf("%s: the permit for %s has %+v (%v), want state %d in %q", name, p.Amount, got, err, state, p.transaction)
	}
}

func TestEachPermitIsMatchedToItsOwnTransfer(t *testing.T) {
	w := newWorld(t)
	first, second, third, unused := w.sign(1), w.sign(200), w.signExact(3000), w.sign(40_000)
	w.cash(first, first.call, second, third, unused)
	w.cash(second, second.call)
	w.cash(third, third.wrapped(), unused)
	w.pass(time.Second)
	for name, p := range providers {
		c := w.open(evm.Rail, p)
		for _, hint := range []string{"", first.transaction, third.transaction} {
			for _, cashed := range []*permit{first, second, third} {
				w.expect(name, c, cashed, hint, pay.Settled)
			}
			w.expect(name, c, unused, hint, pay.Pending)
		}
	}
	w.pass(2 * time.Minute)
	for name, p := range providers {
		w.expect(name, w.open(evm.Rail, p), unused, first.transaction, pay.NotCharged)
	}
}

func TestAPermitIsNotReleasedInTheSecondOfItsDeadline(t *testing.T) {
	w := newWorld(t)
	p := w.sign(1000)
	w.now.Set(p.ValidBefore.Add(-time.Second))
	w.ok(errors.Join(w.chain.Seal(), w.chain.Finalize()))
	w.expect("at its deadline", w.open(evm.Rail, provider{}), p, "", pay.Pending)
	w.ok(errors.Join(w.chain.Seal(), w.chain.Finalize()))
	w.expect("a second later", w.open(evm.Rail, provider{}), p, "", pay.NotCharged)
}

func TestOnlyItsOwnTransactionVouchesForAPermit(t *testing.T) {
	w := newWorld(t)
	earlier, ours, wrapped, unused := w.sign(1000), w.sign(1000), w.signExact(1000), w.sign(1000)
	w.cash(earlier, earlier.call, ours)
	w.cash(ours, ours.call)
	w.cash(wrapped, wrapped.wrapped(), unused)
	transfer := must(contracts.Token.ABI.Pack("transfer", w.payee.Address, big.NewInt(1000)))
	plain := must(w.chain.Transact(w.payer, evm.Call{To: &evm.Rail.Token, Data: transfer})).TxHash.Hex()
	c := w.open(evm.Rail, provider{})
	for _, tt := range []struct {
		name, transaction string
		permit            *permit
		want              bool
	}{
		{"its own", ours.transaction, ours, true},
		{"its own, through another contract", wrapped.transaction, wrapped, true},
		{"another payment to its payee", earlier.transaction, ours, false},
		{"a plain transfer to its payee", plain, ours, false},
		{"one that only mentions it", wrapped.transaction, unused, false},
	} {
		all, found, err := c.Transfers(t.Context(), tt.transaction, tt.permit.Payment)
		if err != nil || !found || len(all) != 1 || (all[0].ID == tt.permit.ID) != tt.want {
			t.Errorf("%s: got %+v (%v) for %s", tt.name, all, err, tt.permit.ID)
		}
	}
}

// The refund is of the whole sum, so the wallet's balance alone shows neither.
func TestATraceShowsAPermitAndItsRefund(t *testing.T) {
	w := newWorld(t)
	p := w.sign(1000)
	w.cash(p, p.call)
	refund := must(w.chain.Settle(must(w.payee.Authorize(w.payer.Address, big.NewInt(1000), p.ValidBefore)))).Hex()
	w.pass(time.Minute)
	open := pay.Booked{Payment: p.Payment, Open: true}
	settled := pay.Booked{Payment: p.Payment, Transaction: p.transaction, Block: p.StartBlock + 1}
	for name, provider := range providers {
		for _, booked := range []pay.Booked{open, settled} {
			survey := must(w.open(evm.Rail, provider).Survey(t.Context(), []string{p.Payer}, 0, 1))
			h, err := survey.Trace(t.Context(), pay.Search{
				Wallet: p.Payer, After: p.StartBlock, Opening: money.Units(1e6), Known: []pay.Booked{booked}, Requests: new(200),
			})
			if err != nil || len(h.Transfers) != 2 || h.Transfers[0].ID != p.ID || h.Transfers[1].Transaction != refund {
				t.Errorf("%s, open %t: got %+v (%v)", name, booked.Open, h.Transfers, err)
			}
		}
	}
}

func TestADescribedTokenMustHaveItsDecimals(t *testing.T) {
	w := newWorld(t)
	for decimals, want := range map[int]error{6: nil, 18: pay.ErrWrongChain} {
		described := evm.Rail
		described.Described, described.Decimals = true, decimals
		err := w.open(described, provider{}).Verify(t.Context())
		if !errors.Is(err, want) || err != nil && !strings.Contains(err.Error(), fmt.Sprint("6 decimals, and is described with ", decimals)) {
			t.Errorf("described with %d decimals: %v", decimals, err)
		}
	}
}
