package rails

import (
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
)

// withDecoy adds a seller that is a little cheaper by upto than by EIP-3009, and answers every payment with a 403, which is no verdict.
// The pointer sets the payee of its EIP-3009 offer.
func withDecoy(t *testing.T, size int, change func(*config.Config)) (*world, catalog.Capability, *atomic.Pointer[string]) {
	t.Parallel()
	w, payee := &world{T: t}, new(atomic.Pointer[string])
	payee.Store(new(recordtest.Payee))
	w.start(rig.Options{Code: official.Permit2Code(t)}, size, change)
	w.endow(w.Chain, big.NewInt(100e6))
	w.fund()
	seller := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Payment-Signature") != "" {
			reply.WriteHeader(http.StatusForbidden)
			return
		}
		reply.Header().Set("Payment-Required", recordtest.Terms("/", recordtest.Offer{Network: "base-sepolia", PayTo: *payee.Load()},
			recordtest.Offer{Network: "base-sepolia", Method: rails.Upto, Amount: 900}))
		reply.WriteHeader(http.StatusPaymentRequired)
	}))
	t.Cleanup(seller.Close)
	return w, w.AddURL(http.MethodGet, seller.URL, catalog.Addition{Price: new(money.Units(1000))}), payee
}

func TestACheapRailThatGivesNoVerdictDoesNotHideTheUsualOne(t *testing.T) {
	w, c, _ := withDecoy(t, 30, func(*config.Config) {})
	var methods []string
	for len(methods) < 25 && !slices.Contains(methods, rails.EIP3009) {
		w.Probe(c)
		free, _ := w.Entries(c)
		e := free[len(free)-1]
		if methods = append(methods, e.Offer.Method); *e.PriceStability != 1 {
			t.Errorf("our choice of %q cost it price stability: %s was listed, and %s quoted", e.Offer.Method, *e.Listed, *e.Quote)
		}
	}
	if slices.Index(methods, rails.EIP3009) < 3 {
		t.Errorf("it was paid by %q, want upto three times or more, and then EIP-3009", methods)
	}
}

func TestAFreeCheckSeesANewPayeeWhileAnotherRailIsPaid(t *testing.T) {
	w, c, payee := withDecoy(t, 6, func(c *config.Config) { c.Probe.WatchEvery = config.Default().Probe.WatchEvery })
	w.Probe(c)
	if free, _ := w.Entries(c); len(free) != 1 {
		t.Fatalf("our own change of rail was stored as news: %d results", len(free))
	}
	payee.Store(new("0x00000000000000000000000000000000000000bb"))
	w.Rig.Run(90 * time.Minute)
	answer := rig.GetJSON[scorecard.Answer](w.Rig, "/v1/check?url="+url.QueryEscape(c.URL))
	if !slices.ContainsFunc(answer.Warnings, func(f scorecard.Finding) bool { return f.Defect == findings.PayeeChanged }) {
		t.Errorf("the warnings are %+v", answer.Warnings)
	}
}
