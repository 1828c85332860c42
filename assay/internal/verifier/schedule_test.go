package verifier_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

type review struct{}

func (review) Kind() string { return "assay_review" }

// start runs the schedule until its first review is done, and returns a
// function that makes another at a given time.
func (r *rig) start() func(sinceMonday time.Duration) {
	queue := must(r.Queue(r.t.Context(), r.Log))
	events, _ := queue.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed)
	check(queue.Start(r.t.Context()))
	r.t.Cleanup(func() { check(queue.StopAndCancel(context.Background())) })
	settle := func() {
		for event := range events {
			if event.Kind == river.EventKindJobFailed {
				r.t.Fatalf("%s: %v", event.Job.Kind, event.Job.Errors)
			}
			if pgtest.Value[bool](r.t, r.DB, `SELECT bool_and(finalized_at IS NOT NULL) FROM assay_grader.river_job`) {
				return
			}
		}
	}
	settle()
	return func(sinceMonday time.Duration) {
		r.at(sinceMonday)
		must(queue.Insert(r.t.Context(), review{}, &river.InsertOpts{Queue: "assay_reviews"}))
		settle()
	}
}

func (r *rig) want(runs int, alerts ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.Sort(r.alerts)
	got := pgtest.Value[int](r.t, r.DB, `SELECT count(DISTINCT evidence) FROM assay_grades`)
	if got != runs || !slices.Equal(r.alerts, alerts) {
		r.t.Errorf("at %s: %d runs and %q, want %d and %q", r.clock.Now(), got, r.alerts, runs, alerts)
	}
	r.alerts = nil
}

func TestTheScheduleRegradesAndPostsAfresh(t *testing.T) {
	r := newRig(t)
	r.broken.Store(true)
	// Teppi leads the default schema's River.
	pgtest.Exec(t, r.DB, `INSERT INTO river_leader (elected_at, expires_at, leader_id) VALUES (now(), now() + '1 day', 'teppi')`)
	reviewAt := r.start()
	r.want(1, "/host below_reference openrouter:shaky", "/operator below_reference openrouter:shaky")
	r.wantStatus("twin", grade.Pass)
	r.wantStatus("shaky", grade.Unknown)

	const thursday = 3*day - 2*time.Hour
	check(r.Reply(t.Context(), must(r.Notices(t.Context()))[0], "Mending it."))
	reviewAt(thursday - time.Second)
	r.want(1, "/operator reply openrouter:shaky")
	reviewAt(thursday)
	r.want(2)
	reviewAt(7*day - time.Second)
	r.want(3)
	r.wantStatus("shaky", grade.Unknown)

	before := r.paid()
	reviewAt(7 * day)
	r.want(4)
	r.wantStatus("shaky", grade.Fail)
	if r.paid() != before+2 {
		t.Errorf("%d grades were posted afresh, want the host's and the reference's", r.paid()-before)
	}
	reviewAt(8 * day)
	r.want(4)
	if n := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM river_job`); n > 0 {
		t.Errorf("%d jobs are in Teppi's queue", n)
	}
}

func TestFailedRunsAreBoundedAndOldGradesAlert(t *testing.T) {
	r := newRig(t)
	reviewAt := r.start()
	r.want(1)
	r.down.Store(true)
	for i, tries := range []bool{true, false, true, false, true, false, false} {
		before := r.chats.Load()
		if reviewAt(3*day + time.Duration(i)*40*time.Minute); (r.chats.Load() > before) != tries {
			t.Errorf("review %d: want a try: %t", i, tries)
		}
	}
	r.want(1, "/operator run_failed")
	reviewAt(5*day + time.Second)
	r.want(1, "/operator grade_overdue openrouter:lab", "/operator grade_overdue openrouter:shaky", "/operator grade_overdue openrouter:twin")

	r.down.Store(false)
	r.refused.Store(new("eth_"))
	reviewAt(7 * day)
	r.want(2, "/operator post_failed")
	r.refused.Store(nil)
	reviewAt(7*day + time.Hour)
	r.want(2)
	r.wantStatus("twin", grade.Pass)
}

func TestReadPlans(t *testing.T) {
	const plan = "[[models]]\r\nmodel = \"m\"\r\nreference = \"openrouter:lab\"\r\n"
	path := filepath.Join(t.TempDir(), "plan.toml")
	for text, says := range map[string]string{
		"\ufeff" + plan:                "",
		"":                             "no [[models]]",
		plan + plan:                    "twice",
		plan + `host = ["direct:a"]`:   `host = ["direct:a"]`,
		plan + `hosts = ["a"]`:         "model 1",
		plan + `hosts = "direct:a"`:    `hosts = "direct:a"`,
		plan + `suite = "absent.json"`: filepath.Join(filepath.Dir(path), "absent.json"),
	} {
		check(os.WriteFile(path, []byte(text), 0o600))
		if _, err := verifier.ReadPlans(path); (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
}
