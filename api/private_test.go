package api_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

const secretPath = "/diligence/acme-takeover"

// publicView is what every route of /openapi.json and every page says of a URL, its id, its seller and its payee.
func (s *site) publicView(address capability.Address) map[string]string {
	id := address.ID()
	paths := []string{"/", "/sellers/" + address.Seller(), "/capabilities/" + id, "/badge/" + id + ".svg", "/?tier=LIVENESS_VERIFIED"}
	for _, q := range []string{address.URL, address.Origin(), address.Seller(), "acme", otherPayee} {
		paths = append(paths, "/search?q="+url.QueryEscape(q))
	}
	for path, item := range read[struct{ Paths map[string]object }](s.get("/openapi.json")).Paths {
		if item["get"] != nil {
			path = strings.ReplaceAll(path, "{id}", id)
			paths = append(paths, regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, otherPayee))
		}
	}
	view := map[string]string{}
	for _, path := range paths {
		r := s.get(path)
		view[path] = fmt.Sprint(r.status, string(r.body))
	}
	view["a watcher"] = string(s.do(http.MethodPost, "/v1/watchers", `{"url":"https://private.example","capability_ids":["`+id+`"]}`).body)
	for _, near := range []string{address.Origin() + "/diligence/other", address.Origin() + "/diligence/:name"} {
		a := s.ask(scorecard.Question{URL: near, Method: "PUT", PayTo: otherPayee})
		view[near] = fmt.Sprint(a.Matched, a.Payee)
	}
	return view
}

// tablesNaming lists the tables that hold any of these words, apart from the job queue.
func (s *site) tablesNaming(words string) string {
	tables, err := postgres.Column[string](s.t.Context(), s.DB, `SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()`)
	s.must(err)
	var found []string
	for _, table := range tables {
		if table != "river_job" && pgtest.Value[bool](s.t, s.DB, `SELECT EXISTS (SELECT FROM `+table+` t WHERE t::text ~ $1)`, words) {
			found = append(found, table)
		}
	}
	return strings.Join(found, " ")
}

func TestALookedUpURLStaysPrivate(t *testing.T) {
	s := newSite(t)
	origin := s.host(func(w http.ResponseWriter, _ *http.Request) { demand(w, otherPayee, "1000", "") })
	s.Probe(s.Add("https://public.example/a", ""), good)
	s.Review()
	secret := capability.Address{Method: "GET", URL: origin + secretPath}
	before := s.publicView(secret)
	stored := pgtest.Value[int](t, s.DB, `SELECT count(*) FROM evidence`)

	equal(t, "queued", s.check(secret.URL).Queued, true)
	s.must(s.Run())
	s.Review()
	a := s.check(secret.URL)
	equal(t, "the answer", fmt.Sprintln(a.Matched, a.Band, a.Queued, text(a.Observed.PayTo)),
		fmt.Sprintln("exact UNRATED false", strings.ToLower(otherPayee)))
	equal(t, "a neighbour", s.check(origin+"/diligence/other").Matched, scorecard.MatchNone)
	for path, after := range s.publicView(secret) {
		equal(t, path, after, before[path])
	}
	equal(t, "tables", s.tablesNaming("acme-takeover|"+secret.ID()), "lookups")
	equal(t, "evidence", pgtest.Value[int](t, s.DB, `SELECT count(*) FROM evidence`), stored)

	pass := func(days time.Duration) {
		s.Clock.Advance(days * recordtest.Day)
		s.must(s.Run(lookups.Sweep{}))
	}
	pass(29)
	s.check(secret.URL)
	pass(29)
	equal(t, "tables while it is asked about", s.tablesNaming("acme-takeover"), "lookups")
	pass(1)
	equal(t, "tables after 30 days", s.tablesNaming("acme-takeover"), "")

	s.Add(secret.URL, "")
	equal(t, "listed once it is added", bytes.Contains(s.get("/v1/capabilities").body, []byte(secretPath)), true)
}

