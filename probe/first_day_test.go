package probe_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
)

// refuser quotes as a quoter does, and refuses every paid request without charging for it.
type refuser struct {
	quoter
	// paidFor is the last paid request.
	paidFor atomic.Pointer[string]
}

func (s *refuser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Payment-Signature") == "" {
		s.quoter.ServeHTTP(w, r)
		return
	}
	s.paidFor.Store(new(r.RequestURI))
	w.WriteHeader(http.StatusBadRequest)
	_, _ = io.WriteString(w, `{"error":"missing parameter"}`)
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func outcomes(r *rig.Rig, c catalog.Capability) string {
	var all []string
	for _, d := range r.Draws(c) {
		all = append(all, cmp.Or(d.Inconclusive, d.Outcome))
	}
	return strings.Join(all, " ")
}

func importText(t *testing.T, r *rig.Rig, text string) {
	l, err := listing.Read(strings.NewReader(text))
	must(t, err)
	l.Source = "file:///listing"
	never := draws.Rates{New: 1e-9, Established: 1e-9}
	_, err = catalog.Import(t.Context(), r.DB, l, catalog.Timing{Now: r.Clock.Now(), Rates: never, Random: draws.Unpredictable()})
	must(t, err)
}

func TestAnImportIsFollowedByHandshakesWithinThePace(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Catalog.Pay = []config.PayRule{{}} }})
	seller := &refuser{}
	origin := serve(t, seller)
	start := r.Clock.Now()
	for range 2 {
		importText(t, r, origin+"/a\n"+origin+"/b\n"+origin+"/c\n")
		r.Run(time.Minute)
	}
	times, err := postgres.Column[time.Time](t.Context(), r.DB, `SELECT at FROM published WHERE trigger = 'import' ORDER BY at`)
	must(t, err)
	pace := r.Config.Probe.Pace.Duration
	if want := []time.Time{start, start.Add(pace), start.Add(2 * pace)}; !slices.EqualFunc(times, want, time.Time.Equal) {
		t.Errorf("the handshakes were at %v, want %v", times, want)
	}
	if paid := seller.paidFor.Load(); paid != nil {
		t.Errorf("%s was paid for", *paid)
	}
}

func TestAValueForAFieldNameIsOurChoice(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Config: func(c *config.Config) {
		c.Catalog.Values = map[string]config.FieldValue{"Query": "tides", "key": "BTC"}
	}})
	tests := []struct {
		name, route, input, paidFor, outcomes string
	}{
		{name: "a query", route: "/search", input: `,"queryParams":{"query":"string","days":2}`, paidFor: "/search?days=2&query=tides"},
		{name: "a path", route: "/rates/:key", paidFor: "/rates/BTC"},
		{name: "the wrong type", route: "/count", input: `,"queryParams":{"query":"integer"}`, outcomes: "needs_input needs_input"},
		{name: "a listing's example", route: "/listed", input: `,"queryParams":{"query":"string"}`, paidFor: "/listed?query=ports"},
	}
	var all []catalog.Capability
	var sellers []*refuser
	for i, tt := range tests {
		sellers = append(sellers, &refuser{quoter: quoter{input: tt.input}})
		all = append(all, r.AddURL("GET", serve(t, sellers[i])+tt.route, catalog.Addition{}))
	}
	importText(t, r, fmt.Sprintf(`{"items":[{"resource":%q,"extensions":{"bazaar":{"info":{"input":{"queryParams":{"query":"ports"}}}}}}]}`,
		all[3].URL))
	r.Probe(all...)
	r.Probe(all...)
	for i, tt := range tests {
		if got := outcomes(r, all[i]); got != cmp.Or(tt.outcomes, "refused_our_input refused_our_input") {
			t.Errorf("%s: the probes ended as %s", tt.name, got)
		}
		if got := *cmp.Or(sellers[i].paidFor.Load(), new("")); got != tt.paidFor {
			t.Errorf("%s: we paid for %q, want %q", tt.name, got, tt.paidFor)
		}
		if _, paid := r.Entries(all[i]); len(paid) > 0 {
			t.Errorf("%s: the seller was judged: %v", tt.name, paid[0].Reasons)
		}
	}

	r.Config.Catalog.Values = nil
	r.Restart()
	r.Probe(all...)
	for i, tt := range tests[:3] {
		if got := outcomes(r, all[i]); !strings.HasSuffix(got, " needs_input") {
			t.Errorf("%s: once the value was taken out, the probes ended as %s", tt.name, got)
		}
	}
}

func TestARouteThatKeepsRefusingAnEmptyRequestNeedsInput(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	afterPaying := r.AddURL("GET", serve(t, &refuser{})+"/late", catalog.Addition{})
	beforeQuoting := r.AddURL("GET", serve(t, &quoter{refuses: "/"})+"/early", catalog.Addition{})
	saysSo := func(c catalog.Capability) bool {
		_, page := r.Get("/capabilities/" + c.ID)
		needs := strings.Contains(string(page), "It needs an input")
		if needs && strings.Contains(string(page), "How far off a grade is") {
			t.Errorf("the page of %s still promises a grade", c.URL)
		}
		return needs
	}
	for probe := 1; probe <= 4; probe++ {
		r.Probe(afterPaying, beforeQuoting)
		if late, early := saysSo(afterPaying), saysSo(beforeQuoting); late != (probe == 4) || early != (probe >= 3) {
			t.Errorf("after %d probes, the pages say that an input is needed: %v and %v", probe, late, early)
		}
	}
	if got := outcomes(r, beforeQuoting); got != "no_terms no_terms needs_input needs_input" {
		t.Errorf("before quoting: %s", got)
	}
	r.Run(14 * 24 * time.Hour)
	r.Probe(afterPaying)
	r.Probe(afterPaying)
	if got := outcomes(r, afterPaying); got != strings.Repeat("refused_our_input ", 3)+"needs_input refused_our_input needs_input" {
		t.Errorf("after paying: %s", got)
	}
}

func TestWhyGivesTheFactsBeforeThereIsAGrade(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	leads := []string{"It has no grade yet: it passed its 1 paid call.", "It has no grade yet: it passed all 2 paid calls."}
	for i, says := range []string{"it passed its 1 paid call, on %s.", "it passed 2 of 2 paid calls, and the last call was on %s."} {
		want := "It has no grade yet: " + fmt.Sprintf(says, r.Clock.Now().UTC().Format("2 January 2006 at 15:04 UTC"))
		r.Probe(c)
		if got := rig.GetJSON[scorecard.Answer](r, "/v1/check?url="+url.QueryEscape(c.URL)).Why; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if _, page := r.Get("/capabilities/" + c.ID); !strings.Contains(string(page), leads[i]) {
			t.Errorf("the page does not say %q", leads[i])
		}
	}
}
