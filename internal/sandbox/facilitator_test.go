package sandbox_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
)

func ask[T any](w world, path string, o wire.Order) T {
	w.t.Helper()
	body, err := json.Marshal(o)
	check(w.t, err)
	return decode[T](w.t, w.send("POST", w.FacilitatorURL()+path, string(body), nil).body)
}

// order pays an offer of 5 units to bob with auth.
func order(version int, auth evm.Authorization) wire.Order {
	offer := wire.NewOffer(version, 5, bob.Address, 60)
	return wire.Order{Version: version, Offer: offer, Payment: wire.NewPayment(version, offer, auth)}
}

func TestFacilitatorRefusals(t *testing.T) {
	w := newWorld(t)
	used := w.authorize(bob.Address, 5)
	_, err := w.Chain.Settle(used)
	check(t, err)
	now, pauper := w.Chain.NextTime().Unix(), evm.NamedAccount("pauper")

	type auth = evm.Authorization
	const bad = "invalid_exact_evm_payload_"
	tests := []struct {
		name  string
		auth  func(auth) auth
		order func(*wire.Order)
		want  string
	}{
		{name: "another's signature", auth: func(a auth) auth { return w.signed(bob, a) }, want: bad + "signature"},
		{name: "short signature", auth: func(a auth) auth { a.Signature = a.Signature[:64]; return a }, want: bad + "signature"},
		{name: "mirrored signature", auth: func(a auth) auth { a.Signature = mirrored(a.Signature); return a }, want: bad + "signature"},
		{name: "too little", auth: func(auth) auth { return w.authorize(bob.Address, 4) }, want: bad + "authorization_value_mismatch"},
		{name: "too much", auth: func(auth) auth { return w.authorize(bob.Address, 6) }, want: bad + "authorization_value_mismatch"},
		{name: "other payee", auth: func(auth) auth { return w.authorize(pauper.Address, 5) }, want: bad + "recipient_mismatch"},
		{name: "too early", auth: func(a auth) auth { a.ValidAfter = big.NewInt(now); return w.signed(alice, a) },
			want: bad + "authorization_valid_after"},
		{name: "five seconds left", auth: func(a auth) auth { a.ValidBefore = big.NewInt(now + 5); return w.signed(alice, a) },
			want: bad + "authorization_valid_before"},
		{name: "used nonce", auth: func(auth) auth { return used }, want: "invalid_exact_evm_nonce_already_used"},
		{name: "empty wallet", auth: func(a auth) auth { a.From = pauper.Address; return w.signed(pauper, a) }, want: "insufficient_funds"},
		{name: "other scheme", order: func(o *wire.Order) { o.Offer.Scheme = "upto" }, want: "unsupported_scheme"},
		{name: "other network", order: func(o *wire.Order) { o.Offer.Network = "eip155:8453" }, want: "invalid_network"},
		{name: "other asset", order: func(o *wire.Order) { o.Offer.Asset = bob.Address.Hex() }, want: "invalid_payment_requirements"},
		{name: "no domain", order: func(o *wire.Order) { o.Offer.Extra = wire.Domain{} }, want: "invalid_payment_requirements"},
		{name: "other version", order: func(o *wire.Order) { o.Payment.Version = 3 }, want: "invalid_x402_version"},
		{name: "negative amount", order: func(o *wire.Order) { o.Payment.Payload.Authorization.Value = "-5" }, want: "invalid_payload"},
	}
	head := w.header(latest).Hash()
	for _, version := range []int{1, 2} {
		for _, tt := range tests {
			t.Run(fmt.Sprint("v", version, " ", tt.name), func(t *testing.T) {
				a := w.authorize(bob.Address, 5)
				if tt.auth != nil {
					a = tt.auth(a)
				}
				o := order(version, a)
				if tt.order != nil {
					tt.order(&o)
				}
				equal(t, "verdict", ask[wire.Verdict](w.in(t), "/verify", o), wire.Verdict{InvalidReason: tt.want, Payer: a.From.Hex()})
				equal(t, "settlement", ask[wire.Settlement](w.in(t), "/settle", o),
					wire.Settlement{ErrorReason: tt.want, Network: o.Offer.Network, Payer: a.From.Hex()})
			})
		}
	}
	equal(t, "head after the refusals", w.header(latest).Hash(), head)
	equal(t, "status for a body that is not JSON", w.send("POST", w.FacilitatorURL()+"/settle", "{", nil).status, 400)
}

func TestFacilitatorSettlesOnePaymentOnce(t *testing.T) {
	w := newWorld(t)
	o := order(2, w.authorize(bob.Address, 5))
	var successes atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if ask[wire.Settlement](w, "/settle", o).Success {
				successes.Add(1)
			}
		})
	}
	wg.Wait()
	equal(t, "successes", successes.Load(), 1)
	equal(t, "balance", w.balance(bob.Address), 5)
}

func TestFacilitatorListsBothVersions(t *testing.T) {
	w := newWorld(t)
	got := decode[struct {
		Kinds []struct {
			X402Version     int
			Scheme, Network string
		}
	}](t, w.send("GET", w.FacilitatorURL()+"/supported", "", nil).body)
	equal(t, "kinds", fmt.Sprint(got.Kinds), "[{1 exact base-sepolia} {2 exact eip155:84532}]")
}
