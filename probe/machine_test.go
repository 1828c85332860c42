package probe_test

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
)

func waitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline, tick := time.Now().Add(time.Minute), time.Tick(20*time.Millisecond); !done(); <-tick {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// skewed is a machine's clock that is wrong by a number of nanoseconds.
type skewed struct {
	clock.Clock
	by atomic.Int64
}

func (s *skewed) Now() time.Time { return s.Clock.Now().Add(time.Duration(s.by.Load())) }

func TestNothingIsSignedOrScheduledByAWrongClock(t *testing.T) {
	t.Parallel()
	var machine skewed
	r := rig.New(t, rig.Options{Prepare: func(in *install.Installation) {
		machine.Clock = in.Clock
		began := machine.Now()
		in.Clock = clock.NewGuard(&machine, func() time.Duration { return machine.Clock.Now().Sub(began) })
	}})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(c)
	saysSo := func() bool {
		all, err := health.Processes(t.Context(), r.DB)
		must(t, err)
		return len(all) == 1 && slices.ContainsFunc(all[0].Problems, func(p health.Problem) bool { return p.Name == "clock" })
	}
	for i, wrongBy := range []time.Duration{365 * 24 * time.Hour, -55 * time.Second} {
		card := r.Card(c)
		machine.by.Store(int64(wrongBy))
		r.Draw(c)
		for _, job := range []river.JobArgs{jobs.Dispatch{}, jobs.Review{}} {
			_, err := r.Queue.Insert(t.Context(), job, &river.InsertOpts{Queue: jobs.ChoreQueue})
			must(t, err)
		}
		// This is what River leaves when it snoozes a job by the wrong clock.
		putOff, err := r.Queue.Insert(t.Context(), jobs.Fold{}, &river.InsertOpts{Queue: jobs.ChoreQueue, ScheduledAt: time.Now().Add(time.Hour)})
		must(t, err)
		waitUntil(t, "the daemon reports its clock", saysSo)
		waitUntil(t, "the workers have stopped", func() bool { return pgtest.Value[int](t, r.DB, `SELECT count(*) FROM river_leader`) == 0 })

		answer := rig.GetJSON[scorecard.Answer](r, "/v1/check?url="+url.QueryEscape(c.URL))
		if !answer.AnsweredAt.Equal(r.Clock.Now()) || !r.Card(c).AsOf.Equal(card.AsOf) || len(r.Draws(c)) != i+1 {
			t.Errorf("off by %s at %s: answered at %s, with the probes %v", wrongBy, r.Clock.Now(), answer.AnsweredAt, r.Draws(c))
		}

		machine.by.Store(0)
		waitUntil(t, "the job that was put off has run", func() bool {
			job, err := r.Queue.JobGet(t.Context(), putOff.Job.ID)
			return err == nil && job.State == rivertype.JobStateCompleted && !saysSo()
		})
		// The probe that was held back must end before the test moves the clock.
		must(t, r.Driver.Dispatch(t.Context()))
		r.Run(2 * time.Hour)
	}
	wantResults(t, r, c, passed, passed, passed)
}

func TestAProblemThatStopsPaymentsBlamesNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Health.Raise(health.Problem{Name: "test", Says: "The disk is nearly full.", StopsPayments: true})
	r.Probe(c)
	r.Health.Clear("test")
	r.Probe(c)
	wantResults(t, r, c, result{outcome: "needs_operator"}, passed)
}

func TestAProbeThatLosesItsJobsIsStillFinished(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	plain := r.Add(r.Seller("honest"), catalog.Addition{})
	slow := r.Add(byJob(r, "slow", func(c *sellers.Call, age time.Duration) {
		if age < 6*time.Minute {
			stillRunning(c)
			return
		}
		c.Deliver()
	}), catalog.Addition{})
	r.Draw(plain, slow)
	must(t, r.Driver.Dispatch(t.Context()))
	must(t, r.Daemon.Stop())
	open := river.NewJobListParams().Queues(jobs.SettleQueue, jobs.FollowQueue).States(rivertype.JobStateAvailable,
		rivertype.JobStateScheduled)
	cancelled := 0
	must(t, jobs.Each(t.Context(), r.Queue, open, func(id int64) error {
		cancelled++
		_, err := r.Queue.JobCancel(t.Context(), id)
		return err
	}))
	if cancelled < 2 {
		t.Fatalf("only %d jobs were open", cancelled)
	}
	pgtest.Exec(t, r.DB, `INSERT INTO probes (id, capability_id, drawn_at, state) VALUES ('prb_jobless', $1, $2, 'drawn')`,
		plain.ID, r.Clock.Now().Add(time.Second))
	r.Restart()
	r.Run(time.Hour)
	r.Run(time.Hour)
	r.Run(time.Hour)
	wantResults(t, r, plain, passed, result{outcome: "missed"})
	if e := onlyPaidEntry(t, r, slow); e.Delivered == nil || !*e.Delivered || e.LatencyMS != nil {
		t.Errorf("the job is judged %v, and our own delay gives it the latency %v", e.Reasons, e.LatencyMS)
	}
	checkBooks(t, r)
}

