package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

const bazaar, file = "https://bazaar.test/list", "file:///list.csv"

var rates = draws.Rates{New: 1, Established: 0.25}

// shelf imports an hour later each time.
type shelf struct {
	testing.TB
	db  *pgxpool.Pool
	now time.Time
}

func newShelf(t testing.TB) *shelf { return &shelf{t, pgtest.New(t), start} }

func timing(now time.Time) catalog.Timing {
	return catalog.Timing{Now: now, Rates: rates, Random: rand.New(rand.NewPCG(1, 2))}
}

func (s *shelf) expect(want catalog.Changes, l listing.Listing) {
	s.Helper()
	s.now = s.now.Add(time.Hour)
	if got, err := catalog.Import(s.Context(), s.db, l, timing(s.now)); err != nil || got != want {
		s.Fatalf("changes %+v (%v), want %+v", got, err, want)
	}
}

func (s *shelf) get(request string) catalog.Capability {
	return must(catalog.Get(s.Context(), s.db, at(request).ID()))
}

func (s *shelf) expectStatuses(want string) {
	s.Helper()
	if got := pgtest.Value[string](s, s.db,
		`SELECT string_agg(method || ' ' || path || ' ' || status, ', ' ORDER BY path, method) FROM capabilities`); got != want {
		s.Errorf("got  %s\nwant %s", got, want)
	}
}

// versions changes whenever a capability's row is written.
func (s *shelf) versions() string {
	return pgtest.Value[string](s, s.db, `SELECT string_agg(id || xmin, ' ' ORDER BY id) FROM capabilities`)
}

// listed reads "METHOD /path", or " /path" for an assumed method.
func listed(source string, requests ...string) listing.Listing {
	l := listing.Listing{Source: source}
	for _, request := range requests {
		l.Entries = append(l.Entries, listing.Entry{Address: at(request), MethodNamed: request[0] != ' '})
	}
	return l
}

func described(source, name, class string, price int64) listing.Listing {
	l := listed(source, "POST /a")
	l.Entries[0].Name, l.Entries[0].Class, l.Entries[0].Price = name, class, new(money.Units(price))
	return l
}

func TestImportingTwiceChangesNothing(t *testing.T) {
	s, l := newShelf(t), listed(bazaar, "POST /a", " /ports/:id")
	declared := capability.Declared{
		Input:        &capability.Input{Source: capability.FromExample, Query: map[string][]string{"q": {"a\x00'<b>"}}},
		OutputSchema: []byte(`{"enum":["\u0000","\ud800"]}`),
	}
	l.Entries[0].Name, l.Entries[0].Class, l.Entries[0].Declared = "Ti\x00des\xff\n'); --", "Sea Weather", declared
	s.expect(catalog.Changes{Added: 2}, l)
	before := s.versions()
	s.expect(catalog.Changes{}, l)
	if s.versions() != before {
		t.Error("a capability was written again")
	}
	if a := s.get("POST /a"); a.Name != "Tides\ufffd '); --" || a.Class != "sea-weather" || a.Pay != nil || a.MethodAssumed ||
		!reflect.DeepEqual(a.Declared, declared) || !a.ListedAt.Equal(s.now) {
		t.Errorf("%+v", a)
	}
	if b := s.get("GET /ports/:id"); b.Name != "a.test/ports/:id" || b.Class != "other" || !b.MethodAssumed {
		t.Errorf("%+v", b)
	}
	if found := must(catalog.Match(t.Context(), s.db, "", "https://a.test/ports/7")); found.Matched != catalog.Path {
		t.Errorf("%+v", found)
	}
}

