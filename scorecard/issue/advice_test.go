package issue_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

func TestAdvice(t *testing.T) {
	var (
		down     = call{Down: true}
		noTerms  = call{Handshake: "HTTP/1.1 402 X\r\n\r\npay me"}
		free     = call{Handshake: "HTTP/1.1 200 OK\r\n\r\nhello"}
		refusal  = call{Paid: true, Status: 500, NotCharged: true}
		ourFault = call{Paid: true, Query: "q=1", Status: 400}
		times    = func(n int, calls ...call) []call { return slices.Repeat(calls, n) }
		sloppy   = call{Handshake: "HTTP/1.1 402 X\r\n\r\n" +
			`{"x402Version":1,"accepts":[{"scheme":"exact","network":"base-sepolia","maxAmountRequired":"1000",
			"payTo":"` + recordtest.Payee + `","asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","extra":{"name":"USDC","version":"2"}}]}`}
		exampleTerms = `{"x402Version":2,"resource":{"url":"u"},"accepts":[{"scheme":"exact","network":"eip155:84532",
			"amount":"1000","maxTimeoutSeconds":60,"payTo":"` + recordtest.Payee + `",
			"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","extra":{"name":"USDC","version":"2"}}],
			"extensions":{"bazaar":{"info":{"output":{"type":"json","example":{"n":7}}}}}}`
		withExample = "HTTP/1.1 402 X\r\nPayment-Required: " + encoded(exampleTerms) + "\r\n\r\n"
		unseen      = call{Paid: true, Status: 202}
		outage      = call{Paid: true, Status: 502, NotCharged: true, Body: `{"error":"Facilitator verify timed out"}`}
		listing     = func(body string) call {
			terms := encoded(strings.Replace(exampleTerms, `{"n":7}`, `{"results":[1]}`, 1))
			return call{Paid: true, Handshake: "HTTP/1.1 402 X\r\nPayment-Required: " + terms + "\r\n\r\n", Body: body}
		}
	)
	tests := []struct {
		name              string
		calls             []call
		catalogPrice      int
		defects, warnings string
	}{
		{name: "good", calls: times(3, good)},
		{name: "down once", calls: []call{{}, down}, warnings: "unreachable"},
		{name: "down twice", calls: []call{{}, down, down}, defects: "unreachable"},
		{name: "back up", calls: []call{down, down, {}}},
		{name: "unpayable twice", calls: times(2, noTerms), defects: "no_terms"},
		{name: "a fault that blocks nothing", calls: times(2, sloppy), warnings: "missing_field"},
		{name: "free of charge", calls: []call{{}, free, free}},
		{name: "two failures", calls: []call{good, refusal, refusal}},
		{name: "three failures", calls: times(3, refusal), defects: "not_delivering", warnings: "paid_calls_failed"},
		{name: "three failures, then a delivery", calls: append(times(3, refusal), good), defects: "not_delivering"},
		{name: "three failures, then 14 deliveries", calls: append(times(3, refusal), times(14, good)...)},
		{name: "one theft", calls: []call{theft, good, good}, warnings: "charged_for_failure"},
		{name: "a theft at the only call", calls: []call{theft}, warnings: "charged_for_failure"},
		{name: "three thefts", calls: append(times(20, good), times(3, theft)...), defects: "not_delivering kept_money",
			warnings: "charged_for_failure"},
		{name: "a theft in ten", calls: times(3, append([]call{theft}, times(9, good)...)...), warnings: "charged_for_failure"},
		{name: "a theft in three", calls: times(10, theft, good, good), defects: "not_delivering kept_money", warnings: "charged_for_failure"},
		{name: "a theft 31 calls ago", calls: append([]call{theft}, times(30, good)...)},
		{name: "charged for our own bad input", calls: times(3, ourFault), warnings: "charged_for_failure"},
		{name: "new payee", calls: []call{{}, {PayTo: "0x00000000000000000000000000000000000000bb"}}, warnings: "payee_changed"},
		{name: "price rose", calls: []call{{}, {Quote: 2000}}, warnings: "price_rose"},
		{name: "price unlike the catalog's", calls: []call{{}}, catalogPrice: 5000, warnings: "price_unlike_catalog"},
		{name: "one answer to two inputs", calls: []call{{Paid: true, Query: "q=1", Body: `{"n":1}`},
			{Paid: true, Query: "q=2", Body: `{"n":1}`}}, warnings: "unchanging_answer"},
		{name: "one answer to one input", calls: times(2, call{Paid: true, Query: "q=1", Body: `{"n":1}`})},
		{name: "its example for our input", calls: []call{{Paid: true, Query: "q=1", Handshake: withExample, Body: `{"n":7}`}},
			warnings: "example_returned"},
		{name: "a stranger's transaction", warnings: "wrong_transaction",
			calls: []call{{Paid: true, Header: "X-Payment-Response: " + encoded(`{"transaction":"0x`+strings.Repeat("ab", 32)+`"}`)}}},
		{name: "past our limit", calls: []call{good, {Paid: true, Header: "Content-Encoding: br,br,br,br"}},
			warnings: "outcome_unseen past_our_limit"},
		{name: "only unseen calls", calls: times(31, unseen), warnings: "outcome_unseen"},
		{name: "thefts, then unseen calls", calls: append(times(3, theft), times(31, unseen)...),
			defects: "not_delivering kept_money", warnings: "charged_for_failure outcome_unseen"},
		{name: "thefts, then refusals of our input", calls: append(times(3, theft), times(31, ourFault)...),
			defects: "not_delivering kept_money", warnings: "charged_for_failure"},
		{name: "always empty", calls: times(3, listing(`{"results":[]}`)), warnings: "always_empty"},
		{name: "empty now and then", calls: times(2, listing(`{"results":[2]}`), listing(`{"results":[]}`))},
		{name: "its facilitator is down", calls: append([]call{good}, times(3, outage)...), warnings: "facilitator_down"},
		{name: "its facilitator is back", calls: []call{outage, good}},
	}
	r := recordtest.New(t)
	ids := make([]string, len(tests))
	for n, tt := range tests {
		c := r.Add(fmt.Sprintf("https://%d.example/x", n), "")
		ids[n] = c.ID
		pgtest.Exec(t, r.DB, `UPDATE capabilities SET price = nullif($2, 0) WHERE id = $1`, c.ID, tt.catalogPrice)
		for _, one := range tt.calls {
			r.Clock.Advance(time.Hour)
			r.Probe(c, one)
		}
	}
	r.Review()
	for n, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			for column, want := range map[string]string{"defects": tt.defects, "warnings": tt.warnings} {
				var codes []string
				for _, f := range pgtest.Value[[]scorecard.Finding](t, r.DB, `SELECT `+column+` FROM advice WHERE capability_id = $1`, ids[n]) {
					if codes = append(codes, f.Defect); !strings.HasSuffix(f.Says, ".") {
						t.Errorf("%s says %q", f.Defect, f.Says)
					}
				}
				if got := strings.Join(codes, " "); got != want {
					t.Errorf("%s: %q, want %q", column, got, want)
				}
			}
		})
	}
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestTheLastOfferStandsWhileASellerIsDown(t *testing.T) {
	r := recordtest.New(t)
	c := r.Add("https://a.example/x", "")
	r.Days(1, call{}, c)
	r.Review()
	r.Days(6, call{Down: true}, c)
	r.Review()
	if got := pgtest.Value[string](t, r.DB, `SELECT pay_to || ' ' || amount FROM advice`); got != recordtest.Payee+" 1000" {
		t.Errorf("the offer is %s", got)
	}
}
