package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/recordtest"
	"github.com/teppi/teppi/scorecard"
)

type watcher struct {
	ID, Token string
	notices   *inbox
}

// receiver echoes a challenge, and answers its nth notice with status(n).
func (s *site) receiver(status func(n int) int) (url string, notices *inbox) {
	notices = new(inbox)
	return s.host(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var c struct{ Schema, Challenge string }
		if json.Unmarshal(body, &c) == nil && c.Schema == "teppi.watch.challenge.v1" {
			fmt.Fprintf(w, `{"challenge":%q}`, c.Challenge)
			return
		}
		w.WriteHeader(status(notices.add(string(body))))
	}) + "/hook?key=hunter2", notices
}

func always(status int) func(int) int { return func(int) int { return status } }

func (s *site) subscribe(url string, ids ...string) reply {
	return s.do(http.MethodPost, "/v1/watchers", encode(struct {
		URL string   `json:"url"`
		IDs []string `json:"capability_ids,omitempty"`
	}{url, ids}))
}

func (s *site) watch(status func(int) int, ids ...string) watcher {
	url, notices := s.receiver(status)
	w := decode[watcher](s.t, s.subscribe(url, ids...).is(http.StatusCreated).body)
	w.notices = notices
	return w
}

// told verifies a watcher's notices and sums them up.
func (s *site) told(w watcher) string {
	var all []string
	for _, document := range w.notices.all() {
		has(s.t, []byte(document), "schema notice_id watcher_id capability_id tier change from to observed_at scorecard signing_key_id signature")
		signed, err := s.keys().Verify([]byte(document), scorecard.ForCards)
		s.must(err)
		n := decode[scorecard.Notice](s.t, signed)
		equal(s.t, "a notice", n.Schema+" "+n.WatcherID, "teppi.notice.v1 "+w.ID)
		equal(s.t, "its card", digest.Of(s.get("/v1/evidence/"+*n.Scorecard).body), *n.Scorecard)
		all = append(all, fmt.Sprint(n.Change, " ", text(n.From), " ", n.To))
	}
	slices.Sort(all)
	return strings.Join(all, "; ")
}

func TestWatchersAreTold(t *testing.T) {
	s := newSite(t)
	c, other := s.Add("https://turns.example/a", ""), s.Add("https://other.example/a", "")
	s.Days(31, good, c)
	s.Review()
	ok := always(http.StatusNoContent)
	one, everything, elsewhere, left := s.watch(ok, c.ID, c.ID), s.watch(ok), s.watch(ok, other.ID), s.watch(ok, c.ID)

	path := "/v1/watchers/" + left.ID
	s.do(http.MethodDelete, path, "").refuses(401, "unauthorized", "Bearer")
	s.do(http.MethodDelete, path, "", "Authorization: Bearer "+one.Token).refuses(404, "not_found", "token")
	s.do(http.MethodDelete, path, "", "Authorization: Bearer "+left.Token).is(http.StatusNoContent)

	before := s.check(c.URL).Band
	s.Days(12, recordtest.Call{Paid: true, Body: junk.Body, PayTo: otherPayee}, c)
	s.Review()
	s.Days(1, recordtest.Call{PayTo: otherPayee}, c)
	s.Review()
	want := fmt.Sprintf("band_fell %s %s; defect_appeared null kept_money; defect_appeared null not_delivering; payee_changed %s %s",
		before, s.check(c.URL).Band, recordtest.Payee, otherPayee)
	equal(t, "a watcher of it", s.told(one), want)
	equal(t, "a watcher of everything", s.told(everything), want)
	equal(t, "a watcher of another", s.told(elsewhere), "")
	equal(t, "one who left", s.told(left), "")
}

func TestNoticesAreRetried(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://moves.example/a", "")
	s.Days(1, recordtest.Call{}, c)
	s.Review()
	shaky := s.watch(func(n int) int { return []int{500, 307, 200}[min(n, 3)-1] })
	gone, dead := s.watch(always(http.StatusGone)), s.watch(always(http.StatusBadGateway))
	move := func(payTo string) {
		s.Days(7, recordtest.Call{PayTo: payTo}, c)
		_, err := s.Queue.Insert(t.Context(), jobs.Review{}, &river.InsertOpts{Queue: jobs.ChoreQueue})
		s.must(err)
		await(t, "the last attempt", func() bool {
			// River's pauses run on the machine's clock.
			return pgtest.Value[bool](t, s.DB, `
				WITH hurry AS (UPDATE river_job SET state = 'available', scheduled_at = now()
					WHERE state IN ('available', 'retryable') AND scheduled_at > now())
				SELECT bool_and(finalized_at IS NOT NULL) FROM river_job`)
		})
	}
	watching := func(w watcher) bool {
		return pgtest.Value[bool](t, s.DB, `SELECT EXISTS (SELECT FROM watchers WHERE id = $1)`, w.ID)
	}

	move(otherPayee)
	equal(t, "attempts at the shaky one", len(shaky.notices.all()), 3)
	equal(t, "attempts at the gone one", len(gone.notices.all()), 1)
	equal(t, "attempts at the dead one", len(dead.notices.all()), 12)
	equal(t, "different documents among the attempts", len(slices.Compact(shaky.notices.all())), 1)
	equal(t, "the shaky one watches", watching(shaky), true)
	equal(t, "the gone one watches", watching(gone), false)
	equal(t, "the dead one watches", watching(dead), true)
	equal(t, "jobs with the receiver's secret",
		pgtest.Value[int](t, s.DB, `SELECT count(*) FROM river_job j WHERE j::text LIKE '%hunter2%'`), 0)
	move(recordtest.Payee)
	equal(t, "the shaky one watches a week later", watching(shaky), true)
	equal(t, "the dead one watches a week later", watching(dead), false)
}

func TestWatchersAreRefused(t *testing.T) {
	s := newSite(t)
	willing, _ := s.receiver(always(http.StatusOK))
	unwilling := s.host(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, willing, http.StatusTemporaryRedirect)
		case "/missing":
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, `{"challenge":"a guess"}`)
		}
	})
	s.subscribe("receiver.example").refuses(400, "bad_request", "https://")
	s.subscribe(willing, "cap_0").refuses(400, "bad_request", "cap_0")
	causes := map[string]string{
		unwilling: "must answer", unwilling + "/moved": "no redirect", unwilling + "/missing": "404",
		"https://private.example": "private", "https://nowhere.example": "does not resolve",
	}
	for url, cause := range causes {
		s.subscribe(url).refuses(400, "challenge_failed", cause)
	}
	equal(t, "watchers", pgtest.Value[int](t, s.DB, `SELECT count(*) FROM watchers`), 0)

	for range 20 - len(causes) {
		s.subscribe(willing).is(http.StatusCreated)
	}
	limited := s.subscribe(willing)
	limited.refuses(429, "rate_limited", "new watchers")
	equal(t, "Retry-After", limited.header.Get("Retry-After"), "60")
	s.Clock.Advance(recordtest.Day)
	s.subscribe(willing).is(http.StatusCreated)

	pgtest.Exec(t, s.DB, `INSERT INTO watchers (id, url, origin, token_hash, everything, created_at)
		SELECT id || n, url, origin, token_hash, everything, created_at FROM watchers, generate_series(1, 6) n`)
	s.subscribe(willing).refuses(409, "too_many_watchers", "origin")
	s.subscribe(unwilling).refuses(409, "too_many_watchers", "capability_ids")
}
