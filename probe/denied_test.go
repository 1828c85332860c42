package probe_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func denying(t *testing.T, patterns ...string) *rig.Rig {
	t.Parallel()
	return rig.New(t, rig.Options{Config: func(c *config.Config) {
		c.Catalog.Deny = append(c.Catalog.Deny, patterns...)
		c.Probe.DrawsPerDayNew, c.Probe.DrawsPerDay = 1e-9, 1e-9
	}})
}

func TestADeniedRouteIsSentNothingUnlessItWasAddedByHand(t *testing.T) {
	r := denying(t, "/send", "POST */guess")
	var mu sync.Mutex
	var got []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, req.Method+" "+req.URL.Path)
		if strings.HasPrefix(req.URL.Path, "/moved") {
			w.Header().Set("X-Path", req.URL.Path)
			http.Redirect(w, req, "/send", http.StatusTemporaryRedirect)
			return
		}
		w.WriteHeader(http.StatusMethodNotAllowed)
	}))
	defer server.Close()
	l, err := listing.Read(strings.NewReader(strings.ReplaceAll("url,method\n@/listed,DELETE\n@/guess,\n@/moved/too,GET\n", "@", server.URL)))
	must(t, err)
	l.Source = "file:///listing"
	timing := catalog.Timing{Now: r.Clock.Now(), Rates: draws.Rates{New: 1e-9, Established: 1e-9}, Random: rand.New(rand.NewPCG(1, 1))}
	_, err = catalog.Import(t.Context(), r.DB, l, timing)
	must(t, err)
	listed, err := catalog.Find(t.Context(), r.DB, "DELETE", server.URL+"/listed")
	must(t, err)
	guess, err := catalog.Find(t.Context(), r.DB, "GET", server.URL+"/guess")
	must(t, err)
	moved := r.AddURL("GET", server.URL+"/moved", catalog.Addition{})
	movedDelete := r.AddURL("DELETE", server.URL+"/moved", catalog.Addition{})
	own := r.AddURL("DELETE", server.URL+"/own", catalog.Addition{})
	r.Get("/v1/check?url=" + server.URL + "/send/asked")
	r.Get("/v1/check?url=" + server.URL + "/asked/guess")
	r.Probe(listed, guess, moved, movedDelete, own)

	mu.Lock()
	defer mu.Unlock()
	slices.Sort(got)
	// What was imported has two probes: the one that follows an import, and the scheduled one.
	want := []string{"DELETE /moved", "DELETE /own", "GET /asked/guess", "GET /guess", "GET /guess", "GET /moved", "GET /moved/too"}
	if !slices.Equal(got, want) {
		t.Errorf("the seller was sent %q, want %q", got, want)
	}
	if lost := pgtest.Value[int](t, r.DB, `
		SELECT count(*) FROM probes, json_array_elements(observation -> 'handshake') x
		WHERE x ->> 'response_hash' <> '' AND is_unstored(x ->> 'response_hash')`); lost > 0 {
		t.Errorf("%d responses are cited, and were not stored", lost)
	}
	wantResults(t, r, listed, result{outcome: "denied"}, result{outcome: "denied"})
	for _, c := range []catalog.Capability{moved, movedDelete} {
		wantResults(t, r, c, result{outcome: "denied"})
	}
}

func TestARedirectToADeniedRouteLeavesTheGradeAlone(t *testing.T) {
	r := denying(t, "/send")
	c := r.Add(sellers.Seller{Name: "seller"}, catalog.Addition{})
	r.Probe(c)
	r.Market.Add(sellers.Seller{Name: "seller", Behaviour: sellers.Behaviour{
		Unpaid: func(c *sellers.Call) { c.Point(http.StatusFound, "/send") },
	}})
	r.Probe(c)
	free, paid := r.Entries(c)
	if last := r.Draws(c)[1]; len(free) != 1 || len(paid) != 1 || last.Outcome != "denied" {
		t.Errorf("%d unpaid and %d paid results, and then %+v", len(free), len(paid), last)
	}
}

func TestADeniedJobIsNotPolledAndTheCallIsUnseen(t *testing.T) {
	r := denying(t, "/jobs/")
	c := r.Add(byJob(r, "renders", func(c *sellers.Call, _ time.Duration) { c.Deliver() }), catalog.Addition{})
	r.Probe(c)
	if slices.ContainsFunc(r.Market.Record(c.Name).Requests, func(q sellers.Request) bool { return q.Target == "/jobs/1" }) {
		t.Error("the job was polled")
	}
	if e := onlyPaidEntry(t, r, c); !e.Unseen || e.Reasons[0] != judge.NotFollowed {
		t.Errorf("it is judged %v", e.Reasons)
	}
	checkBooks(t, r)
}
