package counterprobe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"golang.org/x/text/encoding/unicode"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/record/counterprobe"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scoring"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var junk = recordtest.Call{Paid: true, Body: `{"thanks":true}`}

// desk is a record with one failed purchase, the routes, and that seller's origin.
type desk struct {
	*recordtest.Record
	t      *testing.T
	routes http.Handler
	guard  *dial.Guard
	seller catalog.Capability
	entry  string

	origin  atomic.Pointer[http.HandlerFunc]
	fetches atomic.Int64
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t, guard: dial.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")})}
	d.serve(http.NotFound)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.fetches.Add(1)
		(*d.origin.Load())(w, r)
	}))
	t.Cleanup(origin.Close)
	var o counterprobe.Options
	d.Record = recordtest.New(t, func(r *recordtest.Record, workers *river.Workers) {
		o = counterprobe.Options{DB: r.DB, Clock: r.Clock, Log: slog.New(slog.DiscardHandler), Dial: d.guard}
		counterprobe.Register(workers, o)
	})
	router := rest.New(config.Default().API, &huma.OpenAPI{}, slog.New(slog.NewTextHandler(t.Output(), nil)))
	Mount(router, o, d.Queue)
	d.routes, d.seller = router.Echo, d.Add(origin.URL+"/price", "")
	d.entry = d.Probe(d.seller, junk).Paid
	d.Review()
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) serve(origin http.HandlerFunc) { d.origin.Store(&origin) }

func (d *desk) publish(text string) {
	d.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == logdoc.ProofPath {
			fmt.Fprint(w, text)
		}
	})
}

// filing claims that the failed purchase went perfectly.
func (d *desk) filing(response string) logdoc.Filing {
	e, request := recordtest.Read[judge.Entry](d.Record, d.entry), []byte("GET /price HTTP/1.1\r\n\r\n")
	e.ID, e.Correctness, e.Honesty, e.SchemaConformance = response[:min(len(response), 20)], new(1.0), new(1.0), new(1.0)
	e.RequestHash, e.ResponseHash = new(digest.Of(request)), new(digest.Of([]byte(response)))
	entry, _ := json.Marshal(e)
	return logdoc.Filing{Answers: d.entry, Entry: entry, Request: request, Response: []byte(response)}
}

func asText(f logdoc.Filing) string {
	data, _ := digest.Canonical(f)
	return string(data)
}

func (d *desk) call(method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	d.routes.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

func (d *desk) post(body string) *httptest.ResponseRecorder {
	return d.call(http.MethodPost, "/v1/counter-probe", body)
}

// file files, and waits for the look at the origin.
func (d *desk) file(body string) (filed logdoc.Filed) {
	d.t.Helper()
	if w := d.post(body); w.Code != http.StatusCreated || json.Unmarshal(w.Body.Bytes(), &filed) != nil {
		d.t.Fatalf("%d %s", w.Code, w.Body)
	}
	d.must(d.Run())
	return filed
}

func (d *desk) list(query string) (page rest.Page[Item]) {
	d.t.Helper()
	if w := d.call(http.MethodGet, "/v1/trust/"+d.seller.ID+"/counter-probes"+query, ""); w.Code != http.StatusOK ||
		json.Unmarshal(w.Body.Bytes(), &page) != nil {
		d.t.Fatalf("%d %s", w.Code, w.Body)
	}
	return page
}

func (d *desk) logged(kind logdoc.Kind) int {
	return pgtest.Value[int](d.t, d.DB, `SELECT count(*) FROM log WHERE kind = $1`, kind)
}

func TestAFilingIsPublishedAtOnceAndOnlyOnce(t *testing.T) {
	d := newDesk(t)
	f := d.filing("HTTP/1.1 200 OK\r\n\r\n<b>")
	indented, _ := json.MarshalIndent(f, "", "\t")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { d.post(asText(f)) })
	}
	all.Wait()
	filed := d.file(asText(f))
	if again := d.file("\ufeff" + strings.ReplaceAll(string(indented), "\n", "\r\n")); again != filed || filed.OriginProven ||
		filed.EvidenceHash != digest.Of([]byte(asText(f))) {
		t.Errorf("filed as %+v, and as saved on Windows %+v", filed, again)
	}
	if items := d.list("?answers=" + d.entry).Items; len(items) != 1 || items[0].ID != filed.ID || items[0].OriginProven ||
		!items[0].TranscriptMatches {
		t.Errorf("listed as %+v", items)
	}
	if kept := recordtest.Read[logdoc.Filing](d.Record, filed.EvidenceHash); asText(kept) != asText(f) ||
		d.logged(logdoc.KindCounterProbe) != 1 {
		t.Errorf("kept as %s, in %d leaves", asText(kept), d.logged(logdoc.KindCounterProbe))
	}

	f.Response = []byte("another")
	withheld := d.file(asText(f))
	if d.list("").Items[0].TranscriptMatches {
		t.Error("a response that the entry does not name is said to match")
	}
	d.must(pgx.BeginFunc(t.Context(), d.DB, func(tx pgx.Tx) error {
		_, err := amend.Withhold(t.Context(), tx, amend.Gone{Hash: withheld.EvidenceHash, Reason: "abuse"}, d.Clock.Now())
		return err
	}))
	d.file(asText(f))
	if item := d.list("").Items[0]; item.Gone == nil || *item.Gone != "abuse" || string(item.Entry) != "null" {
		t.Errorf("withheld and filed again, it is listed as %+v", item)
	}
}