func TestDelisting(t *testing.T) {
	s := newShelf(t)
	all := listed(bazaar, "GET /added", "GET /dropped", "GET /kept", "GET /paused", "GET /retired", "GET /shared")
	s.expect(catalog.Changes{Added: 6}, all)
	s.expect(catalog.Changes{}, listed(file, "GET /shared"))
	add(t, s.db, "GET /added")
	for _, status := range []catalog.Status{catalog.Paused, catalog.Retired} {
		if err := catalog.SetStatus(t.Context(), s.db, at("GET /"+string(status)).ID(), status, start); err != nil {
			t.Fatal(err)
		}
	}
	partial := listed(bazaar, "GET /kept")
	partial.Partial = "a page could not be read"
	s.expect(catalog.Changes{}, partial)
	s.expect(catalog.Changes{}, listed(bazaar))

	s.expect(catalog.Changes{Delisted: 1}, listed(bazaar, "GET /kept"))
	s.expectStatuses("GET /added active, GET /dropped delisted, GET /kept active, " +
		"GET /paused paused, GET /retired retired, GET /shared active")
	s.expect(catalog.Changes{Delisted: 1}, listed(file, "GET /kept"))

	s.now = s.now.Add(100 * 24 * time.Hour)
	s.expect(catalog.Changes{Relisted: 2}, all)
	s.expectStatuses("GET /added active, GET /dropped active, GET /kept active, " +
		"GET /paused paused, GET /retired retired, GET /shared active")
	if next := pgtest.Value[time.Time](t, s.db, `SELECT next_draw_at FROM capabilities WHERE path = '/dropped'`); !next.After(s.now) {
		t.Errorf("the draws of the time it was delisted are owed, from %v", next)
	}
}

func TestAFailedImportLeavesNothingBehind(t *testing.T) {
	s := newShelf(t)
	s.expect(catalog.Changes{Added: 2}, listed(bazaar, "GET /a", "POST /a"))
	// The last step fails, after one capability was added and one delisted.
	pgtest.Exec(t, s.db, `ALTER TABLE capabilities ADD CHECK (name <> 'refused')`)
	l := described(bazaar, "refused", "", 1)
	l.Entries = append(l.Entries, listed("", "GET /b").Entries...)
	if changes, err := catalog.Import(t.Context(), s.db, l, timing(start)); err == nil || changes != (catalog.Changes{}) {
		t.Errorf("%+v, %v", changes, err)
	}
	s.expectStatuses("GET /a active, POST /a active")
}

