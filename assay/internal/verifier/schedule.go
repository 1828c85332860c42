package verifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	slotHour = 7
	// A run that fails or is killed is tried again, but each try costs money.
	maxAttempts = 3
	retryAfter  = time.Hour
	runTimeout  = 4 * time.Hour
	// askingTime leaves the rest of runTimeout for keeping and posting the run.
	askingTime = runTimeout - 15*time.Minute
)

// Schedule regrades the plans' hosts on Mondays and Thursdays, and a held host
// when its 7 days are up. What is due follows from the tables and the clock, so
// a slot that passes while nothing runs is made up at the next start.
type Schedule struct {
	*Verifier
	Plans  []runner.Plan
	Runner *runner.Runner
	Log    *slog.Logger
	// AlertURL, if set, is posted each alert through Client.
	AlertURL string
	Client   *http.Client
}

// lastSlot is the latest Monday or Thursday at 07:00 UTC that is not after now.
func lastSlot(now time.Time) time.Time {
	slot := now.UTC().Add(-slotHour * time.Hour).Truncate(24 * time.Hour).Add(slotHour * time.Hour)
	for slot.Weekday() != time.Monday && slot.Weekday() != time.Thursday {
		slot = slot.AddDate(0, 0, -1)
	}
	return slot
}

// regrade is one attempt at one occasion.
type regrade struct {
	Model    string `json:"model"`
	Occasion string `json:"occasion"`
	// Hosts narrows the plan, if it is not empty.
	Hosts []string `json:"hosts,omitempty"`
}

// claim returns the runs to begin now, at most one for each model.
func (s *Schedule) claim(ctx context.Context, tx pgx.Tx) (claimed []regrade, err error) {
	if err := postgres.Lock(ctx, tx, postgres.LockAssaySchedule); err != nil {
		return nil, err
	}
	now := s.Clock.Now()
	for _, plan := range s.Plans {
		occasions, err := s.occasions(ctx, tx, plan, now)
		if err != nil {
			return nil, err
		}
		for _, o := range occasions {
			counted, err := tx.Exec(ctx, `
				INSERT INTO assay_occasions AS o (poster, model, occasion, attempts, retry_at)
				SELECT $1, $2, $3, 1, $5 WHERE NOT EXISTS (
					SELECT FROM assay_occasions WHERE poster = $1 AND model = $2 AND NOT done AND retry_at > $4)
				ON CONFLICT (poster, model, occasion) DO UPDATE SET attempts = o.attempts + 1, retry_at = $5
				WHERE NOT o.done AND o.attempts < $6`, s.poster(), o.Model, o.Occasion, now, now.Add(runTimeout), maxAttempts)
			if err != nil {
				return nil, err
			}
			if counted.RowsAffected() == 1 {
				claimed = append(claimed, o)
			}
		}
	}
	return claimed, nil
}

func (s *Schedule) occasions(ctx context.Context, tx pgx.Tx, plan runner.Plan, now time.Time) ([]regrade, error) {
	type lapsed struct {
		ID   int64
		Host string
	}
	notices, err := postgres.All[lapsed](ctx, tx, `
		SELECT id, host FROM assay_notices n WHERE model = $2 AND NOT closed AND reply_by <= $3 AND NOT EXISTS (
			SELECT FROM assay_grades g WHERE poster = $1 AND g.model = n.model AND g.host = n.host AND g.at >= n.reply_by)
		ORDER BY id`, s.poster(), plan.Model, now)
	afresh := regrade{Model: plan.Model}
	for _, n := range notices {
		if plan.Covers(n.Host) {
			afresh.Occasion = fmt.Sprint("notice ", n.ID)
			afresh.Hosts = append(afresh.Hosts, n.Host)
		}
	}
	occasions := []regrade{{Model: plan.Model, Occasion: lastSlot(now).Format("Monday 2006-01-02")}}
	if len(afresh.Hosts) > 0 {
		occasions = append(occasions, afresh)
	}
	return occasions, err
}

// attempt grades and posts. If grading fails, a later review tries again.
func (s *Schedule) attempt(ctx context.Context, o regrade) error {
	const where = ` WHERE poster = $1 AND model = $2 AND occasion = $3`
	var done bool
	if err := s.DB.QueryRow(ctx, `SELECT done FROM assay_occasions`+where, s.poster(), o.Model, o.Occasion).Scan(&done); err != nil || done {
		return err
	}
	run, err := s.grade(ctx, o)
	// A finished run is kept, and a failure is noted, even during a shutdown. A run that a shutdown cuts short is a failure.
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err != nil {
		_, noted := s.DB.Exec(lasting, `UPDATE assay_occasions SET retry_at = $4`+where, s.poster(), o.Model, o.Occasion,
			s.Clock.Now().Add(retryAfter))
		return errors.Join(noted, s.raise(lasting, "run/"+o.Model+"/"+o.Occasion, "", Alert{
			Kind: "run_failed", Model: o.Model, Text: fmt.Sprintf("The run of %s for %s failed: %v", o.Model, o.Occasion, err),
		}))
	}
	err = pgx.BeginFunc(lasting, s.DB, func(tx pgx.Tx) error {
		if _, err := tx.Exec(lasting, `UPDATE assay_occasions SET done = true`+where, s.poster(), o.Model, o.Occasion); err != nil {
			return err
		}
		return s.record(lasting, tx, run)
	})
	if err != nil {
		return err
	}
	return s.postAndAlert(ctx)
}

func (s *Schedule) grade(ctx context.Context, o regrade) (*Run, error) {
	i := slices.IndexFunc(s.Plans, func(p runner.Plan) bool { return p.Model == o.Model })
	if i < 0 {
		return nil, errors.New("the model is no longer in the plan")
	}
	plan := s.Plans[i]
	if len(o.Hosts) > 0 {
		plan = plan.Only(o.Hosts)
	}
	cases, err := plan.Cases("")
	if err != nil {
		return nil, err
	}
	endpoints, err := s.Runner.Resolve(ctx, plan)
	if err != nil {
		return nil, err
	}
	// One host that has vanished must not cost the others their grades.
	for i := range endpoints {
		endpoints[i].Problem = cmp.Or(endpoints[i].Unusable(), endpoints[i].Uncappable(plan))
		if endpoints[i].Problem != nil {
			s.Log.Warn("a host is left out", "model", o.Model, "host", endpoints[i].Name, "why", endpoints[i].Problem)
		}
	}
	if err := errors.Join(endpoints[0].Problem, runner.Estimate(plan, cases, endpoints).Within(plan)); err != nil {
		return nil, err
	}
	asking, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	run, err := s.Runner.Run(asking, plan, cases, endpoints)
	if err != nil {
		return nil, err
	}
	if run.Stopped != "" {
		s.Log.Warn("a run was stopped with cases left to ask", "model", o.Model, "by", run.Stopped)
	}
	sealed, err := run.Seal()
	if err != nil {
		return nil, err
	}
	return Vet(sealed, s.Clock.Now())
}

// postAndAlert posts what is due, and tells people what they should know.
func (s *Schedule) postAndAlert(ctx context.Context) error {
	var raised error
	if err := s.Post(ctx); err != nil {
		raised = s.raise(ctx, "post/"+s.Clock.Now().Format(time.DateOnly), "", Alert{Kind: "post_failed", Text: fmt.Sprint("Could not ", err)})
	}
	return errors.Join(raised, s.alertOverdue(ctx), s.alertNotices(ctx), s.deliver(ctx))
}