func TestBadFilingsAreRefusedByName(t *testing.T) {
	d := newDesk(t)
	unpublished := d.Probe(d.seller, junk).Paid
	with := func(change func(*logdoc.Filing)) string {
		f := d.filing("ok")
		change(&f)
		return asText(f)
	}
	good := with(func(*logdoc.Filing) {})
	for _, tt := range []struct {
		body   string
		status int
		says   string
	}{
		{"answers=1", 400, "not JSON"},
		{"[]", 400, "a filing is {answers"},
		{`{"answers":"a","answers":"b"}`, 400, "RFC 8785"},
		{strings.Replace(good, `{"answers"`, `{"rating":5,"answers"`, 1), 400, "rating"},
		{strings.Replace(good, `"response":"b2s="`, `"response":"not base64"`, 1), 400, "base64"},
		{strings.Replace(good, `"correctness":1`, `"correctness":"yes"`, 1), 400, "correctness cannot be a JSON string"},
		{strings.Replace(good, d.seller.ID, "cap_0123456789abcdef", 1), 400, "capability_id must be"},
		{with(func(f *logdoc.Filing) { f.Answers = "12" }), 400, "64 hex digits"},
		{with(func(f *logdoc.Filing) { f.Answers = unpublished }), 404, "no published probe result"},
		{with(func(f *logdoc.Filing) { f.Entry = []byte(`{"schema":"mine"}`) }), 400, judge.EntrySchema},
		{with(func(f *logdoc.Filing) { f.Request = nil }), 400, "needs its transcript"},
		{with(func(f *logdoc.Filing) { f.Entry = fmt.Appendf(nil, `{"detail":"%65536s"}`, "") }), 413, "its entry 65536"},
		{with(func(f *logdoc.Filing) { f.Response = make([]byte, logdoc.MaxFilingBytes) }), 413, "too large"},
	} {
		if w := d.post(tt.body); w.Code != tt.status || !strings.Contains(w.Body.String(), tt.says) {
			t.Errorf("%.60s: %d %s, want %d with %q", tt.body, w.Code, w.Body, tt.status, tt.says)
		}
	}
	if n := len(d.list("").Items); n != 0 || d.fetches.Load() != 0 {
		t.Errorf("refusals left %d filings and made %d requests", n, d.fetches.Load())
	}
	// Naming an entry that is not published yet must not publish it.
	d.file(strings.Replace(good, digest.Of([]byte("ok")), unpublished, 1))
	if _, err := evidence.GetPublic(t.Context(), d.DB, unpublished); err == nil {
		t.Error("a filing made other bytes public")
	}
	d.file(good + strings.Repeat(" ", logdoc.MaxFilingBytes-len(good)))
}

