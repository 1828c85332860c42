package api_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The kinds of paid call.
var (
	good  = recordtest.Call{Paid: true}
	junk  = recordtest.Call{Paid: true, Body: `{"thank":"you"}`}
	crash = recordtest.Call{Paid: true, Status: 500, Body: `{"error":"broken"}`}
)

// site is the public listener and its workers on a real record. Every answer
// that passes through do is held to the OpenAPI document.
type site struct {
	*recordtest.Record
	t       *testing.T
	options api.Options
	handler http.Handler
	url     string
	spec    *spec
	ready   atomic.Bool
	// hosts has the only addresses that a worker can connect to.
	hosts sync.Map
}

// newSite has the cache off, unless change turns it on.
func newSite(t *testing.T, change ...func(*site)) *site {
	t.Parallel()
	s := &site{t: t}
	s.ready.Store(true)
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	guard := &dial.Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Resolver: s, Connect: s.connect}
	s.Record = recordtest.New(t, func(r *recordtest.Record, workers *river.Workers) {
		api.Register(workers, api.WorkerOptions{DB: r.DB, Clock: r.Clock, Log: log, Dial: guard})
	})
	s.options = api.Options{
		DB: s.DB, Signer: s.signer(signing.Checks), Settings: config.Default().API, Origin: recordtest.Origin,
		Clock: s.Clock, Log: log, Queue: s.Queue, Ready: s.ready.Load, Dial: guard,
	}
	s.options.Settings.CheckCache.Duration = 0
	for _, apply := range change {
		apply(s)
	}
	var err error
	s.handler, err = api.New(s.options)
	s.must(err)
	server := httptest.NewServer(s.handler)
	t.Cleanup(server.Close)
	s.url = server.URL
	s.spec = readSpec(t, s.get("/openapi.json").body)
	return s
}

func cached(s *site) { s.options.Settings.CheckCache = config.Default().API.CheckCache }

func (s *site) signer(purpose signing.Purpose) *signing.Signer {
	signer, err := signing.NewSigner(s.t.Context(), s.DB, s.Secrets, purpose, s.Clock)
	s.must(err)
	return signer
}

func (s *site) rotate(purpose signing.Purpose, digit string) {
	s.Env[purpose.Secret().Variable()] = strings.Repeat(digit, 64)
	_, err := signing.Rotate(s.t.Context(), s.DB, s.Secrets, purpose, s.Clock)
	s.must(err)
}

// LookupNetIP knows one name, whose address is private.
func (s *site) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "private.example" {
		return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
	}
	return nil, &net.DNSError{Name: host, IsNotFound: true}
}

func (s *site) connect(ctx context.Context, network, address string) (net.Conn, error) {
	if _, ours := s.hosts.Load(address); !ours {
		s.t.Errorf("the guard let a connection to %s through", address)
		return nil, errors.New("not a server of this test")
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// host starts a stranger's server, and returns its origin.
func (s *site) host(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	s.hosts.Store(server.Listener.Addr().String(), true)
	return server.URL
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   []byte
}

// do sends a request. Each header is a "Name: value" line.
func (s *site) do(method, path, body string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	s.must(err)
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	r := reply{t: s.t, status: response.StatusCode, header: response.Header}
	r.body, err = io.ReadAll(response.Body)
	s.must(err)
	if s.spec != nil {
		if err := s.spec.admits(method, request.URL.Path, r); err != nil {
			s.t.Errorf("%s %.100s departs from /openapi.json: %v\n%.2000s", method, path, err, r.body)
		}
	}
	return r
}

func (s *site) get(path string, headers ...string) reply {
	s.t.Helper()
	return s.do(http.MethodGet, path, "", headers...)
}

func checkPath(q scorecard.Question) string {
	return "/v1/check?" + url.Values{"url": {q.URL}, "method": {q.Method}, "pay_to": {q.PayTo}, "network": {q.Network}}.Encode()
}

func (s *site) ask(q scorecard.Question, headers ...string) scorecard.Answer {
	s.t.Helper()
	return s.verified(s.get(checkPath(q), headers...).is(http.StatusOK).body)
}

func (s *site) check(url string, headers ...string) scorecard.Answer {
	s.t.Helper()
	return s.ask(scorecard.Question{URL: url}, headers...)
}

func (s *site) keys() scorecard.Keys {
	return read[scorecard.Keys](s.get("/.well-known/teppi-keys.json"))
}

func (s *site) verified(document []byte) scorecard.Answer {
	s.t.Helper()
	signed, err := s.keys().Verify(document, scorecard.ForChecks)
	s.must(err)
	return decode[scorecard.Answer](s.t, signed)
}

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d: %.500s", r.status, status, r.body)
	}
	return r
}

// refuses wants an error whose message names its cause.
func (r reply) refuses(status int, code, cause string) {
	r.t.Helper()
	got := decode[struct {
		Error struct{ Code, Message string }
	}](r.t, r.body).Error
	if r.status != status || got.Code != code || !strings.Contains(got.Message, cause) {
		r.t.Errorf("got %d %.300s, want %d %s about %q", r.status, r.body, status, code, cause)
	}
}

func read[T any](r reply) T {
	r.t.Helper()
	return decode[T](r.t, r.is(http.StatusOK).body)
}

func decode[T any](t *testing.T, data []byte) (document T) {
	t.Helper()
	if err := json.Unmarshal(data, &document); err != nil {
		t.Fatalf("%v: %.500s", err, data)
	}
	return document
}

func encode[T any](document T) string {
	data, _ := json.Marshal(document)
	return string(data)
}

// object is a JSON object as an outside program sees it, with no help from our types.
type object map[string]json.RawMessage

func (o object) names() string { return strings.Join(slices.Sorted(maps.Keys(o)), " ") }

// has wants each of these names, and returns the object.
func has(t *testing.T, data []byte, names string) object {
	t.Helper()
	o := decode[object](t, data)
	for name := range strings.FieldsSeq(names) {
		if o[name] == nil {
			t.Errorf("%q is not among: %s", name, o.names())
		}
	}
	return o
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func lines(data []byte) [][]byte { return slices.Collect(bytes.Lines(data)) }

func text(s *string) string { return *cmp.Or(s, new("null")) }

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for end, tick := time.Now().Add(time.Minute), time.Tick(5*time.Millisecond); !done(); <-tick {
		if time.Now().After(end) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
