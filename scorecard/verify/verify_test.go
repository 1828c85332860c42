package verify_test

import (
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/api"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/scoring"
)

// Cards earned by real probes, the chain and a lying instance are tested in cmd/teppi.
func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	good = recordtest.Call{Paid: true}
	junk = recordtest.Call{Paid: true, Body: `{"thanks":true}`}
)

// instance is a record behind the real routes.
type instance struct {
	*recordtest.Record
	t      *testing.T
	routes http.Handler
	origin string
	// before sees each request first, and may answer it.
	before atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newInstance(t *testing.T) *instance {
	in := &instance{Record: recordtest.New(t), t: t}
	signer, err := signing.NewSigner(t.Context(), in.DB, in.Secrets, signing.Checks, in.Clock)
	in.must(err)
	in.routes, err = api.New(api.Options{
		DB: in.DB, Signer: signer, Settings: config.Default().API, Origin: recordtest.Origin, Clock: in.Clock, Queue: in.Queue,
		Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	in.must(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before := in.before.Load(); before == nil || !(*before)(w, r) {
			in.routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	in.origin = server.URL
	return in
}

func (in *instance) must(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

// expect verifies a card, and wants this result and these words in the report.
func (in *instance) expect(c catalog.Capability, o verify.Options, want verify.Result, says ...string) verify.Report {
	in.t.Helper()
	o.Origin = in.origin
	report, err := verify.Card(in.t.Context(), c.ID, o)
	in.must(err)
	said := fmt.Sprint(report.Checks)
	if report.Result != want || slices.ContainsFunc(says, func(words string) bool { return !strings.Contains(said, words) }) {
		in.t.Errorf("%s, want %s with %q: %s", report.Result, want, says, said)
	}
	return report
}

func (in *instance) correct(f amend.Faulty) (done amend.Corrected) {
	in.t.Helper()
	in.must(pgx.BeginFunc(in.t.Context(), in.DB, func(tx pgx.Tx) (err error) {
		done, err = amend.Correct(in.t.Context(), tx, f, "our fault", in.Clock.Now())
		return err
	}))
	in.Review()
	return done
}

func (in *instance) withhold(hash string) {
	in.t.Helper()
	in.must(pgx.BeginFunc(in.t.Context(), in.DB, func(tx pgx.Tx) error {
		_, err := amend.Withhold(in.t.Context(), tx, amend.Gone{Hash: hash, Reason: "personal data"}, in.Clock.Now())
		return err
	}))
	in.Review()
}

func TestEveryCardEverIssuedStillVerifies(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	var faulty string
	for n, call := range []recordtest.Call{good, junk, {Down: true}, {Paid: true, NoSchema: true}, {Paid: true, Status: 500, NotCharged: true},
		good} {
		in.Clock.Advance(50 * recordtest.Day)
		if added := in.Probe(c, call); n == 4 {
			faulty = added.Paid
		}
		in.Review()
	}
	remembered := in.expect(c, verify.Options{}, verify.Same).Checkpoint
	in.Env[secrets.CardKey.Variable()] = strings.Repeat("3", 64)
	_, err := signing.Rotate(t.Context(), in.DB, in.Secrets, signing.Cards, in.Clock)
	in.must(err)

	if done := in.correct(amend.Faulty{Entry: faulty}); done.SetAside != 1 {
		t.Errorf("correcting one entry: %+v", done)
	}
	in.expect(c, verify.Options{Tier: scoring.Outcome, Remembered: remembered}, verify.Same, "1 probe results cited, 1 due, 1 set aside",
		"against the remembered one")
	if done := in.correct(amend.Faulty{Version: judge.Version}); done.SetAside != 10 || done.Already != 1 ||
		in.Card(c, scoring.Liveness) != nil {
		t.Errorf("correcting a version: %+v", done)
	}
	in.Days(1, good, c)
	in.Review()
	in.expect(c, verify.Options{}, verify.Same, "1 probe results cited, 1 due, 4 set aside")

	cards, err := postgres.Column[string](t.Context(), in.DB, `SELECT hash FROM cards WHERE band IS NOT NULL`)
	if in.must(err); len(cards) < 15 {
		t.Errorf("only %d cards", len(cards))
	}
	for i, hash := range cards {
		in.expect(c, verify.Options{CardHash: hash, All: i%2 == 0}, verify.Same)
	}
}

func TestWithheldEvidenceIsNamedAndNeverTheSame(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	var entries []string
	for range 3 {
		in.Clock.Advance(recordtest.Day)
		entries = append(entries, in.Probe(c, good).Paid)
		in.Review()
	}
	before, response := in.Card(c, scoring.Outcome), *recordtest.Read[judge.Entry](in.Record, entries[1]).ResponseHash
	in.withhold(response)
	report := in.expect(c, verify.Options{}, verify.Incomplete, response+" is withheld: personal data", "2 of 3 probe results judged")
	if len(report.Figures) == 0 || in.Card(c, scoring.Outcome).Signature != before.Signature {
		t.Errorf("withholding a transcript left %d figures to check, or changed the card", len(report.Figures))
	}
	in.correct(amend.Faulty{Entry: entries[1]})
	in.expect(c, verify.Options{}, verify.Same)

	in.withhold(entries[0])
	if report := in.expect(c, verify.Options{All: true}, verify.Incomplete, entries[0]+" is withheld",
		"none recomputed"); len(report.Figures) != 0 {
		t.Errorf("figures were made up: %+v", report.Figures)
	}
	// Once it has left the window, no card rests on it.
	in.Clock.Advance(scoring.Span)
	in.Probe(c, good)
	in.Review()
	in.expect(c, verify.Options{}, verify.Same)
}

func TestAClassAndItsTierAreBothListedAgain(t *testing.T) {
	in := newInstance(t)
	var all []catalog.Capability
	for n, class := range []string{"search", "search", "search", "search", "search", "weather"} {
		all = append(all, in.Add(fmt.Sprintf("https://seller%d.example/", n), class))
	}
	for day := range 31 {
		in.Clock.Advance(recordtest.Day)
		for n, c := range all {
			in.Probe(c, recordtest.Call{MS: float64(100 + 37*n + day)})
		}
		if day >= 29 {
			in.Review()
		}
	}
	if list := recordtest.Read[scorecard.Class](in.Record, in.Card(all[0], scoring.Liveness).ClassHash); list.Class == nil {
		t.Fatalf("five rated members have no list of their own: %+v", list)
	}
	in.expect(all[0], verify.Options{}, verify.Same, "5 of 5 members")
	in.expect(all[0], verify.Options{All: true}, verify.Same, "5 members, against all 6")
	in.expect(all[5], verify.Options{All: true}, verify.Same, "6 members, against all 6")
}

func TestOnlyAnInstanceOnThisMachineMayStartAfresh(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	in.Days(1, good, c)
	in.Review()
	old, err := logdoc.Sign("teppi.example/v1/log", tlog.Tree{N: 2}, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	in.must(err)
	in.expect(c, verify.Options{Remembered: string(old)}, verify.Same, "a new instance on this machine")
	for origin, want := range map[string]bool{"http://localhost:8402": true, "http://[::1]": true, "https://teppi.example": false,
		"http://localhost.example": false} {
		if verify.OnThisMachine(origin) != want {
			t.Errorf("%s is on this machine: want %t", origin, want)
		}
	}
}

func TestAnInstanceThatIsBusyOrMovesOnIsNoLiar(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	in.Days(2, good, c)
	in.Review()
	once := func(prefix string, act func(http.ResponseWriter) bool) {
		var done atomic.Bool
		in.before.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			return strings.HasPrefix(r.URL.Path, prefix) && !done.Swap(true) && act(w)
		}))
	}
	answers := func(status int, retryAfter string) func(http.ResponseWriter) bool {
		return func(w http.ResponseWriter) bool {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(status)
			return true
		}
	}
	once("/v1/log/checkpoint", func(http.ResponseWriter) bool {
		in.Days(1, junk, c)
		in.Review()
		return false
	})
	in.expect(c, verify.Options{All: true}, verify.Same, "2 probe results cited")

	entry := "/v1/evidence/" + in.Card(c, scoring.Outcome).EvidenceHashes[0]
	once(entry, answers(http.StatusServiceUnavailable, "0"))
	in.expect(c, verify.Options{}, verify.Same, "3 probe results cited")
	once(entry, answers(http.StatusBadGateway, ""))
	in.expect(c, verify.Options{}, verify.Incomplete, "HTTP 502", "not reached")
	once(entry, answers(http.StatusNotFound, ""))
	in.expect(c, verify.Options{}, verify.Different, "no reason is given")
	once("/v1/log/leaves", func(w http.ResponseWriter) bool {
		fmt.Fprint(w, `{"items":[],"next":0}`)
		return true
	})
	in.expect(c, verify.Options{All: true}, verify.Different, "do not hash to the checkpoint")
	once("/v1/log/leaves", func(w http.ResponseWriter) bool {
		fmt.Fprintf(w, `{"items":[{"kind":"%01001d"}]}`, 0)
		return true
	})
	in.expect(c, verify.Options{All: true}, verify.Incomplete, "leaf 0 is longer than 1000 bytes")
}

func TestOnlyAContradictionIsCalledARewriting(t *testing.T) {
	in := newInstance(t)
	c := in.Add("https://seller.example/price", "")
	in.Days(1, junk, c)
	in.Review()
	o := verify.Options{Remembered: in.expect(c, verify.Options{}, verify.Same).Checkpoint}
	for says, change := range map[string]func(signed string) string{
		"no listed key signed": func(signed string) string { return strings.ReplaceAll(signed, "— ", "— other.") },
		"the checkpoint: ":     func(signed string) string { return strings.Replace(signed, "\n", "\n1", 1) },
	} {
		in.before.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/v1/log/checkpoint" {
				fmt.Fprint(w, change(o.Remembered))
			}
			return r.URL.Path == "/v1/log/checkpoint"
		}))
		o.Origin = in.origin
		report, err := verify.Card(t.Context(), c.ID, o)
		in.must(err)
		history := fmt.Sprint(report.Checks[1])
		if report.Rewritten || strings.Contains(history, "rewritten") || !strings.Contains(history, says) {
			t.Errorf("want %q and no accusation: %s", says, history)
		}
	}
}
