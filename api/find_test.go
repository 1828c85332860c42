package api_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// load imports a listing. These sites run no prober, so nothing in it is ever requested.
func (s *site) load(text string) {
	s.t.Helper()
	l, err := listing.Read(strings.NewReader(text))
	s.must(err)
	l.Source = "file:///listing"
	timing := catalog.Timing{Now: s.Clock.Now(), Rates: draws.Rates{New: 1, Established: 1}, Random: rand.New(rand.NewPCG(1, 2))}
	_, err = catalog.Import(s.t.Context(), s.DB, l, timing)
	s.must(err)
}

func (s *site) found(document []byte) scorecard.FindAnswer {
	s.t.Helper()
	signed, err := s.keys().Verify(document, scorecard.ForChecks)
	s.must(err)
	return decode[scorecard.FindAnswer](s.t, signed)
}

func (s *site) find(query string) scorecard.FindAnswer {
	s.t.Helper()
	return s.found(s.get("/v1/find?" + query).is(http.StatusOK).body)
}

// hostsOf names each item by the first label of its host.
func hostsOf[T any](items []T, address func(T) string) string {
	var names []string
	for _, item := range items {
		name, _, _ := strings.Cut(strings.TrimPrefix(address(item), "https://"), ".")
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func (s *site) finds(query, want string) {
	s.t.Helper()
	equal(s.t, query, hostsOf(s.find(query).Items, func(i scorecard.FindItem) string { return i.URL }), want)
}

func TestFind(t *testing.T) {
	s := newSite(t)
	const about = "Weather forecast for any city"
	priced := func(price int) recordtest.Call { return recordtest.Call{Paid: true, Quote: price, Listed: price} }
	sellers := []struct {
		name, description string
		days              int
		call              recordtest.Call
	}{
		{"stale", about, 0, good},
		{"proven", about, 8, priced(1000)},
		{"token", about, 2, priced(1)},
		{"dear", about, 8, priced(20_000)},
		{"plain", about, 8, recordtest.Call{Paid: true, NoSchema: true}},
		{"thief", about, 4, junk},
		{"newthief", about, 1, junk},
		{"refuser", about, 1, recordtest.Call{Paid: true, Status: 500, NotCharged: true}},
		{"unseen", about, 3, recordtest.Call{Paid: true, Status: 202, Body: `{"job_id":"j1","status":"queued"}`}},
		{"retired", about, 3, good},
		{"sales", "Sales forecast", 3, good},
		{"free", about + ", with hourly wind, rain, snow, fog, pollen and pressure", 2, recordtest.Call{}},
		{"stuffed", strings.Repeat("weather forecast ", 30) + "zebra", 0, good},
	}
	rows := "url,description,tags\n"
	for _, seller := range sellers {
		rows += fmt.Sprintf("https://%s.example/v1,%q,\n", seller.name, seller.description)
	}
	s.load(rows + "https://tagged.example/getTideTables,,\"Océano; marine\"\n")
	byName := map[string]catalog.Capability{}
	for _, seller := range sellers {
		byName[seller.name] = s.Add("https://"+seller.name+".example/v1", "")
	}
	s.Days(3, good, byName["stale"])
	s.Clock.Advance(20 * recordtest.Day)
	for day := range 8 {
		s.Clock.Advance(recordtest.Day)
		for _, seller := range sellers {
			if day < seller.days {
				s.Probe(byName[seller.name], seller.call)
			}
		}
	}
	s.Review()
	s.must(catalog.SetStatus(t.Context(), s.DB, byName["retired"].ID, catalog.Retired, s.Clock.Now()))
	s.Add("https://dear.example/v1", "Premium")

	for query, want := range map[string]string{
		"q=weather+forecast":                              "proven token dear plain stuffed free",
		"q=what+is+the+Weather+in+Reykjavik%3F&limit=4":   "proven token dear plain",
		"q=waether&limit=2":                               "proven token",
		"q=weather&max_price=0.001":                       "proven token plain free",
		"q=weather&max_price=0":                           "",
		"q=weather&network=base-sepolia&max_price=0.0005": "token",
		"q=weather&network=eip155:8453":                   "",
		"class=premium":                                   "dear",
		"limit=3":                                         "proven sales token",
		"q=zebra":                                         "",
		"q=the":                                           "",
		"q=oceano":                                        "tagged",
		"q=tide+table":                                    "tagged",
		"q=" + url.QueryEscape(`'marine':* & !(\ <->`): "tagged",
	} {
		s.finds(query, want)
	}

	t.Run("anyone can redo the order", func(t *testing.T) {
		a := s.find("q=+Weather&max_price=%241&limit=5")
		equal(t, "the question", a.Question, scorecard.FindQuestion{Query: " Weather", MaxPrice: "$1", Limit: 5})
		equal(t, "how long it holds", a.ExpiresAt.Sub(a.AnsweredAt), 5*time.Minute)
		for _, item := range a.Items[:4] {
			card := recordtest.Read[scorecard.Card](s.Record, *item.Scorecard)
			lower := min(card.Components.SchemaConformance.Lower, card.Components.Honesty.Lower)
			if card.Tier == scoring.Outcome {
				lower = min(lower, card.Components.Correctness.Lower)
			}
			price, err := strconv.ParseFloat(*item.PriceUSD, 64)
			s.must(err)
			equal(t, "the lower bound", *item.DeliveryLower, lower)
			equal(t, "deliveries for a dollar", *item.DeliveriesPerDollar, math.Round(lower/max(price, 0.001)*1e6)/1e6)
			equal(t, "the latency", *item.LatencyMS, 100)
			equal(t, "the offer's price", item.Offers[0].PriceUSD, *item.PriceUSD)
		}
		offer := a.Items[2].Offers[0]
		equal(t, "the offer", offer.Network+" "+offer.PayTo+" "+offer.Atomic+" "+offer.PriceUSD, "eip155:84532 "+recordtest.Payee+" 20000 0.02")
		if first := a.Items[0]; !first.Tested || !strings.Contains(first.Why, "8 of 8 paid calls") || first.Description != about {
			t.Errorf("the first is %s", encode(first))
		}
		if last := a.Items[4]; last.Tested || last.DeliveriesPerDollar != nil || !strings.HasPrefix(last.Why, "Untested") {
			t.Errorf("the last is %s", encode(last))
		}
	})

	t.Run("the list has the same filters", func(t *testing.T) {
		type item struct {
			URL, Status, Network string
			PriceUSD             string `json:"price_usd"`
			Defects              []scorecard.Finding
		}
		list := func(query string) []item {
			return read[struct{ Items []item }](s.get("/v1/capabilities?" + query)).Items
		}
		for query, want := range map[string]string{
			"max_price=0.0005": "token", "status=retired": "retired", "q=sale+forecasts": "sales", "network=base": "",
			"network=base-sepolia&class=premium": "dear",
		} {
			equal(t, query, hostsOf(list(query), func(i item) string { return i.URL }), want)
		}
		thief := list("origin=https://thief.example")[0]
		equal(t, "the thief", fmt.Sprint(thief.Status, thief.Network, thief.PriceUSD, len(thief.Defects)), "activeeip155:845320.0012")
		ranked := list("tier=OUTCOME_VERIFIED")
		last := strings.Fields(hostsOf(ranked[len(ranked)-2:], func(i item) string { return i.URL }))
		equal(t, "the last of the unrated", strings.Join(slices.Sorted(slices.Values(last)), " "), "newthief thief")
	})

	t.Run("a bad filter is refused", func(*testing.T) {
		for query, cause := range map[string]string{
			"max_price=cheap": "max_price", "max_price=-1": "max_price", "max_price=1e3": "max_price", "network=moon": "base-sepolia",
			"limit=0": "limit", "limit=501": "limit", "q=%00": "NUL", "q=%ff": "UTF-8", "q=" + strings.Repeat("a", 201): "200", "class=+": "class",
		} {
			s.get("/v1/find?"+query).refuses(400, "bad_request", cause)
			s.get("/v1/capabilities?"+query).refuses(400, "bad_request", cause)
		}
		s.get("/v1/find?maxprice=1").refuses(400, "bad_request", "maxprice")
		s.get("/v1/capabilities?status=gone").refuses(400, "bad_request", "status")
	})

	t.Run("over MCP", func(t *testing.T) {
		transport := &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp"}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		s.must(err)
		defer session.Close()
		for arguments, want := range map[string]int{
			`{"q":"weather","max_price":0.001}`: 4, `{"q":"weather","max_price":"0.001","limit":1}`: 1, `{"q":"zebra"}`: 0, `{"limit":51}`: -1,
		} {
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "find", Arguments: decode[object](t, []byte(arguments))})
			s.must(err)
			text := result.Content[0].(*mcp.TextContent).Text
			if result.IsError != (want < 0) || !result.IsError && len(s.found([]byte(text)).Items) != want {
				t.Errorf("%s: %s", arguments, text)
			}
		}
	})

	// A new import changes the words, and drops what it no longer lists.
	s.load("url,description\nhttps://proven.example/v1,Zebra facts\n")
	s.finds("q=zebra", "proven")
	s.finds("q=marine", "")
}

