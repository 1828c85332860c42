package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

// freeTrial probes a seller with no [rpc], and then names a test network. It returns the networks of the offers that were published.
func freeTrial(t *testing.T, world *sandbox.Sandbox, offers ...recordtest.Offer) (s terminal, published string) {
	seller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Payment-Required", recordtest.Terms("/", offers...))
		w.WriteHeader(http.StatusPaymentRequired)
	}))
	t.Cleanup(seller.Close)
	listen := freeAddress()
	s = newTerminal(t, "DATABASE_URL="+pgtest.URL(t), "TEPPI_API_LISTEN="+listen, "TEPPI_API_OPERATOR_LISTEN=127.0.0.1:0",
		"TEPPI_API_CHECK_CACHE=0s", "TEPPI_WALLET_SEED="+strings.Repeat("4", 64), "TEPPI_CARD_KEY="+strings.Repeat("5", 64),
		"TEPPI_CHECK_KEY="+strings.Repeat("6", 64))
	s.write("teppi.toml", "")
	s.run("teppi catalog add " + seller.URL + "/tides")
	daemon := s.start("teppi serve")
	var answer scorecard.Answer
	daemon.until("the unpaid request is published", func() bool {
		answer = decoded[scorecard.Answer](t, s.run("curl -s http://"+listen+"/v1/check?url="+seller.URL+"/tides"))
		return answer.Tier != nil
	})
	s.run("teppi verify --state-dir seen --origin http://" + listen + " " + *answer.CapabilityID)
	daemon.stop()
	for _, rail := range answer.Rails {
		published += rail.Network
	}
	s.write("teppi.toml", "[rpc]\nbase_sepolia = ['"+world.Chain.URL()+"']\n")
	return s, published
}

func TestOnlyARealPriceKeepsAFreeTrialFromATestNetwork(t *testing.T) {
	t.Parallel()
	world := liveSandbox(t)
	onTest, onReal := recordtest.Offer{Network: "base-sepolia"}, recordtest.Offer{Network: "base"}

	s, published := freeTrial(t, world, onTest)
	if published != "" {
		t.Errorf("with no [rpc], an offer on %s was published", published)
	}
	s.start("teppi serve").stop()

	s, published = freeTrial(t, world, onTest, onReal)
	if published != "eip155:8453" {
		t.Errorf("with no [rpc], the offers on %s were published", published)
	}
	// Advice loses its price when the seller has long been down, and the probe results keep it.
	s.run(`teppi database exec psql -c "UPDATE advice SET amount = NULL"`)
	for _, command := range []string{"doctor", "wallets fund", "reconcile", "serve"} {
		says(t, s.run("! timeout 30 teppi "+command+" 2>&1"), "this database is for real networks")
	}
}
