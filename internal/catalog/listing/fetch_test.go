package listing_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog/listing"
)

// site is a server, and the clock of whoever fetches from it.
type site struct {
	*httptest.Server
	t        *testing.T
	waits    []time.Duration
	progress []string
}

func serve(t *testing.T, handler http.HandlerFunc) *site {
	s := &site{Server: httptest.NewServer(handler), t: t}
	t.Cleanup(s.Close)
	return s
}

func (*site) Now() time.Time { return time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC) }

func (s *site) Wait(_ context.Context, d time.Duration) error {
	s.waits = append(s.waits, d)
	return nil
}

func (s *site) fetch(path string) (listing.Listing, error) {
	return listing.Fetcher{Client: s.Client(), Clock: s,
		Progress: func(m string) { s.progress = append(s.progress, m) }}.Fetch(s.t.Context(), s.URL+path)
}

// page is what a Bazaar is about to answer: the items from first, and its pagination.
type page struct{ first, limit, offset, total, items int }

func bazaar(quirk func(*page)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		p := page{limit: 20, total: 250, items: 250}
		fmt.Sscan(r.FormValue("limit"), &p.limit)   //nolint:errcheck // It may be absent.
		fmt.Sscan(r.FormValue("offset"), &p.offset) //nolint:errcheck // It may be absent.
		p.first = p.offset
		quirk(&p)
		var items []string
		for i := p.first; i < min(p.first+p.limit, p.items); i++ {
			items = append(items, fmt.Sprintf(`{"resource":"https://a.test/%s%d"}`, r.FormValue("network"), i))
		}
		fmt.Fprintf(w, `{"items":[%s],"pagination":{"limit":%d,"offset":%d,"total":%d}}`, strings.Join(items, ","), p.limit, p.offset, p.total)
	}
}

func TestPaging(t *testing.T) {
	for _, tt := range []struct {
		name, query string
		quirk       func(*page)
		want        int
		partial     bool
	}{
		{"as specified", "", func(*page) {}, 250, false},
		{"one page", "", func(p *page) { p.total, p.items = 7, 7 }, 7, false},
		{"the URL has an offset", "&offset=240", func(*page) {}, 250, false},
		{"rounds the limit and snaps the offset", "&limit=35", func(p *page) {
			p.limit = p.limit / 10 * 10
			p.offset = p.offset / p.limit * p.limit
			p.first = p.offset
		}, 250, false},
		{"snaps without saying so", "", func(p *page) { p.first = p.offset / p.limit * p.limit }, 250, false},
		{"caps the limit", "", func(p *page) { p.limit = min(p.limit, 7) }, 250, false},
		{"gives no total", "", func(p *page) { p.total = -1 }, 250, false},
		{"repeats a row", "", func(p *page) { p.first, p.items = max(p.first-1, 0), 249 }, 249, false},
		{"repeats a row and loses two", "", func(p *page) { p.first, p.items = max(p.first-1, 0), 248 }, 248, true},
		{"repeats many rows", "", func(p *page) { p.first, p.items = max(p.first-30, 0), 220 }, 220, true},
		{"shrinks while it is read", "", func(p *page) {
			if p.offset > 0 {
				p.first, p.total = p.first+1, 249
			}
		}, 249, true},
		{"ignores the offset", "", func(p *page) { p.first = 0 }, 100, true},
		{"ends early", "", func(p *page) { p.items = 100 }, 100, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := serve(t, bazaar(tt.quirk))
			l, err := s.fetch("/discovery/resources?network=base" + tt.query)
			if err != nil || len(l.Entries) != tt.want || (l.Partial != "") != tt.partial {
				t.Fatalf("%d entries, partial %q, %v", len(l.Entries), l.Partial, err)
			}
			if !tt.partial && (l.Repeated > 0) != strings.HasPrefix(tt.name, "repeats") {
				t.Errorf("%d rows were repeated", l.Repeated)
			}
			if last := l.Entries[tt.want-1].URL; !strings.Contains(last, "/base") {
				t.Errorf("the filter was lost: %s", last)
			}
		})
	}
}

func TestBusyServerIsWaitedFor(t *testing.T) {
	var asked atomic.Int32
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("offset") == "100" && asked.Add(1) <= 3 {
			w.Header().Set("Retry-After", []string{"7", "Sun, 01 Mar 2026 00:01:00 GMT", "soon"}[asked.Load()-1])
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		bazaar(func(*page) {})(w, r)
	})
	l, err := s.fetch("/")
	if err != nil || len(l.Entries) != 250 || l.Partial != "" ||
		!slices.Equal(s.waits, []time.Duration{7 * time.Second, time.Minute, 4 * time.Second}) {
		t.Errorf("%d entries after %v, partial %q, %v", len(l.Entries), s.waits, l.Partial, err)
	}
	if got := strings.Join(s.progress, "; "); !strings.HasPrefix(got, "read 100 of 250 entries; the server answered 429: waiting 7s") {
		t.Error(got)
	}
}

func TestAFailedPageKeepsThoseBefore(t *testing.T) {
	for _, tt := range []struct {
		status           int
		after, body, err string
	}{
		{429, "1", "", "429, 6 times in a row"},
		{429, "99999999999999999999", "", "asks for a wait"},
		{500, "", "", "offset 200: the server answered 500"},
		{200, "", `{"items":[{"reso`, "not valid JSON"},
		{200, "", `{"error":"busy"}`, "no listing"},
	} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("offset") != "200" {
				bazaar(func(*page) {})(w, r)
				return
			}
			w.Header().Set("Retry-After", tt.after)
			w.WriteHeader(tt.status)
			fmt.Fprint(w, tt.body)
		})
		if l, err := s.fetch("/"); err == nil || !strings.Contains(err.Error(), tt.err) || len(l.Entries) != 200 || l.Partial == "" {
			t.Errorf("%d entries, partial %q, %v; want %s", len(l.Entries), l.Partial, err, tt.err)
		}
	}
}

func TestFetchRefuses(t *testing.T) {
	for says, handler := range map[string]http.HandlerFunc{
		"limit of 250000 entries": bazaar(func(p *page) { p.total = 1e9 }),
		"teppi catalog add":       func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusPaymentRequired) },
		"limit of 256 MiB":        func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", strconv.Itoa(1<<30)) },
	} {
		if l, err := serve(t, handler).fetch("/"); !errors.As(err, new(listing.InvalidError)) || !strings.Contains(err.Error(), says) ||
			l.Source != "" {
			t.Errorf("%v, want %s", err, says)
		}
	}
}

func TestPathsAreOnTheOriginThatServedThem(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"resources":["POST /a/{id}"]}`) })
	l, _ := s.fetch("/.well-known/x402")
	expect(t, l, "POST "+s.URL+"/a/:id")
}
