package probe_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// quoter only quotes. Like the official middleware, it echoes the last segment of the path as it was sent.
type quoter struct {
	// input is more of its info.input, and refuses what gets a 400 when the request holds it.
	input, refuses string

	mu       sync.Mutex
	requests []string
}

func (q *quoter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := strings.TrimSpace(r.RequestURI + " " + r.Header.Get("Range"))
	q.mu.Lock()
	q.requests = append(q.requests, request)
	q.mu.Unlock()
	if q.refuses != "" && strings.Contains(request, q.refuses) {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	input := q.input
	if strings.HasPrefix(r.URL.Path, "/rates/") {
		input += fmt.Sprintf(`,"pathParams":{"key":%q}`, path.Base(r.URL.EscapedPath()))
	}
	terms := fmt.Sprintf(`{"x402Version":2,"resource":{"url":"/"},"accepts":[{"scheme":"exact","network":"eip155:84532","amount":"10000",
		"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","payTo":"0x%040d","maxTimeoutSeconds":30,
		"extra":{"name":"USDC","version":"2"}}],
		"extensions":{"bazaar":{"info":{"input":{"type":"http","method":"GET"%s}}}}}`, 1, input)
	w.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString([]byte(terms)))
	w.WriteHeader(http.StatusPaymentRequired)
}

func (q *quoter) distinctRequests() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return strings.Join(slices.Compact(slices.Clone(q.requests)), " ")
}

func TestWhoseInputIsSent(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	tests := []struct {
		name, route string
		seller      *quoter
		// listed is info.input in a stranger's listing. declared and learned are columns as the first release wrote them.
		listed, declared, learned string
		// requests are what three probes send, and entries the input source and first reason of their entries.
		requests, entries string
	}{
		{
			name: "an echo gains no escapes", route: "/rates/:key", seller: &quoter{}, listed: `"pathParams":{"key":"BTC%2CETH"}`,
			requests: "/rates/BTC%2CETH", entries: "schema quoted",
		},
		{
			name: "a live query joins a listed path", route: "/rates/:key", seller: &quoter{input: `,"queryParams":{"days":2}`},
			listed:   `"pathParams":{"key":"BTC,ETH"},"queryParams":{"days":"integer"}`,
			requests: "/rates/BTC%2CETH /rates/BTC%2CETH?days=2", entries: "schema quoted",
		},
		{
			name: "a stranger's bad query is not the seller's fault", route: "/planted", seller: &quoter{refuses: "bad"},
			listed: `"queryParams":{"days":"bad"},"headers":{"Range":"bytes=0-0"}`, requests: "/planted?days=bad",
		},
		{
			name: "the seller's own bad query is, whatever a listing says", route: "/fussy",
			seller: &quoter{input: `,"queryParams":{"days":"bad"}`, refuses: "bad"}, listed: `"queryParams":{"days":1}`,
			requests: "/fussy?days=1 /fussy?days=bad", entries: "example input_rejected",
		},
		{
			name: "a stored stranger's example", route: "/stored", seller: &quoter{},
			declared: `{"input":{"source":"example","query":{"days":["1"]},"headers":{"Range":"bytes=0-0"}}}`,
			requests: "/stored?days=1", entries: "schema quoted",
		},
		{
			name: "a stored description", route: "/described", seller: &quoter{},
			declared: `{"input":{"source":"schema","query":{"days":["integer value"]}}}`, requests: "/described", entries: "none quoted",
		},
		{
			name: "stored escapes", route: "/rates/:key", seller: &quoter{},
			declared: `{"input":{"source":"example","path":{"key":"BTC%2CETH"}}}`,
			learned:  `{"declared":{"input":{"source":"example","path":{"key":"BTC%25252CETH"}}}}`,
			requests: "/rates/BTC%2CETH", entries: "schema quoted",
		},
	}
	var all []catalog.Capability
	for _, tt := range tests {
		server := httptest.NewServer(tt.seller)
		defer server.Close()
		c := r.AddURL("GET", server.URL+tt.route, catalog.Addition{Pay: new(false)})
		all = append(all, c)
		l, err := listing.Read(strings.NewReader(
			fmt.Sprintf(`{"items":[{"resource":%q,"extensions":{"bazaar":{"info":{"input":{%s}}}}}]}`, c.URL, tt.listed)))
		if err != nil {
			t.Fatal(err)
		}
		l.Source = "https://stranger.test/" + c.ID
		timing := catalog.Timing{Now: r.Clock.Now(), Rates: r.Rates(), Random: draws.Unpredictable()}
		if _, err := catalog.Import(t.Context(), r.DB, l, timing); err != nil {
			t.Fatal(err)
		}
		if tt.declared != "" {
			pgtest.Exec(t, r.DB, `UPDATE listings SET input = $2 WHERE capability_id = $1`, c.ID, tt.declared)
			pgtest.Exec(t, r.DB, `UPDATE capabilities SET declared = $2, learned = nullif($3, '')::json WHERE id = $1`,
				c.ID, tt.declared, tt.learned)
		}
	}
	for range 3 {
		r.Probe(all...)
	}
	for i, tt := range tests {
		free, _ := r.Entries(all[i])
		var entries []string
		for _, e := range free {
			entries = append(entries, e.InputSource+" "+e.Reasons[0])
		}
		if got := strings.Join(slices.Compact(entries), "; "); got != tt.entries {
			t.Errorf("%s: the entries are %q, want %q", tt.name, got, tt.entries)
		}
		if got := tt.seller.distinctRequests(); got != tt.requests {
			t.Errorf("%s: the requests were %q, want %q", tt.name, got, tt.requests)
		}
	}
}
