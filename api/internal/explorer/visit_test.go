package explorer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scoring"
)

func TestANewUsersVisit(t *testing.T) {
	s := newSite(t)
	honest, thief := s.Add("https://shop.example/weather", ""), s.Add("http://thief.example:8080/weather", "")
	old, listed := s.Add("https://shop.example/old/weather", ""), s.Add("https://new.example/v1", "")
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET description = 'Hourly weather for any city' WHERE id = $1`, listed.ID)
	mixed := s.Add("https://shop.example/tides", "")
	var theft recordtest.Entries
	for day := range 32 {
		s.Days(1, call{Paid: true, Quote: 2500, Listed: 2500}, honest)
		theft = s.Probe(thief, call{Paid: true, Body: `{"n":"junk"}`})
		if day >= 29 {
			s.Probe(old, call{Paid: true})
		}
	}
	s.Review()
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET status = 'retired' WHERE id = $1`, old.ID)

	t.Run("words find the sellers that are fit to pay, and the others apart", func(t *testing.T) {
		p := s.get(t, "/search?q=weather", 200).shows("$0.0025", "Deliveries for $1", "Untested", "do not pay", "retired")
		if got := p.all(`class="match clip" href="/capabilities/(\w+)`); !slices.Equal(got, []string{honest.ID, listed.ID}) {
			t.Errorf("the best are %v", got)
		}
		if got := p.listed(); !slices.Equal(got, []string{thief.ID, old.ID}) {
			t.Errorf("the others are %v", got)
		}
		s.get(t, "/search?q=weather&max_price=0.0001", 200).shows("Nothing matches", "Clear the filters")
	})

	t.Run("the verdict gives the counts and the cause, once", func(t *testing.T) {
		verdict := s.get(t, pathOf(thief), 200).section("verdict")
		verdict.shows("Do not pay: it failed all 32 paid calls, and kept the money each time.", "The last failure was on")
		if n := strings.Count(verdict.text(), "paid call"); n != 1 {
			t.Errorf("the calls are counted %d times: %s", n, verdict.text())
		}
		s.get(t, pathOf(old), 200).shows("This endpoint is retired", "No longer probed: it passed all 3 paid calls.")
		s.get(t, pathOf(thief)+"?tier=liveness", 200).shows("Do not pay. Nothing was bought")
	})

	t.Run("search takes the hashes that the pages print", func(t *testing.T) {
		transaction := recordtest.Read[judge.Entry](s.Record, theft.Paid).Settlement.Transaction
		card := s.get(t, pathOf(honest), 200).section("reproduce").all(`<code>([0-9a-f]{12})</code>`)[0]
		for query, want := range map[string]string{
			theft.Paid[7:19]: probePath(theft.Paid), strings.ToUpper(transaction): probePath(theft.Paid), card: pathOf(honest) + "?tier=outcome",
			"thief.example:8080/weather?from=https://a.example": pathOf(thief),
		} {
			if got := s.get(t, "/search?q="+url.QueryEscape(query), 303).header.Get("Location"); got != want {
				t.Errorf("%q leads to %s, want %s", query, got, want)
			}
		}
		// A payment whose result is not published yet must not be traced to its probe.
		waiting := s.Probe(honest, call{Paid: true, Quote: 2500, Listed: 2500})
		unpublished := pgtest.Value[string](t, s.DB, `SELECT settlement_tx FROM entries WHERE hash = $1`, waiting.Paid)
		for _, query := range []string{unpublished, waiting.Paid, strings.Repeat("z", 88)} {
			s.get(t, "/search?q="+query, 404).shows("No published probe")
		}
		s.get(t, "/search?q="+waiting.Paid[7:19], 200).shows("Nothing matches")
	})

	t.Run("another spelling of the thief is accused too", func(t *testing.T) {
		const says = "Do not pay: at another spelling of this URL, it kept the money"
		s.get(t, "/search?q=thief.example:8080/weather/", 200).shows(says).lacks("not a bad grade")
		spelling := s.Add("https://thief.example:8080/weather", "")
		verdict := s.get(t, pathOf(spelling), 200).section("verdict").shows(says).lacks("how to recover")
		if got := verdict.all(`href="([^"]+)`); !slices.Equal(got, []string{pathOf(thief)}) {
			t.Errorf("it links to %v", got)
		}
		s.get(t, "/badge/"+spelling.ID+".svg", 200).shows("do not pay")
	})

	t.Run("each rail has its own results", func(t *testing.T) {
		offers := []recordtest.Offer{{Network: "base-sepolia"}, {Network: "solana-devnet"}}
		for range 4 {
			s.Days(1, call{Paid: true, Offers: offers}, mixed)
			s.Days(1, call{Paid: true, Offers: offers, Chosen: 1, Status: 500, NotCharged: true}, mixed)
		}
		s.Review()
		p := s.get(t, pathOf(mixed), 200)
		p.section("verdict").shows("Do not pay on Solana Devnet: it failed 4 of 4 paid calls there.", "Over all networks, it failed 4 of 8")
		p.section("rails").shows("$0.001 4 of 4 passed", "not delivering "+recordtest.SolanaPayee+" $0.001 0 of 4 passed")
		s.get(t, "/sellers/shop.example", 200).section("rails").shows("3 endpoints 40 of 40 passed", "1 with a defect 1 endpoint 0 of 4 passed")
		s.get(t, "/search?q="+recordtest.SolanaPayee, 200).shows("shop.example/tides", "do not pay on Solana")
		s.get(t, "/search?q="+strings.Replace(recordtest.SolanaPayee, "WWM", "WWm", 1), 200).shows("No offer names this payee")
	})

	t.Run("every link of the frame and the guides leads to a page", func(t *testing.T) {
		for _, from := range []string{"/start", "/log", "/docs/answering.md"} {
			for _, link := range slices.Compact(slices.Sorted(slices.Values(s.get(t, from, 200).all(`<a href="(/[^"#]*|[\w-]+\.md)`)))) {
				if strings.HasSuffix(link, ".md") && link[0] != '/' {
					link = "/docs/" + link
				}
				s.get(t, link, 200)
			}
		}
		s.get(t, "/nowhere", 404).shows("There is no page at this address", "For sellers")
		s.get(t, "/docs/nothing.md", 404).shows("no page")
		if got := s.get(t, "/v1/nowhere", 404).header.Get("Content-Type"); !strings.Contains(got, "json") {
			t.Errorf("a wrong route of the API is answered in %s", got)
		}
	})

	t.Run("in a browser", func(t *testing.T) {
		server := httptest.NewServer(s.handler)
		t.Cleanup(server.Close)
		b := browser.Start(t)
		b.Screen(360, "light")
		b.Open(server.URL + "/?sort=dearest")
		b.Shows("#total", "4 endpoints")
		b.Shows("tbody tr", "shop.example/weather", "$0.0025")

		browser.Run(b, chromedp.Click(chromedp.CSS("#band summary")))
		b.Click("#band a[href*='band=F']")
		b.Shows("#total", "1 endpoint")
		b.Shows("#band summary", "Grade F")
		b.Back()
		b.Shows("#total", "4 endpoints")
		b.Shows("#band summary", "Any grade")

		b.Open(server.URL + "/?tier=liveness")
		colours := browser.Run(b, chromedp.Evaluate[[]string](`["tr:not(.outweighed)", "tr:has(a[href*='`+thief.ID+`'])"]
			.map(row => document.querySelector(row + " .band")).map(band => band.innerText + getComputedStyle(band).backgroundColor)`))
		if band := s.Card(thief, scoring.Liveness).Band; colours[0] == colours[1] || !strings.HasPrefix(colours[1], string(band)) {
			t.Errorf("the honest seller's grade and the thief's are %v", colours)
		}

		b.Open(server.URL + "/search?q=" + server.Listener.Addr().String() + "/tides")
		b.Click("#ask button")
		b.Shows("#ask .notice", "will send it an unpaid request")
		for i, path := range []string{
			"/", "/?tier=liveness", "/search?q=weather", "/start", "/log", "/docs/api.md", "/nowhere", pathOf(mixed), "/sellers/shop.example",
		} {
			b.Open(server.URL + path)
			b.Fits()
			b.Photograph(fmt.Sprint("explorer-", i))
		}
	})

	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/search?q=https://shop.example/weather", nil))
	if w.Code != http.StatusSeeOther {
		t.Errorf("asking about a URL that is known got %d", w.Code)
	}
}
