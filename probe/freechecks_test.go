package probe_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
)

// stance is how a changeable seller answers. The zero value is a sound 402.
type stance struct {
	status, price, payee int
	field, retryAfter    string
	// once ends the stance after one request, and rotates names a new payee in each.
	once, rotates bool
}

type visit struct {
	at   time.Time
	path string
}

// changeable is a seller whose answers a test sets, path by path.
type changeable struct {
	clock   clock.Clock
	mu      sync.Mutex
	stances map[string]stance
	visits  []visit
}

func (s *changeable) set(path string, to stance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stances[path] = to
}

func (s *changeable) takeVisits() (visits []visit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	visits, s.visits = s.visits, nil
	return visits
}

func (s *changeable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.visits = append(s.visits, visit{at: s.clock.Now(), path: r.URL.Path})
	now := cmp.Or(s.stances[r.URL.Path], s.stances["*"])
	if now.once {
		delete(s.stances, r.URL.Path)
	}
	if now.rotates {
		now.payee = 100 + len(s.visits)
	}
	if now.status != 0 {
		w.Header().Set("Retry-After", now.retryAfter)
		http.Error(w, fmt.Sprint("request ", len(s.visits), " failed"), now.status)
		return
	}
	terms := fmt.Sprintf(`{"x402Version":2,"resource":{"url":"/"},"accepts":[{"scheme":"exact","network":"eip155:84532","amount":"%d",
		"asset":"0x036CbD53842c5426634e7929541eC2318f3dCF7e","payTo":"0x%040d","maxTimeoutSeconds":30,"extra":{"name":"USDC","version":"2"}}],
		"extensions":{"bazaar":{"info":{"input":{"type":"http","method":"GET"},"output":{"type":"json"}},"schema":{"properties":{"output":
		{"properties":{"example":{"type":"object","properties":{%[3]q:{"type":"string"}},"required":[%[3]q]}}}}}}}}`,
		cmp.Or(now.price, 10000), cmp.Or(now.payee, 1), cmp.Or(now.field, "text"))
	w.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString([]byte(terms)))
	w.WriteHeader(http.StatusPaymentRequired)
}

// watchedRig has hourly free checks, and one seller with these paths, each of which has had one unpaid scheduled probe.
func watchedRig(t *testing.T, change func(*config.Config), paths ...string) (*rig.Rig, *changeable, []catalog.Capability) {
	r := rig.New(t, rig.Options{Unfunded: true, Config: func(c *config.Config) {
		c.Probe.WatchEvery = config.Default().Probe.WatchEvery
		change(c)
	}})
	seller := &changeable{clock: r.Clock, stances: map[string]stance{}}
	origin := serve(t, seller)
	var all []catalog.Capability
	for _, path := range paths {
		all = append(all, r.AddURL("GET", origin+path, catalog.Addition{Pay: new(false)}))
	}
	r.Draw(all...)
	r.Run(5 * time.Minute)
	seller.takeVisits()
	return r, seller, all
}

func asIs(*config.Config) {}

func answerFor(r *rig.Rig, c catalog.Capability) scorecard.Answer {
	return rig.GetJSON[scorecard.Answer](r, "/v1/check?url="+url.QueryEscape(c.URL))
}

func findingsOf(r *rig.Rig, c catalog.Capability) string {
	var codes []string
	answer := answerFor(r, c)
	for _, f := range answer.Defects {
		codes = append(codes, "defect:"+f.Defect)
	}
	for _, f := range answer.Warnings {
		codes = append(codes, f.Defect)
	}
	return strings.Join(codes, " ")
}

func triggersAfterTheFirst(r *rig.Rig, c catalog.Capability) string {
	free, _ := r.Entries(c)
	var triggers []string
	for _, e := range free[1:] {
		triggers = append(triggers, string(e.Trigger))
	}
	return strings.Join(triggers, " ")
}

func TestFreeChecksStoreOnlyChanges(t *testing.T) {
	t.Parallel()
	const pair = "watch confirmation"
	tests := []struct {
		path string
		// first holds for two hours, and then for three more.
		first, then      stance
		stored, findings string
	}{
		{path: "/same"},
		{path: "/down", first: stance{status: 500}, then: stance{status: 500}, stored: pair, findings: "defect:unexpected_status"},
		{path: "/back", first: stance{status: 500}, stored: pair + " " + pair},
		{path: "/price", first: stance{price: 20000}, then: stance{price: 20000}, stored: pair, findings: "price_rose"},
		{path: "/payee", first: stance{payee: 2}, then: stance{payee: 2}, stored: pair, findings: "payee_changed"},
		{path: "/schema", first: stance{field: "other"}, then: stance{field: "other"}, stored: pair},
		{path: "/blip", first: stance{status: 500, once: true}, stored: pair + " watch"},
		{path: "/payee-blip", first: stance{payee: 2, once: true}, stored: pair + " watch"},
		{path: "/rotating", first: stance{rotates: true}, then: stance{rotates: true}, stored: pair},
	}
	var paths []string
	for _, tt := range tests {
		paths = append(paths, tt.path)
	}
	r, seller, all := watchedRig(t, asIs, paths...)
	cards := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM cards`)
	for _, tt := range tests {
		seller.set(tt.path, tt.first)
	}
	r.Run(2 * time.Hour)
	for _, tt := range tests {
		seller.set(tt.path, tt.then)
	}
	r.Run(2 * time.Hour)
	const size = `SELECT (SELECT count(*) FROM evidence) + (SELECT count(*) FROM probes) + (SELECT count(*) FROM entries)`
	before := pgtest.Value[int](t, r.DB, size)
	seller.takeVisits()
	r.Run(time.Hour)
	if after, visits := pgtest.Value[int](t, r.DB, size), len(seller.takeVisits()); after != before || visits != len(tests) {
		t.Errorf("an hour with no change made %d requests and %d rows, want %d and none", visits, after-before, len(tests))
	}
	for i, tt := range tests {
		if stored, findings := triggersAfterTheFirst(r, all[i]), findingsOf(r, all[i]); stored != tt.stored || findings != tt.findings {
			t.Errorf("%s: stored %q and reported %q, want %q and %q", tt.path, stored, findings, tt.stored, tt.findings)
		}
	}
	if now := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM cards`); now != cards {
		t.Errorf("free checks made %d scorecards", now-cards)
	}
}

