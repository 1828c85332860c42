package catalog_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// at reads "METHOD /path" on one host.
func at(request string) capability.Address {
	method, path, _ := strings.Cut(request, " ")
	return must(capability.Parse(method, "https://a.test"+path))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func add(t testing.TB, db postgres.Querier, requests ...string) {
	for _, request := range requests {
		a := catalog.Addition{Address: at(request)}
		must(catalog.Add(t.Context(), db, a, start))
	}
}

func TestMatch(t *testing.T) {
	db := pgtest.New(t)
	add(t, db, "GET /tides?port=1", "GET /tides?port=2", "POST /tides?port=2", "POST /route", "GET /ports/:id", "GET /ports/home",
		"GET /ports/:id/:day", "GET /ports/:id/depth", "GET /:chain/gas", "GET /old", "POST /old", "GET /odd/:id/:7")
	for _, request := range []string{"GET /old", "GET /tides?port=2"} {
		if err := catalog.SetStatus(t.Context(), db, at(request).ID(), catalog.Retired, start); err != nil {
			t.Fatal(err)
		}
	}
	for _, tt := range []struct {
		method, url string
		matched     catalog.Closeness
		want        string
	}{
		{"get", "HTTPS://A.test:443/x/../tides?port=1#top", catalog.Exact, "GET /tides?port=1"},
		{"GET", "https://a.test/tides?port=2", catalog.Exact, "GET /tides?port=2"},
		{"GET", "https://a.test/tides?port=9", catalog.Path, "GET /tides?port=1"},
		{"", "https://a.test/tides", catalog.Path, "GET /tides?port=1"},
		{"POST", "https://a.test/tides?port=1", catalog.Path, "POST /tides?port=2"},
		{"", "https://a.test/route", catalog.Exact, "POST /route"},
		{"GET", "https://a.test/route", catalog.None, ""},
		{"", "https://a.test/old", catalog.Exact, "POST /old"},
		{"", "https://a.test/ports/7?units=m", catalog.Path, "GET /ports/:id"},
		{"", "https://a.test/ports/{id}", catalog.Exact, "GET /ports/:id"},
		{"", "https://a.test/ports/home?x=1", catalog.Path, "GET /ports/home"},
		{"", "https://a.test/ports/7/depth", catalog.Path, "GET /ports/:id/depth"},
		{"", "https://a.test/ports/7/monday", catalog.Path, "GET /ports/:id/:day"},
		{"", "https://a.test/base/gas", catalog.Path, "GET /:chain/gas"},
		{"", "https://a.test/ports/", catalog.None, ""},
		{"", "https://a.test/ports", catalog.None, ""},
		{"", "https://a.test/ports/7/depth/now", catalog.None, ""},
		{"", "https://a.test/odd/1/2", catalog.None, ""},
		{"", "http://a.test/ports/7", catalog.None, ""},
		{"", "https://a.test/%25/'%00", catalog.None, ""},
	} {
		found := must(catalog.Match(t.Context(), db, tt.method, tt.url))
		if found.Matched != tt.matched || tt.want != "" && (found.Address != at(tt.want) || found.ID != at(tt.want).ID()) {
			t.Errorf("%s %s: %+v, want %s %s", tt.method, tt.url, found, tt.matched, tt.want)
		}
	}
	if _, err := catalog.Match(t.Context(), db, "", "a.test/tides"); !errors.As(err, new(catalog.InvalidError)) {
		t.Errorf("a URL with no scheme: %v", err)
	}
}

func TestFind(t *testing.T) {
	db := pgtest.New(t)
	add(t, db, "POST /one", "GET /two", "POST /two")
	for _, tt := range []struct{ method, name, want string }{
		{"", at("POST /one").ID(), at("POST /one").ID()},
		{"", " https://A.test/one ", at("POST /one").ID()},
		{"post", "https://a.test/two", at("POST /two").ID()},
		{"", "https://a.test/two", "both GET and POST"},
		{"", "https://a.test/one?x=1", "no such endpoint"},
		{"", "cap_0", "no such endpoint"},
	} {
		c, err := catalog.Find(t.Context(), db, tt.method, tt.name)
		if c.ID != tt.want && (err == nil || !strings.Contains(err.Error(), tt.want)) {
			t.Errorf("%q: %q, %v", tt.name, c.ID, err)
		}
	}
}