type defectList struct {
	Items []struct{ Defects []scorecard.Finding }
}

func TestFindKeepsNetworksApart(t *testing.T) {
	s := newSite(t)
	s.load("url,description\nhttps://mixed.example/v1,Tides\nhttps://plain.example/v1,Tides\n")
	mixed := s.Add("https://mixed.example/v1", "")
	s.Days(3, recordtest.Call{Paid: true, Quote: 4000, Listed: 4000}, mixed)
	s.Days(3, recordtest.Call{Paid: true, Quote: 3000, Listed: 3000}, s.Add("https://plain.example/v1", ""))
	s.Review()
	solana, _ := rails.Find("solana")
	broken := []scorecard.Finding{{Defect: "kept_money", Says: "It keeps money."}}
	pgtest.Exec(t, s.DB, `UPDATE advice SET rails = rails || $2 WHERE capability_id = $1`, mixed.ID, []scorecard.Rail{
		{RailOffer: scorecard.RailOffer{Network: solana.Network, Decimals: 6, PayTo: solana.Asset, Atomic: "1"}, Defects: broken},
		{
			RailOffer: scorecard.RailOffer{Network: "eip155:777", Decimals: 18, PayTo: recordtest.Payee, Atomic: "3500000000000001"},
			Defects:   []scorecard.Finding{},
		},
	})
	// The token price on the broken network buys no place.
	s.finds("q=tides", "plain mixed")
	s.finds("q=tides&network=solana", "")
	s.finds("network=eip155:777&max_price=0.0035", "")
	s.finds("network=eip155:777&max_price=0.003501", "mixed")
	item := s.find("q=tides").Items[1]
	equal(t, "the offers", fmt.Sprint(*item.PriceUSD, " ", item.Offers[0].PriceUSD, " ", len(item.Offers)),
		"0.003500000000000001 0.003500000000000001 2")
	listed := read[defectList](s.get("/v1/capabilities?network=solana&max_price=0.00001")).Items
	equal(t, "the list's defects on Solana", encode(listed[0].Defects), encode(broken))

	pgtest.Exec(t, s.DB, `UPDATE advice SET defects = $2::jsonb::json, rails = jsonb_set(rails, '{0,defects}', $2) WHERE capability_id = $1`,
		mixed.ID, broken)
	s.finds("q=tides", "plain")
	s.finds("network=base-sepolia", "plain")
	s.finds("network=eip155:777", "mixed")
}

