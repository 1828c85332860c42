package api_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestBuyerAndWholeDaemon(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	teppi, err := client.New(r.Daemon.Origin, client.Options{Now: r.Clock.Now, RefuseUnreachable: true})
	if err != nil {
		t.Fatal(err)
	}
	guarded := &http.Client{Transport: teppi.Transport(&http.Transport{DialContext: r.Dial.DialContext})}
	refusal := func(url string) client.Reason {
		response, err := guarded.Get(url)
		if refusal, ok := errors.AsType[*client.Refusal](err); ok {
			return refusal.Reason
		} else if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		equal(t, url, response.StatusCode, http.StatusPaymentRequired)
		return ""
	}

	v1, v2 := r.Add(r.Seller("thin"), catalog.Addition{}), r.Add(r.Seller("honest"), catalog.Addition{})
	thief := r.Add(r.Seller("charges-then-500"), catalog.Addition{})
	mover := r.Add(r.Seller("changes-payee"), catalog.Addition{Pay: new(false)})
	stranger := r.Market.Add(r.Seller("honest").Named("stranger"))
	equal(t, "an unknown seller", refusal(stranger), "")
	for range 3 {
		r.Probe(v1, v2, thief, mover)
	}
	equal(t, "an honest v1 seller", refusal(v1.URL), "")
	equal(t, "an honest v2 seller", refusal(v2.URL), "")
	equal(t, "a thief", refusal(thief.URL), client.Defect)
	equal(t, "a seller that changes its payee", refusal(mover.URL), client.OtherPayee)

	r.Run(48 * time.Hour)
	answer, err := teppi.Check(t.Context(), scorecard.Question{URL: stranger})
	if err != nil || answer.Tier == nil {
		t.Fatalf("a seller that declares itself for discovery has no card: %v %s", err, answer.Why)
	}
	equal(t, "its tier", *answer.Tier, scoring.Liveness)
	equal(t, "payments to it", r.Market.Record("stranger").Paid, 0)
}
