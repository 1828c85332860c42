package verifier_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestNoFaultPostsAGradeTwice(t *testing.T) {
	r := newRig(t)
	refuseUpdates := func(column string) func() {
		return func() {
			pgtest.Exec(t, r.DB, `CREATE TRIGGER crash BEFORE UPDATE OF `+column+` ON assay_grades EXECUTE FUNCTION refuse_change()`)
			defer pgtest.Exec(t, r.DB, `DROP TRIGGER crash ON assay_grades`)
			if r.Post(t.Context()) == nil {
				t.Error("the fault went unseen")
			}
		}
	}
	// dieWaiting leaves a transaction in the pool, as a process killed while waiting does.
	dieWaiting := func() {
		ctx, kill := context.WithCancel(t.Context())
		seen := make(chan struct{})
		r.waiting.Store(&seen)
		go func() {
			defer kill()
			select {
			case <-seen:
			case <-time.After(time.Minute):
				t.Error("the verifier never waited for its transaction")
			}
		}()
		if r.Post(ctx) == nil {
			t.Error("a grade was posted with no block")
		}
	}
	faults := map[string]func(){
		"signed but not stored":  refuseUpdates("signed"),
		"mined but not recorded": refuseUpdates("state"),
		"stored but not sent": func() {
			r.refused.Store(new("eth_sendRawTransaction"))
			defer r.refused.Store(nil)
			if r.Post(t.Context()) == nil {
				t.Error("the fault went unseen")
			}
		},
		"sent twice before it is mined": func() {
			r.chain.AutoSeal(false)
			defer r.chain.AutoSeal(true)
			dieWaiting()
			dieWaiting()
		},
		"three posters at once": func() {
			var posters sync.WaitGroup
			for range 3 {
				posters.Go(func() { check(r.Post(t.Context())) })
			}
			posters.Wait()
		},
	}
	runs := 0
	for name, fault := range faults {
		runs++
		r.at(time.Duration(runs) * time.Hour)
		sealed := r.record(r.seal())
		fault()
		r.post(sealed, "posted posted posted")
		r.post(sealed, "posted posted posted")
		check(r.chain.Seal())
		if r.paid() != 3*runs {
			t.Fatalf("%s: %d transactions for %d grades", name, r.paid(), 3*runs)
		}
		for _, g := range must(r.Grades(t.Context(), sealed.Grades.Evidence)) {
			if g.Tx == nil {
				t.Errorf("%s: %s has no transaction", name, g.Result.Host)
			}
		}
	}
}

func TestGradesThatWouldNotCountAreNotPaidFor(t *testing.T) {
	r := newRig(t)
	older := r.seal()
	r.at(time.Hour)
	newer := r.seal()
	r.post(newer, "posted posted posted")
	r.post(older, "superseded superseded superseded")

	// The chain is asked, so even a lost database posts nothing again.
	r.DB = pgtest.New(t)
	r.post(newer, "posted posted posted")

	r.at(2 * time.Hour)
	late := r.record(r.seal())
	r.at(8 * day)
	check(r.Post(t.Context()))
	if state := must(r.Grades(t.Context(), late.Grades.Evidence))[0].State; state != verifier.Expired || r.paid() != 3 {
		t.Errorf("a late grade is %s, after %d transactions", state, r.paid())
	}
	for says, now := range map[string]time.Time{"grade the hosts again": r.clock.Now(), "in the future": monday} {
		if _, err := verifier.Vet(late, now); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestAHostBelowTheReferenceGetsSevenDays(t *testing.T) {
	r := newRig(t)
	notices := func(want int) {
		t.Helper()
		if got := len(must(r.Notices(t.Context()))); got != want {
			t.Errorf("at %s there are %d notices, want %d", r.clock.Now(), got, want)
		}
	}
	grades := func(when time.Duration, broken bool, want string, status grade.Status) {
		t.Helper()
		r.at(when)
		r.broken.Store(broken)
		r.post(r.seal(), "posted "+want+" posted")
		r.wantStatus("shaky", status)
	}
	grades(0, true, "held", grade.Unknown)
	// A lucky run is posted, but does not win the host another 7 days.
	grades(3*day, false, "posted", grade.Pass)

	r.at(7*day - time.Second)
	r.broken.Store(true)
	early := r.seal()
	r.at(7*day + time.Hour)
	r.post(early, "posted held posted")

	grades(7*day+2*time.Hour, true, "posted", grade.Fail)
	grades(10*day, true, "posted", grade.Fail)
	notices(1)
	grades(14*day, false, "posted", grade.Pass)
	grades(17*day, true, "held", grade.Pass)
	notices(2)
}