func TestFindLeavesOutAnotherSpellingOfAThief(t *testing.T) {
	s := newSite(t)
	s.load("url,description\nhttps://thief.example/v1/,Tides\n" +
		"https://other.example/v1,Tides and moon phases for any port or beach or bay or river mouth on earth\n")
	s.finds("q=tides&limit=1", "thief")
	s.Days(4, junk, s.Add("http://thief.example/v1", ""))
	s.Review()
	s.finds("q=tides&limit=1", "other")
	listed := read[defectList](s.get("/v1/capabilities?origin=https://thief.example")).Items
	equal(t, "the defects in the list", len(listed[0].Defects), 2)
	s.Days(3, good, s.Add("https://thief.example/v1/", ""))
	s.Review()
	s.finds("q=tides", "thief other")
}

func TestAFoundItemSaysHowToCallIt(t *testing.T) {
	s := newSite(t)
	s.load(`{"items":[{"resource":"https://shop.example/tides","description":"Tide\u0000 tables","tags":["Sea","sea"],
		"extensions":{"bazaar":{"info":{"input":{"method":"GET","queryParams":{"port":"Brest"}}}}}}]}`)
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET inputs = '[{"query":{"key":["secret"]}}]'`)
	item := s.find("q=tide").Items[0]
	equal(t, "from its listing", encode([]string{item.Description, encode(item.Tags), encode(item.InputExample), text(item.OutputSchemaHash)}),
		encode([]string{"Tide tables", `["sea"]`, `{"query":{"port":["Brest"]}}`, "null"}))
	pgtest.Exec(t, s.DB, `
		UPDATE capabilities SET learned = '{"schema_hash":"sha256:ab","declared":{"vetted":true,"input":{"body":"a\u0000b"}}}'`)
	item = s.find("q=tide").Items[0]
	equal(t, "from its 402", item.InputExample.Body+text(item.OutputSchemaHash), "a\x00bsha256:ab")
	pgtest.Exec(t, s.DB, `UPDATE capabilities SET asked = true, undeclared = true`)
	s.finds("q=tide", "")
	s.finds("", "")
}

func TestFindOnRealListings(t *testing.T) {
	listings, err := os.ReadFile("../../shared/x402/real/listings.json")
	if err != nil {
		t.Skipf("the real listings are absent: %v", err)
	}
	s := newSite(t)
	s.load(string(listings))
	queries, err := os.ReadFile("testdata/find-queries.tsv")
	s.must(err)
	var asked, first, inFive int
	for line := range strings.Lines(string(queries)) {
		words, pattern, isQuery := strings.Cut(strings.TrimSpace(line), "\t")
		if !isQuery {
			continue
		}
		asked++
		items := s.find("limit=5&q=" + url.QueryEscape(words)).Items
		switch slices.IndexFunc(items, func(i scorecard.FindItem) bool { return regexp.MustCompile(pattern).MatchString(i.URL) }) {
		case -1:
			t.Logf("no right endpoint for %q, but: %s", words, hostsOf(items, func(i scorecard.FindItem) string { return i.URL }))
		case 0:
			first++
			fallthrough
		default:
			inFive++
		}
	}
	t.Logf("of %d queries, %d have a right endpoint in the first five, and %d have one first", asked, inFive, first)
	if asked != 30 || inFive < 26 || first < 21 {
		t.Error("that is fewer than docs/finding.md states")
	}
}

// multiply lists n copies of the catalog's one endpoint, each at a path of its own.
func (s *site) multiply(n int) {
	pgtest.Exec(s.t, s.DB, `
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
		SELECT 'cap_' || n, method, url || '/' || n, origin, path || '/' || n, false, seller, '', added_at, next_draw_at
		FROM capabilities, generate_series(1, $1::int) n`, n)
}

func TestListByWordsThatThousandsHave(t *testing.T) {
	s := newSite(t)
	s.Add("https://seller.example/forecasts", "")
	s.multiply(2100)
	s.Add("https://other.example/price", "")
	// The first is only part of the URL, and the second has only its stem there.
	for words, want := range map[string]int{"ller": 2101, "forecasting": 2101, "forecasting+2100": 1, "nothing": 0} {
		found := 0
		for cursor := new(""); cursor != nil; {
			page := read[struct {
				Items []struct{}
				Next  *string
			}](s.get("/v1/capabilities?limit=500&q=" + words + "&cursor=" + *cursor))
			found, cursor = found+len(page.Items), page.Next
		}
		equal(t, words, found, want)
	}
}
