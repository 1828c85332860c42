package probe_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scoring"
)

var (
	passed             = result{reason: "passed", values: allGood, timed: true, charged: "10000"}
	passedFree         = result{reason: "passed", values: allGood, timed: true}
	passedWithNoSchema = result{
		reason: "passed", values: values{liveness: "1", schema: "1", correctness: "null", honesty: "1"},
		noSchema: true, timed: true, charged: "10000",
	}
)

func warned(warning string) result {
	r := passed
	r.warning = warning
	return r
}

func twice(r result) []result { return []result{r, r} }

// Each seller is probed twice.
func TestEverySellerIsJudgedByTheTable(t *testing.T) {
	want := map[string][]result{
		"charges-then-500":   twice(result{reason: "server_error", values: sellerDown, charged: "10000"}),
		"charges-then-402":   twice(result{reason: "refused_request", values: failedCall, charged: "10000"}),
		"charges-then-drops": twice(result{reason: "no_whole_answer", values: sellerDown, charged: "10000"}),
		"charges-then-202":   twice(result{reason: "job_unfinished", values: noValues, charged: "10000"}),
		"error-in-200":       twice(result{reason: "breaks_schema", values: failedCall, timed: true, charged: "10000"}),
		"settles-late":       twice(passed),
		"no-hash":            twice(passed),
		"no-hash-free":       twice(passedFree),
		"strangers-tx":       twice(warned("wrong_transaction")),
		"strangers-tx-free":  twice(passedFree),
		"old-tx":             {passed, warned("wrong_transaction")},
		"old-tx-free":        {passed, passedFree},
		"batches":            twice(passed),

		"redirects-away":      twice(result{reason: "sign_in_required", values: noValues, charged: "10000"}),
		"redirects-away-free": twice(result{outcome: "paid", inconclusive: "sign_in_required"}),
		"refuses-input":       twice(result{reason: "refused_our_input", values: keptOurMoney, charged: "10000"}),
		"refuses-input-free":  twice(result{outcome: "paid", inconclusive: "refused_our_input"}),
		"drops-schema":        {{reason: "breaks_schema", values: failedCall, timed: true, charged: "10000"}, passed},
		"changes-payee":       twice(passed),
		"raises-price":        twice(result{reason: "quote_above_listed", values: noValues}),
		"quotes-1000-dollars": twice(result{outcome: "over_per_call_cap"}),
		"blocks-handshake":    twice(result{outcome: "no_terms"}),
		"blocks-after-first":  twice(result{outcome: "no_rail", inconclusive: "unexpected_status"}),
		"blocks-payment":      twice(result{outcome: "paid", inconclusive: "refused_us"}),

		"gzip":                twice(passed),
		"brotli":              twice(passed),
		"binary":              twice(passedWithNoSchema),
		"event-stream":        twice(passedWithNoSchema),
		"polls":               twice(passed),
		"redirects-home":      twice(passed),
		"needs-input":         twice(result{outcome: "needs_input"}),
		"template":            twice(passed),
		"rate-limits":         twice(result{outcome: "no_terms"}),
		"rate-limits-payment": twice(result{outcome: "paid", inconclusive: "refused_us"}),
		"echoes-example":      twice(passed),
	}
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Wallets.Size = 60 }})
	var all []catalog.Capability
	for _, s := range slices.Concat(sellers.Misbehaving(), sellers.Oddities()) {
		// TestTrickledBodyEndsAtTheDeadline has a rig with less patience.
		if s.Name != "trickles" {
			all = append(all, r.Add(s, catalog.Addition{Price: new(money.Units(sellers.DefaultPrice))}))
		}
	}
	r.Probe(all...)
	r.Probe(all...)
	r.Run(24 * time.Hour)
	r.Run(time.Hour)

	for _, c := range all {
		wantResults(t, r, c, want[c.Name]...)
		paid := 0
		for _, d := range r.Draws(c) {
			if d.Outcome == "paid" {
				paid++
			}
		}
		if got := r.Market.Record(c.Name).Paid; got != paid {
			t.Errorf("%s got %d payments in %d paid probes", c.Name, got, paid)
		}
	}
	if got := r.Market.Record(sellers.Bystander); got.Unpaid != 4 || got.Paid > 0 {
		t.Errorf("redirects to another origin brought it %d requests and %d payments", got.Unpaid, got.Paid)
	}
	checkBooks(t, r)
}

func TestTrickledBodyEndsAtTheDeadline(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Patience: 4 * time.Second})
	c := r.Add(r.Seller("trickles"), catalog.Addition{})
	r.Probe(c)
	wantResults(t, r, c, result{reason: "no_whole_answer", values: sellerDown, charged: "10000"})
	checkBooks(t, r)
}

func TestErrorInA200FailsWithoutASchemaToo(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	s := r.Seller("error-in-200")
	s.NoSchema = true
	c := r.Add(s, catalog.Addition{})
	r.Probe(c)
	wantResults(t, r, c, result{
		reason: "error_envelope", values: values{liveness: "1", schema: "1", correctness: "null", honesty: "0"},
		noSchema: true, timed: true, charged: "10000",
	})
}

func TestARaisedPriceIsPaidOnceItIsOnRecord(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	s := sellers.Seller{Name: "dearer"}
	c := r.Add(s, catalog.Addition{})
	r.Probe(c)
	s.Price = 15000
	r.Market.Add(s)
	r.Probe(c)
	r.Probe(c)
	wantResults(t, r, c, passed,
		result{reason: "quote_above_listed", values: noValues},
		result{reason: "passed", values: allGood, timed: true, charged: "15000"})
	if _, paid := r.Entries(c); *paid[1].PriceStability != 0.5 || *paid[2].PriceStability != 1 {
		t.Errorf("price stability %v then %v, want 0.5 then 1", *paid[1].PriceStability, *paid[2].PriceStability)
	}
}

