package explorer_test

import (
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const checked = "Paid, and checked against its schema"

type call = recordtest.Call

func TestAGradedRecord(t *testing.T) {
	s := newSite(t)
	honest, thief := s.Add("https://shop.example/honest", "weather"), s.Add("https://thief.example/data", "rates")
	plain := s.Add("https://shop.example/plain", "weather")
	fresh := s.Add("https://shop.example/fresh", "rates")
	unseen := s.Add("https://shop.example/unseen", "")
	const thiefsPayee = "0x00000000000000000000000000000000000000bb"
	for day := range 36 {
		s.Days(1, call{Paid: true}, honest)
		s.Probe(thief, call{Paid: true, Body: `{"n":"junk"}`, PayTo: thiefsPayee})
		if day >= 33 {
			s.Probe(fresh, call{Paid: true})
			s.Probe(plain, call{Paid: true, NoSchema: true})
		}
		if day == 20 || day == 33 {
			s.Review()
		}
	}
	s.Review()
	card := s.Card(honest, scoring.Outcome)

	t.Run("a list holds one tier, best first", func(t *testing.T) {
		for path, want := range map[string][]catalog.Capability{
			"/": {honest, thief, fresh}, "/?tier=delivery": {plain}, "/?tier=OUTCOME_VERIFIED&band=f": {thief}, "/?band=UNRATED": {fresh},
			"/?class=Rates": {thief, fresh}, "/?network=eip155:84532&class=weather": {honest}, "/?network=base": nil, "/?class=none": nil,
			"/search?q=0x" + strings.ToUpper(thiefsPayee[2:]): {thief}, "/search?q=THIEF+rates": {thief}, "/search?q=%25": nil,
			"/sellers/shop.example": {honest, fresh, plain, unseen},
		} {
			var ids []string
			for _, c := range want {
				ids = append(ids, c.ID)
			}
			if got := s.get(t, path, 200).listed(); !slices.Equal(got, ids) {
				t.Errorf("%s lists %v, want %v", path, got, ids)
			}
		}
		home := s.get(t, "/", 200).shows("F "+checked, "UNRATED "+checked, "3 of 30 samples", "kept money")
		if got := home.all(`\?(?:class|network)=([^&]+)`); !slices.Equal(got, []string{"other", "rates", "weather", "eip155%3A84532"}) {
			t.Errorf("the filters offer %v", got)
		}
		s.get(t, "/?tier=liveness", 200).shows("main grade: F")
		seller := s.get(t, "/sellers/shop.example", 200).shows("4 listed", "1 graded")
		want := []string{"Ways to pay", checked, "Paid, and checked for delivery", "No scorecard yet"}
		if got := seller.all(`<h2>(.+?) <`); !slices.Equal(got, want) {
			t.Errorf("the seller's tables are %v", got)
		}
	})

	t.Run("search takes what a person pastes", func(t *testing.T) {
		for query, want := range map[string]string{
			thief.URL: pathOf(thief), " <HTTPS://Thief.example:443/data?key=secret#top> ": pathOf(thief), "GET thief.example/data": pathOf(thief),
			strings.ToUpper(thief.ID): pathOf(thief), "SHOP.example": "/sellers/shop.example", "https://shop.example/": "/sellers/shop.example",
			card.EvidenceHashes[0]: probePath(card.EvidenceHashes[0]), " ": "/",
		} {
			if got := s.get(t, "/search?q="+url.QueryEscape(query), 303).header.Get("Location"); got != want {
				t.Errorf("%q leads to %s, want %s", query, got, want)
			}
		}
		s.get(t, "/search?q=https://shop.example/new", 200).shows("No record of this URL", "teppi check https://shop.example/new", honest.URL)
	})

	t.Run("a capability's page has its card's figures", func(t *testing.T) {
		p := s.get(t, pathOf(honest), 200)
		p.section("verdict").shows(string(card.Band)+" "+checked, "Good to pay: it passed all 36 paid calls.")
		cut := func(v float64) string { return fmt.Sprintf("%.6f", v)[:4] }
		c := card.Components.Correctness
		p.section("components").shows(fmt.Sprintf("promised? %s %s %.1f of 36", cut(c.Lower), cut(c.Point), c.EffectiveSamples))
		p.section("score").shows(cut(*card.Composite) + " where a flawless seller would have " + cut(*card.Ceiling))
		p.section("reproduce").shows("teppi verify "+honest.ID+" --origin "+recordtest.Origin, "teppi check "+honest.URL)
		got := p.section("history").all(`aria-label="([^"]+)"`)[0]
		if !strings.HasPrefix(got, "UNRATED from 22 Jan 2025. "+string(card.Band)+" from 4 Feb") {
			t.Errorf("the history reads %q", got)
		}
		marks := p.section("probes").all(`class="probe passed" href="/probes/(\w+)"`)
		if len(marks) != 36 ||
			slices.ContainsFunc(marks, func(hash string) bool { return !slices.Contains(card.EvidenceHashes, "sha256:"+hash) }) {
			t.Errorf("the strip is not the card's evidence: %v", marks)
		}
		s.get(t, pathOf(honest)+"?tier=liveness", 200).section("reproduce").shows(recordtest.Origin + " --tier LIVENESS_VERIFIED")
		s.get(t, pathOf(plain), 200).section("components").shows("promised? Not measured")
		s.get(t, pathOf(unseen), 200).shows("UNRATED No scorecard yet", "no probe of it is published")
	})

	t.Run("few samples are told apart from failures", func(t *testing.T) {
		parts := func(c catalog.Capability) (all [3]float64) {
			for i, figure := range s.get(t, pathOf(c), 200).section("score").all(`class="num">([\d.]+)`) {
				all[i], _ = strconv.ParseFloat(figure, 64)
			}
			if math.Abs(all[0]+all[1]+all[2]-1) > 1e-9 {
				t.Errorf("the parts %v do not add up", all)
			}
			return all
		}
		if good, bad := parts(honest), parts(thief); good[1] != 0 || good[2] == 0 || bad[1] < 0.4 {
			t.Errorf("proven, lost and out of reach: honest %v, thief %v", good, bad)
		}
		s.get(t, pathOf(thief), 200).section("verdict").shows("F "+checked, "Do not pay")
		s.get(t, pathOf(fresh), 200).section("score").shows("3 of the 30 paid calls", "2 of the 14 days", "probes at 2 a week",
			"about 95 days away")
	})

	t.Run("a badge has the leading band and its tier", func(t *testing.T) {
		for id, want := range map[string]string{
			honest.ID: "Teppi|" + string(card.Band) + "|paid, and checked against its schema",
			thief.ID:  "Teppi|F|paid, and checked against its schema|do not pay",
			plain.ID:  "Teppi|UNRATED|paid, and checked for delivery", unseen.ID: "Teppi|UNRATED|no scorecard yet",
		} {
			badge := s.get(t, "/badge/"+id+".svg?tier=liveness", 200)
			if got := strings.Join(badge.all(`>([^<]+)</text>`), "|"); got != want || badge.header.Get("Content-Type") != "image/svg+xml" {
				t.Errorf("%s, want %s; %v", got, want, badge.header)
			}
		}
	})

	t.Run("a card's method page is served", func(t *testing.T) {
		for _, path := range []string{"/method", strings.TrimPrefix(card.MethodURL, recordtest.Origin)} {
			s.get(t, path, 200).shows("Version " + scorecard.MethodVersion)
		}
	})

	t.Run("a bad address gets a page that says why", func(t *testing.T) {
		for path, says := range map[string]string{
			"/?tier=gold": "outcome, delivery or liveness", "/?band=E": "A, B, C, D, F", "/?network=moon": "not a network",
			"/?after=x":   "first page",
			"/?sort=luck": "cheapest", "/?max_price=free": "sum of dollars",
			"/search?q=" + strings.Repeat("a", 50_000): "bytes long", "/search?q=a%00b": "NUL",
			pathOf(honest) + "?before=x": "newest", "/probes/abc": "64 hex digits",
		} {
			s.get(t, path, 400).shows(says)
		}
		for _, path := range []string{
			"/capabilities/cap_0", "/sellers/nobody.example", "/badge/x.svg", "/method/0", "/probes/" + strings.Repeat("0", 64),
		} {
			s.get(t, path, 404).shows("Not Found", "See the grades")
		}
	})
}

func TestPagingSkipsAndRepeatsNothing(t *testing.T) {
	s := newSite(t)
	var all []catalog.Capability
	for i := range 501 {
		if all = append(all, s.Add(fmt.Sprint("https://big.example/", i), "")); i < 53 {
			s.Probe(all[i], call{})
		}
	}
	// These share one second, so that only their hashes order them.
	for range 104 {
		s.Probe(all[0], call{})
	}
	s.Review()
	s.get(t, "/sellers/big.example", 200).shows("Over 500 listed").lacks("current defect")
	walk := func(path, items, next string) (seen []string) {
		for links := []string{path}; len(links) > 0; {
			p := s.get(t, links[0], 200)
			seen, links = append(seen, p.all(items)...), p.all(next)
		}
		return seen
	}
	const row, next = `class="(?:name|match clip)" href="/capabilities/(\w+)`, `rel="next" href="([^"#]+)`
	for want, seen := range map[int][]string{
		53: walk("/", row, next), 501: walk("/sellers/big.example", row, next), 111: walk("/search?q=ple/1+big.ex", row, next),
		105: walk(pathOf(all[0]), `class="probe passed" href="([^"]+)"`, `href="([^"]+)#probes">Older`),
	} {
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(seen)))); len(seen) != want || distinct != want {
			t.Errorf("saw %d, of which %d distinct, want %d", len(seen), distinct, want)
		}
	}
	first := s.get(t, "/?sort=name", 200).shows("53 endpoints").lacks("Previous")
	second := s.get(t, first.all(next)[0], 200).shows("53 endpoints")
	if back := s.get(t, second.all(`rel="prev" href="([^"#]+)`)[0], 200).lacks("Previous"); !slices.Equal(back.listed(), first.listed()) {
		t.Errorf("Previous leads to %v", back.listed())
	}
}

func TestACrawlerIsLedToEachListOnceAndToNoSortOrFilter(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"tides", "winds"} {
		s.Probe(s.Add("https://shop.example/"+name, ""), call{})
	}
	s.Review()
	lists := []string{"/", "/sellers/shop.example", "/search?q=shop"}
	for i := 0; i < len(lists) && i < 20; i++ {
		for _, attributes := range s.get(t, lists[i], 200).all(`<a ([^>]*href="(?:/|/sellers/[^"]*|/search)\?[^>]*)>`) {
			link := regexp.MustCompile(`href="([^"#]*)`).FindStringSubmatch(attributes)[1]
			if !strings.Contains(attributes, `rel="nofollow"`) && !slices.Contains(lists, link) {
				lists = append(lists, link)
			}
		}
	}
	want := []string{
		"/search?q=weather+forecast", "/search?q=exchange+rates", "/?tier=outcome", "/?tier=delivery", "/?tier=liveness",
		"/search?q=0x00000000000000000000000000000000000000aa",
	}
	if !slices.Equal(lists[3:], want) {
		t.Errorf("a crawler is led to %q, want %q", lists[3:], want)
	}
}