func TestWhatCountsAsProof(t *testing.T) {
	d := newDesk(t)
	var line atomic.Pointer[string]
	var strayed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		strayed.Store(true)
		fmt.Fprintln(w, *line.Load())
	}))
	defer elsewhere.Close()
	serves := func(status int, write func(hash string) string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, write(*line.Load()))
		}
	}
	bare := func(hash string) string { return hash }
	moves := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == logdoc.ProofPath {
				http.Redirect(w, r, to, http.StatusFound)
			} else {
				serves(200, bare)(w, r)
			}
		}
	}
	proofs := 0
	for _, tt := range []struct {
		name   string
		origin http.HandlerFunc
		proven bool
	}{
		{"the line alone", serves(200, bare), true},
		{"among others, with CRLF", serves(200, func(h string) string { return "# ours\r\n" + digest.Of(nil) + "\r\n " + h + " \r\n" }), true},
		{"in capitals, with no prefix", serves(200, func(h string) string { return "\ufeff" + strings.ToUpper(h[len("sha256:"):]) }), true},
		{"as PowerShell saves it", serves(200, func(h string) string {
			wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(h + "\r\n")
			return wide
		}), true},
		{"moved on its origin", moves("/proofs.txt"), true},
		{"moved to another origin", moves(elsewhere.URL + "/proofs.txt"), false},
		{"moved in a circle", moves(logdoc.ProofPath), false},
		{"inside a sentence", serves(200, func(h string) string { return "No results for " + h }), false},
		{"on an error page", serves(404, bare), false},
		{"past the first MiB", serves(200, func(h string) string { return strings.Repeat("#", 1<<20) + "\n" + h }), false},
	} {
		body := asText(d.filing(tt.name))
		line.Store(new(digest.Of([]byte(body))))
		d.serve(tt.origin)
		if first, again := d.file(body), d.file(body); first.OriginProven || again.OriginProven != tt.proven {
			t.Errorf("%s: proven is %t, and then %t", tt.name, first.OriginProven, again.OriginProven)
		}
		if tt.proven {
			proofs++
		}
	}
	if strayed.Load() || d.logged(logdoc.KindOriginProof) != proofs {
		t.Errorf("%d proofs are logged, want %d; another origin was asked: %t", d.logged(logdoc.KindOriginProof), proofs, strayed.Load())
	}

	d.guard.Allow = nil
	before := d.fetches.Load()
	if d.file(asText(d.filing("to a private address"))); d.fetches.Load() != before {
		t.Error("the look went around the dial guard")
	}
}

func TestTheProofIsLookedForOverSevenDaysAndOnRefiling(t *testing.T) {
	d := newDesk(t)
	pass := func(hours int) {
		for range hours / 4 {
			d.Clock.Advance(4 * time.Hour)
			d.must(d.Run(counterprobe.SearchAgain{}))
		}
	}
	lateBody := asText(d.filing("late"))
	timely, late := d.file(asText(d.filing("timely"))), d.file(lateBody)
	pass(7*24 - 4)
	d.publish(timely.EvidenceHash)
	pass(4)
	if first := d.list("").Items[0]; first.ID != timely.ID || !first.OriginProven || !first.ProvenAt.Equal(d.Clock.Now()) {
		t.Errorf("on the seventh day: %+v", first)
	}
	looks := d.fetches.Load()
	d.publish(late.EvidenceHash)
	if pass(12); d.fetches.Load() != looks || looks > 30 {
		t.Errorf("%d looks in seven days, and %d after", looks, d.fetches.Load()-looks)
	}
	d.file(lateBody)
	if items := d.list("").Items; !items[0].OriginProven || !items[1].OriginProven {
		t.Errorf("after refiling: %+v", items)
	}
	if looks = d.fetches.Load(); pgtest.Value[int](t, d.DB, `SELECT count(*) FROM proof_searches`) != 0 {
		t.Errorf("the search goes on after %d looks, with nothing left to find", looks)
	}
}

func TestAProofIsNotFetchedWhileTheSellerIsOnHold(t *testing.T) {
	d := newDesk(t)
	var batch pgx.Batch
	catalog.QueueHold(&batch, catalog.Hold{Seller: d.seller.Seller(), Until: d.Clock.Now().Add(time.Hour), Because: "It asked."})
	d.must(d.DB.SendBatch(t.Context(), &batch).Close())
	body := asText(d.filing("ok"))
	d.publish(d.file(body).EvidenceHash)
	if d.file(body); d.fetches.Load() != 0 {
		t.Errorf("%d fetches during the hold", d.fetches.Load())
	}
	d.Clock.Advance(time.Hour)
	d.must(d.Run(counterprobe.SearchAgain{}))
	if !d.list("").Items[0].OriginProven {
		t.Error("the proof was not fetched when the hold ended")
	}
}