func TestASmallRiseIsPaidAndThreeUnpaidOnesAreReported(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	s := sellers.Seller{Name: "creeping"}
	c := r.Add(s, catalog.Addition{})
	for _, step := range []struct {
		price        int64
		paid, warned bool
	}{{10000, true, false}, {11000, true, false}, {12101, false, false}, {14000, false, false}, {16000, false, true}, {16001, true, false}} {
		s.Price = step.price
		r.Market.Add(s)
		before := r.Market.Record(s.Name).Paid
		r.Probe(c)
		paid, warned := r.Market.Record(s.Name).Paid > before, slices.Contains(codesOf(checkAnswer(r, c).Warnings), "price_keeps_rising")
		if paid != step.paid || warned != step.warned {
			t.Errorf("at %d: paid %t, warned %t", step.price, paid, warned)
		}
	}
}

func TestFailedCallsComeBeforeAGradeForFreeHandshakes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	fails := sellers.Behaviour{Paid: func(c *sellers.Call) { c.Fail(500, "oops") }}
	c := r.Add(sellers.Seller{Name: "broken", Behaviour: fails}, catalog.Addition{})
	r.Probe(c)
	r.Probe(c)
	const why = "It failed 2 paid calls out of the last 2, and charged for none."
	if a := checkAnswer(r, c); a.Why != why || *a.Tier != scoring.Liveness {
		t.Errorf("the check says %q of a card in %s", a.Why, *a.Tier)
	}
	for path, says := range map[string]string{
		"/v1/capabilities": why, "/search?q=broken": "paid calls failed",
		"/capabilities/" + c.ID: "answered the paid request with a server error",
	} {
		if _, page := r.Get(path); !strings.Contains(string(page), says) {
			t.Errorf("%s does not say %q", path, says)
		}
	}
}

func TestADroppedSchemaBindsForFourteenDays(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	s := sellers.Seller{Name: "forgetful"}
	c := r.Add(s, catalog.Addition{})
	r.Probe(c)
	s.NoSchema = true
	r.Market.Add(s)
	r.Run(13 * 24 * time.Hour)
	r.Probe(c)
	r.Run(24 * time.Hour)
	r.Probe(c)
	wantResults(t, r, c, passed, passed, passedWithNoSchema)
}

func TestOperatorsInputsComeFirst(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	inputs := func(text string) catalog.Addition {
		parsed, err := catalog.ReadInputs(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return catalog.Addition{Inputs: parsed}
	}
	cities := inputs(`[{"query": {"city": "Oslo"}}, {"query": {"city": "Lima"}}]`)
	right := r.Add(sellers.Seller{Name: "right"}, inputs(`[{"query": {"city": "Oslo"}, "expect": [{"pointer": "/city", "equals": "Oslo"}]}]`))
	wrong := r.Add(sellers.Seller{Name: "wrong"}, inputs(`[{"query": {"city": "Oslo"}, "expect": [{"pointer": "/city", "equals": "Lima"}]}]`))
	given := r.Add(r.Seller("needs-input"), inputs(`[{"body": {"text": "one two"}, "expect": [{"pointer": "/words", "equals": 2}]}]`))
	canned := r.Add(r.Seller("echoes-example"), cities)
	r.Probe(right, wrong, given, canned)
	wantResults(t, r, right, passed)
	wantResults(t, r, wrong, result{reason: "fails_assertion", values: wrongOutput, timed: true, charged: "10000"})
	wantResults(t, r, given, passed)
	wantResults(t, r, canned, warned("example_returned"))
	if _, paid := r.Entries(right); paid[0].InputSource != "operator" {
		t.Errorf("input_source is %q", paid[0].InputSource)
	}

	// The inputs are picked at random, so the second comes within 30 draws but for one time in 5e8.
	sent := func(city string) bool {
		return slices.ContainsFunc(r.Market.Record(canned.Name).Requests,
			func(q sellers.Request) bool { return strings.HasSuffix(q.Target, city) })
	}
	for n := 0; n < 30 && (!sent("Oslo") || !sent("Lima")); n++ {
		r.Probe(canned)
	}
	if _, answer := r.Get("/v1/check?url=" + canned.URL); !strings.Contains(string(answer), "unchanging_answer") {
		t.Errorf("two inputs got one answer, and the check says %s", answer)
	}
}

func TestAGuessedGetGivesWayToPost(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	guessed := r.AddURL("GET", r.Market.Add(sellers.Seller{Name: "posts", Product: sellers.WordCount}), catalog.Addition{MethodAssumed: true})
	r.Probe(guessed)
	wantResults(t, r, guessed, result{outcome: "wrong_method"})
	post, err := catalog.Find(t.Context(), r.DB, "POST", guessed.URL)
	if err != nil {
		t.Fatal(err)
	}
	wantResults(t, r, post, passed)
}

func TestRefusingItsOwnExampleIsTheSellersFault(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(sellers.Seller{Name: "fussy", Behaviour: sellers.Behaviour{Unpaid: func(c *sellers.Call) {
		if c.Input["city"] != "" {
			c.Fail(400, "unknown city")
		}
	}}}, catalog.Addition{})
	r.Probe(c)
	wantResults(t, r, c, result{
		reason: "input_rejected", values: values{liveness: "1", schema: "0", correctness: "null", honesty: "null"},
	})
}
