package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
)

// checkPaid checks that the chain holds one payment from alice to the payee,
// in the transaction that the seller named, sent by the expected facilitator.
func (w world) checkPaid(payee common.Address, price int64, named string, sender evm.Account) {
	w.t.Helper()
	transfers, err := w.Chain.TransfersTo(payee)
	check(w.t, err)
	if len(transfers) != 1 {
		w.t.Fatalf("%d transfers to %s, want 1", len(transfers), payee)
	}
	got := transfers[0]
	equal(w.t, "transfer", fmt.Sprint(got.From, got.Amount, got.Tx), fmt.Sprint(alice.Address, price, common.HexToHash(named)))
	var tx struct{ From common.Address }
	check(w.t, w.dial().Client().Call(&tx, "eth_getTransactionByHash", got.Tx))
	equal(w.t, "sender", tx.From, sender.Address)
}

func TestTheOfficialClientPaysOurSellers(t *testing.T) {
	w := newWorld(t)
	w.clock.Release()
	v1, v1URL := w.add("thin")
	v2, v2URL := w.add("newcomer")
	got := official.Buy(t, alice,
		official.Purchase{Method: "GET", URL: v1URL + "?pair=NOK-SEK"},
		official.Purchase{Method: "POST", URL: v2URL, Body: someText})

	equal(t, "v1 delivered "+got[0].Body, strings.Contains(got[0].Body, `"pair":"NOK-SEK"`), true)
	equal(t, "v2 delivered "+got[1].Body, strings.Contains(got[1].Body, `"words":2`), true)
	w.checkPaid(v1.Payee(), v1.Price, got[0].Transaction, evm.Settler)
	w.checkPaid(v2.Payee(), v2.Price, got[1].Transaction, evm.Settler)
}

func TestTheOfficialSellersSettleOnOurChain(t *testing.T) {
	w := newWorld(t)
	w.clock.Release()
	list := official.Start(t, w.Chain)
	equal(t, "sellers", len(list), 3)

	t.Run("for the official client", func(t *testing.T) {
		for i, got := range official.Buy(t, alice, list[0].Purchase, list[1].Purchase, list[2].Purchase) {
			equal(t, list[i].Name+" answered "+got.Body, got.Status, 200)
			w.in(t).checkPaid(list[i].Payee, list[i].Price, got.Transaction, evm.Guest)
		}
	})
	for _, s := range list {
		t.Run(s.Name+" charges once for one authorization", func(t *testing.T) {
			w := w.in(t)
			terms := w.send(s.Method, s.URL, s.Body, nil).terms(t)
			equal(t, "version", terms.Version, s.Version)
			published := string(terms.Extensions) + string(terms.Accepts[0].OutputSchema)
			equal(t, "publishes its output schema", strings.Contains(published, `"at":{"type":"string"}`), true)

			payment, before := w.pay(terms), w.balance(s.Payee)
			equal(t, "first use", w.send(s.Method, s.URL, s.Body, payment).status, 200)
			// Finding this reason takes the batcher, standing in for Multicall3.
			equal(t, "second use", w.send(s.Method, s.URL, s.Body, payment).terms(t).Error, "invalid_exact_evm_nonce_already_used")
			equal(t, "taken", w.balance(s.Payee)-before, s.Price)
		})
	}
}
