package api_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

// declared is the extension by which a 402 offers its endpoint for discovery.
const declared = `"bazaar":{"info":{"input":{"type":"http"}}}`

// demand answers 402 in x402 v2.
func demand(w http.ResponseWriter, payTo, amount, extensions string) {
	terms := fmt.Sprintf(`{"x402Version":2,"resource":{"url":"https://honest.example/a"},"extensions":{%s},
		"accepts":[{"scheme":"exact","network":"eip155:84532",
		"amount":%q,"payTo":%q,"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","maxTimeoutSeconds":60,
		"extra":{"name":"USDC","version":"2"}}]}`, extensions, amount, payTo)
	w.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString([]byte(terms)))
	w.WriteHeader(http.StatusPaymentRequired)
}

// inbox holds what a stranger's server was sent.
type inbox struct {
	mu  sync.Mutex
	got []string
}

func (i *inbox) add(item string) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.got = append(i.got, item)
	return len(i.got)
}

func (i *inbox) all() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.got)
}

func TestUnknownURLs(t *testing.T) {
	s := newSite(t, cached)
	var seen inbox
	origin := s.host(func(w http.ResponseWriter, r *http.Request) {
		seen.add(r.Method + " " + r.RequestURI)
		switch {
		case r.URL.Path == "/page":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case r.URL.Path == "/post" && r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case strings.HasPrefix(r.URL.Path, "/users/"):
			demand(w, recordtest.Payee, "1000", `"bazaar":{"routeTemplate":"/users/:id"}`)
		default:
			demand(w, recordtest.Payee, "1000", declared)
		}
	})
	for _, url := range []string{
		origin + "/get?key=hunter2", origin + "/post#hunter2", origin + "/page", origin + "/users/7", "https://private.example/a",
	} {
		equal(t, url+" is queued", s.check(url).Queued, true)
	}
	s.check(origin + "/page?again")
	equal(t, "a DELETE is queued", s.ask(scorecard.Question{URL: origin + "/all", Method: "DELETE"}).Queued, false)
	s.must(s.Run())

	equal(t, "requests", strings.Join(slices.Sorted(slices.Values(seen.all())), ", "),
		"GET /get, GET /page, GET /post, GET /users/7, POST /post")
	equal(t, "jobs with the secret", pgtest.Value[int](t, s.DB, `SELECT count(*) FROM river_job WHERE args::text LIKE '%hunter2%'`), 0)
	equal(t, "the catalog",
		pgtest.Value[string](t, s.DB, `SELECT string_agg(concat_ws(' ', method, path, pay), ', ' ORDER BY path) FROM capabilities`),
		"GET /get f, POST /post f, GET /users/:id f")
	known := s.check(origin + "/get")
	equal(t, "afterwards", fmt.Sprint(known.Matched, known.Queued), "exactfalse")

	find := func(path string) catalog.Capability {
		c, err := catalog.Find(t.Context(), s.DB, "", origin+path)
		s.must(err)
		return c
	}
	s.Clock.Advance(31 * recordtest.Day)
	s.Probe(find("/get"), recordtest.Call{})
	s.Probe(find("/post"), recordtest.Call{Down: true})
	s.must(s.Run(lookups.Sweep{}))
	equal(t, "one that answers", find("/get").Status, "active")
	equal(t, "one that is silent", find("/post").Status, "delisted")
	equal(t, "one never tried", find("/users/:id").Status, "active")
}

func TestOneSellerCannotFillTheCatalog(t *testing.T) {
	s := newSite(t)
	origin := s.host(func(w http.ResponseWriter, _ *http.Request) { demand(w, recordtest.Payee, "1000", declared) })
	for i := range 103 {
		s.Clock.Advance(time.Minute)
		s.get(checkPath(scorecard.Question{URL: fmt.Sprint(origin, "/", i)})).is(http.StatusOK)
	}
	s.must(s.Run())
	equal(t, "capabilities", pgtest.Value[int](t, s.DB, `SELECT count(*) FROM capabilities`), 100)
}

// queued asks about n new URLs, and counts those that are queued.
func (s *site) queued(n int, name string, forwardedFor func(i int) string) (queued int) {
	for i := range n {
		r := s.get(checkPath(scorecard.Question{URL: fmt.Sprintf("https://%s.example/%d", name, i)}), "X-Forwarded-For: "+forwardedFor(i),
			"X-Real-Ip: "+forwardedFor(i))
		if read[scorecard.Answer](r).Queued {
			queued++
		}
	}
	return queued
}

func anyone(i int) string { return fmt.Sprint("203.0.113.", i) }

func TestForwardingHeadersOfAStranger(t *testing.T) {
	s := newSite(t)
	equal(t, "queued for one caller under many names", s.queued(25, "a", anyone), 20)
	s.Clock.Advance(2 * time.Minute)
	equal(t, "queued two minutes later", s.queued(5, "b", anyone), 2)
}

func TestForwardingHeadersOfAProxy(t *testing.T) {
	s := newSite(t, func(s *site) {
		s.options.Settings.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	equal(t, "queued for a caller who adds hops", s.queued(22, "a", func(i int) string { return anyone(i) + ", 198.51.100.1" }), 20)
	equal(t, "queued for one /64", s.queued(22, "b", func(i int) string { return fmt.Sprint("2001:db8::", i) }), 20)
	equal(t, "queued for all the others", s.queued(62, "c", anyone), 60)
}