func TestStrangersCannotCrowdTheSellerOut(t *testing.T) {
	d := newDesk(t)
	for _, size := range []int{700_000, 100_000, 10_000, 1} {
		for n, status := 0, http.StatusCreated; status == http.StatusCreated; n++ {
			status = d.post(asText(d.filing(fmt.Sprintf("%-*d", size, size+n)))).Code
		}
	}
	const allowance, leastCharge = 2 << 20, 4 << 10
	used := pgtest.Value[int](t, d.DB, `SELECT sum(bytes) FROM counter_probes`)
	if used > allowance || used <= allowance-leastCharge {
		t.Fatalf("strangers used %d bytes", used)
	}
	own := asText(d.filing("the seller's own"))
	hash := digest.Of([]byte(own))
	if w := d.post(own); w.Code != http.StatusTooManyRequests || !strings.Contains(w.Body.String(), "first publish "+hash) {
		t.Errorf("with no room: %d %s", w.Code, w.Body)
	}
	d.must(d.Run())
	d.publish(hash)
	filed := d.file(own)
	d.Clock.Advance(recordtest.Day)
	d.file(asText(d.filing("tomorrow's stranger")))
	if first := d.list("?limit=1").Items[0]; !filed.OriginProven || first.ID != filed.ID {
		t.Errorf("the seller filed %+v, and %s is listed first", filed, first.ID)
	}
}

func TestOneAddressIsHeldToARate(t *testing.T) {
	d := newDesk(t)
	for range 120 {
		d.post("{}")
	}
	body := asText(d.filing("ok"))
	if w := d.post(body); w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") != "60" {
		t.Errorf("the 121st filing: %d %v", w.Code, w.Header())
	}
	d.Clock.Advance(time.Minute)
	d.file(body)
}

func TestAHundredFilingsMoveNoGrade(t *testing.T) {
	d := newDesk(t)
	d.Days(30, junk, d.seller)
	d.Review()
	before := d.Card(d.seller, scoring.Outcome)

	var filed, proven []string
	for n := range 100 {
		d.entry = before.EvidenceHashes[n%len(before.EvidenceHashes)]
		body := asText(d.filing(fmt.Sprint(n)))
		if filed = append(filed, digest.Of([]byte(body))); n%2 == 0 {
			proven = append(proven, filed[n])
			d.publish(strings.Join(proven, "\n"))
		}
		if w := d.post(body); w.Code != http.StatusCreated {
			t.Fatalf("filing %d: %d %s", n, w.Code, w.Body)
		}
	}
	d.must(d.Run())
	var listed []string
	for page := d.list("?limit=30"); ; page = d.list("?limit=30&cursor=" + *page.Next) {
		for _, item := range page.Items {
			if listed = append(listed, item.EvidenceHash); item.OriginProven != (len(listed) <= len(proven)) {
				t.Errorf("item %d has origin_proven %t", len(listed), item.OriginProven)
			}
		}
		if page.Next == nil {
			break
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(filed))) {
		t.Errorf("%d of %d filings are listed", len(listed), len(filed))
	}
	d.Review()
	if after := d.Card(d.seller, scoring.Outcome); !reflect.DeepEqual(after, before) {
		t.Errorf("the card went from %+v to %+v", before, after)
	}

	// A card is scored afresh, with the tables out of reach: a stale flag in its
	// standing makes the review find a change.
	pgtest.Exec(t, d.DB, `ALTER TABLE counter_probes RENAME TO unreachable; ALTER TABLE origin_proofs RENAME TO unreachable_too`)
	pgtest.Exec(t, d.DB, `UPDATE standings SET review_at = $1, figures = jsonb_set(figures::jsonb, '{flags}', '["stale"]')::json`,
		d.Clock.Now())
	d.Review()
	after := d.Card(d.seller, scoring.Outcome)
	was, _ := digest.Canonical(before.Figures)
	is, _ := digest.Canonical(after.Figures)
	if after.LogSize < before.LogSize+150 || before.Band != scoring.F || !bytes.Equal(was, is) {
		t.Errorf("scored again at leaf %d, the figures went from %s to %s", after.LogSize, was, is)
	}
}