func TestAChangeIsNotReportedUntilItIsConfirmed(t *testing.T) {
	t.Parallel()
	r, seller, all := watchedRig(t, func(c *config.Config) { c.Probe.WatchEvery.Duration = time.Minute }, "/a")
	r.Run(2 * time.Minute)
	seller.set("/a", stance{status: 500})
	r.Run(time.Minute)
	if stored, findings := triggersAfterTheFirst(r, all[0]), findingsOf(r, all[0]); stored != "watch" || findings != "" {
		t.Errorf("stored %q and reported %q", stored, findings)
	}
}

func TestADeadSellerThatBuyersUseIsFlaggedWithinTwoHours(t *testing.T) {
	t.Parallel()
	// At one request a minute, most of these can't be reached in two hours.
	var paths []string
	for i := range 100 {
		paths = append(paths, fmt.Sprint("/", i))
	}
	r, seller, all := watchedRig(t, asIs, paths...)
	used := all[:4]
	counter := interest.NewCounter(r.DB, r.Clock)
	for _, c := range used {
		counter.Note(c.ID, "192.0.2.1")
		counter.Note(c.ID, "192.0.2.2")
	}
	for _, c := range all {
		counter.Note(c.ID, "192.0.2.3")
	}
	must(t, counter.Save(t.Context()))
	// The worst case: it dies just after the endpoints in use were checked, with all the others overdue.
	pgtest.Exec(t, r.DB, `UPDATE free_checks SET checked_at = $1::timestamptz - interval '1 day'`, r.Clock.Now())
	for _, c := range used {
		pgtest.Exec(t, r.DB, `UPDATE free_checks SET checked_at = $2 WHERE capability_id = $1`, c.ID, r.Clock.Now())
	}
	must(t, r.Driver.Chores(t.Context()))
	seller.set("*", stance{status: 502})
	r.Run(75 * time.Minute)
	for _, c := range used {
		if got := findingsOf(r, c); got != "defect:unexpected_status" {
			t.Errorf("%s has the findings %q", c.URL, got)
		}
	}
	visits := seller.takeVisits()
	for i := 1; i < len(visits); i++ {
		if gap := visits[i].at.Sub(visits[i-1].at); gap < time.Minute {
			t.Fatalf("request %d came %v after the one before", i, gap)
		}
	}
}

func TestADeniedOrPausedRouteGetsNoFreeCheck(t *testing.T) {
	t.Parallel()
	r, seller, all := watchedRig(t, func(c *config.Config) { c.Catalog.Deny = []string{"/send"} }, "/read", "/paused")
	importText(t, r, all[0].Origin()+"/send\n")
	must(t, catalog.SetStatus(t.Context(), r.DB, all[1].ID, catalog.Paused, r.Clock.Now()))
	r.Run(time.Minute)
	r.Run(2 * time.Hour)
	visits := seller.takeVisits()
	if len(visits) < 2 || slices.ContainsFunc(visits, func(v visit) bool { return v.path != "/read" }) {
		t.Errorf("the requests were %v", visits)
	}
}

func TestRetryAfterStopsFreeChecksAndNoScheduledProbe(t *testing.T) {
	t.Parallel()
	r, seller, all := watchedRig(t, asIs, "/a")
	seller.set("/a", stance{status: 503, retryAfter: "36000"})
	r.Run(4 * time.Hour)
	if visits := seller.takeVisits(); len(visits) != 1 {
		t.Errorf("the requests were %v, want one", visits)
	}
	r.Probe(all...)
	if visits, got := seller.takeVisits(), outcomes(r, all[0]); len(visits) != 1 || strings.Contains(got, "missed") {
		t.Errorf("the scheduled probe made the requests %v, and the probes ended as %s", visits, got)
	}
}

func TestCheckCountsItsCaller(t *testing.T) {
	t.Parallel()
	r, _, all := watchedRig(t, func(c *config.Config) { c.API.CheckCache.Duration = time.Minute }, "/a")
	for range 5 {
		answerFor(r, all[0])
	}
	const bits = `SELECT coalesce(sum(length(replace(callers::bit(64)::text, '0', ''))), 0) FROM interest`
	for deadline := time.Now().Add(time.Minute); pgtest.Value[int](t, r.DB, bits) == 0 && time.Now().Before(deadline); {
		must(t, clock.System{}.Wait(t.Context(), 100*time.Millisecond))
	}
	if callers := pgtest.Value[int](t, r.DB, bits); callers != 1 {
		t.Errorf("one caller, with and without the cache, counted as %d", callers)
	}
}