func TestWhatA402MakesPublic(t *testing.T) {
	v2 := func(extensions string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { demand(w, otherPayee, "1000", extensions) }
	}
	v1 := func(input string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusPaymentRequired)
			_, _ = io.WriteString(w, `{"x402Version":1,"accepts":[{"scheme":"exact","outputSchema":{"input":{"type":"http"`+input+`}}}]}`)
		}
	}
	s := newSite(t)
	for _, tt := range []struct {
		name   string
		seller http.HandlerFunc
		public string
	}{
		{name: "a template", seller: v2(`"bazaar":{"routeTemplate":"/diligence/:name"}`), public: "/diligence/:name"},
		{name: "a fixed route", seller: v2(declared), public: secretPath},
		{name: "a wildcard", seller: v2(`"bazaar":{"routeTemplate":"/diligence/:var1"}`)},
		{name: "another route's template", seller: v2(`"bazaar":{"routeTemplate":"/users/:id"}`)},
		{name: "a broken template", seller: v2(`"bazaar":{"routeTemplate":"diligence/:name"}`)},
		{name: "a refusal", seller: v2(`"bazaar":{"info":{"input":{"discoverable":false}}}`)},
		{name: "another extension", seller: v2(`"other":{}`)},
		{name: "v1, discoverable by default", seller: v1(`,"discoverable":true`)},
		{name: "v1, not discoverable", seller: v1(`,"discoverable":false`)},
		{name: "v1, silent", seller: v1("")},
	} {
		origin := s.host(tt.seller)
		s.check(origin + secretPath)
		s.must(s.Run())
		equal(t, tt.name, pgtest.Value[string](t, s.DB, `SELECT coalesce(max(path), '') FROM capabilities WHERE origin = $1`, origin), tt.public)
	}
}

func TestAnUnknownURLIsTriedOnceAnHour(t *testing.T) {
	s := newSite(t)
	var requests atomic.Int64
	origin := s.host(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/broken" {
			demand(w, "nobody", "1000", "")
		}
	})
	askAfter := func(d time.Duration) {
		s.Clock.Advance(d)
		// The queue clears finished jobs away, so they can't be what keeps the limit.
		pgtest.Exec(t, s.DB, `DELETE FROM river_job`)
		for _, method := range []string{"", "GET", "POST"} {
			s.ask(scorecard.Question{URL: origin + "/page", Method: method})
		}
		s.check(origin + "/broken")
		s.must(s.Run(lookups.Sweep{}))
	}
	for _, minutes := range []time.Duration{0, 16, 16, 27} {
		askAfter(minutes * time.Minute)
	}
	equal(t, "requests to two URLs in 59 minutes", requests.Load(), 2)
	equal(t, "defects after one reply", len(s.check(origin+"/broken").Defects), 0)
	askAfter(time.Minute)
	equal(t, "requests after an hour", requests.Load(), 4)
	equal(t, "defects after two", len(s.check(origin+"/broken").Defects), 1)
}

func TestWhatTheFirstReleaseLookedUpIsNoLongerListed(t *testing.T) {
	s := newSite(t)
	origin := s.host(func(w http.ResponseWriter, _ *http.Request) { demand(w, otherPayee, "1000", declared) })
	c := s.Add(origin+secretPath, "")
	s.Probe(c, recordtest.Call{})
	s.Review()
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET asked = true, pay = false, undeclared = true, status = 'delisted'`)
	for _, path := range []string{"/v1/capabilities", "/?tier=LIVENESS_VERIFIED", "/search?q=acme", "/sellers/" + c.Seller()} {
		equal(t, path+" names it", bytes.Contains(s.get(path).body, []byte(c.ID)), false)
	}
	s.get("/v1/trust/" + c.ID).is(http.StatusOK)

	s.check(c.URL)
	s.must(s.Run())
	again, err := catalog.Get(t.Context(), s.DB, c.ID)
	s.must(err)
	equal(t, "its status once it is declared", again.Status, catalog.Active)
	equal(t, "listed then", bytes.Contains(s.get("/v1/capabilities").body, []byte(c.ID)), true)
}

func TestAPrivateURLCanBeCheckedWithAnotherPayee(t *testing.T) {
	s := newSite(t)
	origin := s.host(func(w http.ResponseWriter, _ *http.Request) { demand(w, recordtest.Payee, "1000", "") })
	s.check(origin + secretPath)
	s.must(s.Run())
	answer := s.ask(scorecard.Question{URL: origin + secretPath, PayTo: "0x00000000000000000000000000000000000000cc"})
	if answer.Observed.PayTo == nil {
		t.Errorf("its last offer is not given: %+v", answer)
	}
}