func TestAPaidAnswerIsKeptForAsLongAsTheDiskIsFull(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	probeWithAFullDisk(t, r, c)
	wantResults(t, r, c, passed)
}

func TestAResultThatExpiresWhileTheDiskIsFullIsOurFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Driver.PollOnTime = true
	c := r.Add(byJob(r, "expires", func(c *sellers.Call, age time.Duration) {
		if age < time.Hour {
			c.Deliver()
			return
		}
		c.Fail(http.StatusGone, "no such job")
	}), catalog.Addition{})
	probeWithAFullDisk(t, r, c)
	if e := onlyPaidEntry(t, r, c); e.Reasons[0] != string(judge.OurFailure) {
		t.Errorf("it is judged %v", e.Reasons)
	}
}

// probeWithAFullDisk has the database refuse the paid answer for five hours.
func probeWithAFullDisk(t *testing.T, r *rig.Rig, c catalog.Capability) {
	t.Helper()
	pgtest.Exec(t, r.DB, `
		CREATE SEQUENCE refusals;
		CREATE FUNCTION disk_full() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN PERFORM nextval('refusals'); RAISE disk_full; END $$;
		CREATE TRIGGER disk_full BEFORE UPDATE ON probes FOR EACH ROW WHEN (NEW.state IN ('answered', 'following'))
			EXECUTE FUNCTION disk_full()`)
	r.Draw(c)
	_, err := r.Queue.Insert(t.Context(), jobs.Dispatch{}, &river.InsertOpts{Queue: jobs.ChoreQueue})
	must(t, err)
	refusals := func() int {
		return pgtest.Value[int](t, r.DB, `SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM refusals`)
	}
	waitUntil(t, "the answer is refused", func() bool { return refusals() > 0 })

	// Hours later the settlement job runs, and must not give the answer up as lost.
	must(t, r.Driver.MoveTo(t.Context(), r.Clock.Now().Add(5*time.Hour)))
	before := refusals()
	waitUntil(t, "it is refused again", func() bool { return refusals() > before })
	pgtest.Exec(t, r.DB, `DROP TRIGGER disk_full ON probes`)
	r.Run(time.Hour)
	r.Run(time.Hour)
}

// A paid request that has not returned looks the same to the settlement job whether it waits for the seller or for memory.
func TestAPaidAnswerThatIsStillAwaitedIsNotGivenUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	var charged atomic.Bool
	blocked, release := context.WithCancel(t.Context())
	defer release()
	c := r.Add(sellers.Seller{Name: "awaited", Behaviour: sellers.Behaviour{Paid: func(c *sellers.Call) {
		charged.Store(c.Charge())
		<-blocked.Done()
		c.Deliver()
	}}}, catalog.Addition{})
	r.Draw(c)
	_, err := r.Queue.Insert(t.Context(), jobs.Dispatch{}, &river.InsertOpts{Queue: jobs.ChoreQueue})
	must(t, err)
	waitUntil(t, "the seller has charged", charged.Load)

	must(t, r.Driver.MoveTo(t.Context(), r.Clock.Now().Add(5*time.Hour)))
	id := pgtest.Value[string](t, r.DB, `SELECT probe_id FROM receipts`)
	settle, err := r.Queue.Insert(t.Context(), jobs.Settle{ProbeID: id}, nil)
	must(t, err)
	waitUntil(t, "the settlement job has run", func() bool {
		return pgtest.Value[bool](t, r.DB, `SELECT attempted_at IS NOT NULL AND state <> 'running' FROM river_job WHERE id = $1`, settle.Job.ID)
	})
	if state := pgtest.Value[string](t, r.DB, `SELECT state FROM probes WHERE id = $1`, id); state != "paying" {
		t.Errorf("the probe is %s before its answer is in", state)
	}
}