func TestWhoseWordWins(t *testing.T) {
	s := newShelf(t)
	type shown struct{ name, class, price string }
	expect := func(want shown) {
		t.Helper()
		c := s.get("POST /a")
		if got := (shown{name: c.Name, class: c.Class, price: fmt.Sprint(c.Price)}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	s.expect(catalog.Changes{Added: 1}, described(bazaar, "old", "sea", 1))
	s.expect(catalog.Changes{Updated: 1}, described(bazaar, "new", "tides", 2))
	expect(shown{name: "new", class: "tides", price: "2"})

	s.expect(catalog.Changes{Updated: 1}, described(file, "", "ours", 2))
	s.expect(catalog.Changes{}, described(bazaar, "new", "tides", 2))
	expect(shown{name: "new", class: "ours", price: "2"})

	inputs := must(catalog.ReadInputs(strings.NewReader(`[{"body": {"a": 1}}]`)))
	must(catalog.Add(t.Context(), s.db, catalog.Addition{
		Address: at("POST /a"), Name: "mine", Class: "Own Class", Price: new(money.Units(9)), Pay: new(false), Inputs: inputs,
	}, start))
	s.expect(catalog.Changes{}, described(bazaar, "newer", "tides", 3))
	expect(shown{name: "mine", class: "own-class", price: "9"})
	if c := s.get("POST /a"); *c.Pay || len(c.Inputs) != 1 {
		t.Errorf("%+v", c)
	}
}

func TestASellerIsNotHeldToWhatItWithdrew(t *testing.T) {
	s, openAPI, example := newShelf(t), listed("https://a.test/openapi.json", "GET /a"), listed(bazaar, "GET /a")
	openAPI.Entries[0].Declared.OutputSchema = []byte(`{"required":["a"]}`)
	example.Entries[0].Declared.Missing = []string{"q"}
	s.expect(catalog.Changes{Added: 1}, openAPI)
	said := s.now
	s.expect(catalog.Changes{Updated: 1}, example)
	if c := s.get("GET /a"); c.Declared.OutputSchema == nil || c.Declared.Missing == nil || !c.ListedAt.Equal(said) {
		t.Errorf("another listing must not keep the schema fresh: %+v", c)
	}
	s.expect(catalog.Changes{Updated: 1}, listed(openAPI.Source, "GET /a"))
	if c := s.get("GET /a"); c.Declared.OutputSchema != nil || c.Declared.Missing == nil {
		t.Errorf("%+v", c.Declared)
	}
}

func TestAnAssumedGetGivesWayToPost(t *testing.T) {
	s, urls := newShelf(t), listed(file, " /a", " /b", "GET /c")
	s.expect(catalog.Changes{Added: 3}, urls)
	must(catalog.Add(t.Context(), s.db, catalog.Addition{Address: at("GET /a"), MethodAssumed: true, Name: "mine", Pay: new(false)}, start))
	s.expect(catalog.Changes{Updated: 1}, listed(bazaar, "GET /b"))
	for _, request := range []string{"GET /a", "GET /a", "GET /b", "GET /c"} {
		if err := pgx.BeginFunc(t.Context(), s.db,
			func(tx pgx.Tx) error { return catalog.UsePost(t.Context(), tx, at(request).ID(), s.now) }); err != nil {
			t.Fatal(err)
		}
	}
	s.expect(catalog.Changes{}, urls)
	s.expect(catalog.Changes{}, listed(file, " /a", "POST /a", " /b", "GET /c"))
	s.expectStatuses("GET /a delisted, POST /a active, GET /b active, GET /c active")
	if c := must(catalog.Find(t.Context(), s.db, "", "https://a.test/a")); c.Method != "POST" || c.Name != "mine" || *c.Pay ||
		c.MethodAssumed {
		t.Errorf("%+v", c)
	}
}

func TestAPostKeepsTheDescriptionAndTagsOfItsAssumedGet(t *testing.T) {
	s, urls := newShelf(t), listed(file, " /a")
	urls.Entries[0].Description, urls.Entries[0].Tags = "Tide tables", []string{"sea"}
	s.expect(catalog.Changes{Added: 1}, urls)
	if err := pgx.BeginFunc(t.Context(), s.db, func(tx pgx.Tx) error {
		return catalog.UsePost(t.Context(), tx, at("GET /a").ID(), s.now)
	}); err != nil {
		t.Fatal(err)
	}
	const want = `Tide tables ["sea"]`
	if got := pgtest.Value[string](t, s.db, `SELECT description || ' ' || tags::text FROM capabilities WHERE method = 'POST'`); got != want {
		t.Errorf("the POST has %q, want %q", got, want)
	}
	// An import works both out again from the endpoint's listings, so the moved listing must hold them too.
	s.expect(catalog.Changes{}, listed(bazaar, "POST /a"))
}

func TestWhatABuyerAskedAboutIsUnpaidUntilSomeoneNamesIt(t *testing.T) {
	s := newShelf(t)
	add(t, s.db, "GET /added", "GET /asked", "GET /listed")
	pgtest.Exec(t, s.db, `UPDATE capabilities SET pay = false, asked = true`)
	add(t, s.db, "GET /added")
	s.expect(catalog.Changes{}, listed(bazaar, "GET /listed"))
	if added, asked, listed := s.get("GET /added"), s.get("GET /asked"), s.get("GET /listed"); !*added.Pay || *asked.Pay || listed.Pay != nil {
		t.Errorf("%+v\n%+v\n%+v", added, asked, listed)
	}
	s.expectStatuses("GET /added active, GET /asked active, GET /listed active")
}

func market(n int) listing.Listing {
	l := listing.Listing{Source: bazaar}
	for i := range n {
		// Half are one host's: a third each plain paths, templates, and queries on one path.
		url := fmt.Sprintf("https://api.seller%d.test/v1/thing%d", i%4500, i)
		if i%2 == 0 {
			url = fmt.Sprintf([]string{"https://big.test/thing%d", "https://big.test/kind%d/:id", "https://big.test/search?q=%d"}[i%3], i)
		}
		l.Entries = append(l.Entries, listing.Entry{
			Address: must(capability.Parse("GET", url)), MethodNamed: true, Name: "A thing for sale", Class: "data", Price: new(money.Units(5000)),
			Declared: capability.Declared{Input: &capability.Input{Source: capability.FromExample, Query: map[string][]string{"city": {"Aldport"}}}},
		})
	}
	return l
}

func TestAnImportIsNoBurst(t *testing.T) {
	s := newShelf(t)
	s.expect(catalog.Changes{Added: 2000}, market(2000))
	// At one a day, 1 - e^-t of them come within t days.
	for wait, want := range map[time.Duration]int{0: 0, time.Hour: 82, 24 * time.Hour: 1264, 72 * time.Hour: 1900} {
		got := pgtest.Value[int](t, s.db, `SELECT count(*) FROM capabilities WHERE next_draw_at <= $1`, s.now.Add(wait))
		if got < want-want/4 || got > want+min(want/4, 60) {
			t.Errorf("%d drawn within %v, want about %d", got, wait, want)
		}
	}
}

func TestImportsAtOnce(t *testing.T) {
	s, l := newShelf(t), market(200)
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			if _, err := catalog.Import(t.Context(), s.db, listing.Listing{Source: fmt.Sprint(i), Entries: l.Entries[i*20:]},
				timing(start)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if n := len(must(catalog.List(t.Context(), s.db, catalog.Filter{Status: catalog.Active}))); n != 200 {
		t.Errorf("%d capabilities", n)
	}
}

func BenchmarkImport(b *testing.B) {
	l := market(80_000)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			s := newShelf(b)
			b.StartTimer()
			s.expect(catalog.Changes{Added: 80_000}, l)
		}
	})
	b.Run("another source", func(b *testing.B) {
		s, other := newShelf(b), l
		s.expect(catalog.Changes{Added: 80_000}, l)
		for b.Loop() {
			other.Source += "/"
			s.expect(catalog.Changes{}, other)
		}
	})
	b.Run("again", func(b *testing.B) {
		s := newShelf(b)
		s.expect(catalog.Changes{Added: 80_000}, l)
		for b.Loop() {
			s.expect(catalog.Changes{}, l)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	s := newShelf(b)
	s.expect(catalog.Changes{Added: 100_000}, market(100_000))
	for name, url := range map[string]string{
		"exact": "https://big.test/thing6", "template": "https://big.test/kind4/7", "query": "https://big.test/search?q=x",
		"none": "https://big.test/a/b/c",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if found := must(catalog.Match(b.Context(), s.db, "", url)); (found.Matched == catalog.None) != (name == "none") {
					b.Fatal(found)
				}
			}
		})
	}
}

func TestAScanWithRepeatedRowsDelistsOnlyWhatWasMissedTwice(t *testing.T) {
	s := newShelf(t)
	repeating := func(requests ...string) listing.Listing {
		l := listed(bazaar, requests...)
		l.Repeated = 1
		return l
	}
	s.expect(catalog.Changes{Added: 3}, repeating("GET /a", "GET /gone", "GET /skipped"))
	s.expect(catalog.Changes{}, repeating("GET /a"))
	s.expect(catalog.Changes{Delisted: 1}, repeating("GET /a", "GET /skipped"))
	s.expectStatuses("GET /a active, GET /gone delisted, GET /skipped active")
}
