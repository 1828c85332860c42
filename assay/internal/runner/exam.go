package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/dialect"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
)

const (
	// giveUpAfter is more unanswered cases in a row than a round has kinds.
	giveUpAfter = 12
	// step is how many cases a host gets before it waits for the others, so that a cap cuts them all short alike.
	step = 50
)

// exam is one run under way.
type exam struct {
	*Runner
	budget *budget
	// hosts has the reference first.
	hosts []*candidate
	cases *suite.Suite
	asked []*suite.Case
}

// candidate is one host in a run.
type candidate struct {
	*Endpoint
	// lines has one for each of the run's first cases, and is to grow to goal.
	lines []bundle.Line
	goal  int

	silent    atomic.Int32
	heard     atomic.Bool
	explained sync.Once
}

// Run asks every endpoint the cases. While that leaves a host in doubt, it asks
// that host and the reference as many again, as far as the plan allows.
// At the context's deadline it returns what it has, so that one slow host cannot cost the others their grades.
func (r *Runner) Run(ctx context.Context, plan Plan, cases *suite.Suite, endpoints []Endpoint) (*bundle.Run, error) {
	run := &bundle.Run{At: r.Clock.Now(), Model: plan.Model, Operator: plan.Operator, Stance: plan.stance()}
	x := &exam{Runner: r, budget: newBudget(plan), cases: cases, asked: cases.Asked()}
	for i := range endpoints {
		if err := endpoints[i].Uncappable(plan); err != nil && endpoints[i].Problem == nil {
			return nil, err
		}
		x.hosts = append(x.hosts, &candidate{Endpoint: &endpoints[i], goal: len(x.asked)})
	}
	// Without the reference's grade, the others would be paid for in vain.
	reference := x.hosts[0]
	x.examine(ctx, reference, reference.goal, nil)
	if reference.grade().Total == 0 {
		return nil, cmp.Or(ctx.Err(),
			fmt.Errorf("the reference, %s, answered no case (%s), so no other host was asked", reference.Name, reference.lines[0].Reason))
	}
	for x.behind() {
		x.advance(ctx)
	}
	var err error
	if run.Stopped, err = x.resolveDoubts(ctx, plan.limit(cases)); err != nil {
		return nil, err
	}
	run.Suite = x.cases.First(len(reference.lines))
	run.Spent, _ = x.budget.state()
	for _, h := range x.hosts {
		host := h.Host
		host.Asked = len(h.lines)
		run.Hosts = append(run.Hosts, host)
		run.Lines = append(run.Lines, h.lines...)
		tally := bundle.Count(h.lines)[h.Tag]
		r.Log.Info("asked", "host", h.Name, "passed", tally.Passed, "total", tally.Total, "unanswered", tally.Unanswered)
	}
	return run, nil
}

// resolveDoubts asks more cases until no host is in doubt, and returns what stopped it sooner, if anything did.
func (x *exam) resolveDoubts(ctx context.Context, limit int) (stopped bundle.Stop, err error) {
	for ctx.Err() == nil {
		if _, reached := x.budget.state(); reached {
			return bundle.AtCostCap, nil
		}
		if !x.behind() && !x.raiseGoals(limit) {
			return "", nil
		}
		if goal := x.hosts[0].goal; goal > len(x.asked) {
			if x.cases, err = x.cases.Grown(goal); err != nil {
				return "", err
			}
			x.asked = x.cases.Asked()
		}
		x.advance(ctx)
	}
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return bundle.AtTimeLimit, nil
	}
	return "", ctx.Err()
}

// raiseGoals doubles the cases of each host in doubt, and reports whether there
// was one. All are looked at each time: the chain keeps one grade for the
// reference, and its further answers can put a host in doubt again.
func (x *exam) raiseGoals(limit int) (raised bool) {
	reference := x.hosts[0]
	for _, h := range x.hosts[1:] {
		if h.goal >= limit || !h.answering() || !reference.answering() || !h.grade().InDoubt(reference.grade()) ||
			len(bundle.Refusals(x.cases, h.lines, reference.lines)) > 0 {
			continue
		}
		h.goal = min(2*h.goal, limit)
		reference.goal = max(reference.goal, h.goal)
		raised = true
		x.Log.Info("in doubt, so asking more cases", "host", h.Name, "cases", h.goal)
	}
	return raised
}

func (x *exam) behind() bool {
	return slices.ContainsFunc(x.hosts, func(h *candidate) bool { return len(h.lines) < h.goal })
}

// advance takes every host one step towards its goal. The reference keeps a step
// ahead, since the others are spared the cases that it leaves unanswered.
func (x *exam) advance(ctx context.Context) {
	var hosts sync.WaitGroup
	reference := x.hosts[0]
	tried := reference.lines
	// A model's maker that allows no temperature of 0 has reason to, so no host is asked at it.
	shared := reference.dialect.Quirks() & dialect.FixedTemperature
	hosts.Go(func() { x.examine(ctx, reference, reference.goal, nil) })
	for _, h := range x.hosts[1:] {
		h.dialect.Learn(0, shared)
		hosts.Go(func() { x.examine(ctx, h, min(h.goal, len(tried)), tried) })
	}
	hosts.Wait()
}

// examine adds a line for each case of the host's next step, which goes no further than end.
// It skips a case that went unanswered in reference, which is nil for the reference itself. Such
// cases may be the hardest, and the host could fail them though they are outside the reference's total.
func (x *exam) examine(ctx context.Context, h *candidate, end int, reference []bundle.Line) {
	first := len(h.lines)
	cases := x.asked[first:min(first+step, end)]
	lines := make([]bundle.Line, len(cases))
	var requests errgroup.Group
	requests.SetLimit(atOnce)
	for i, c := range cases {
		if reference != nil && reference[first+i].Missed() {
			lines[i] = h.unsent(c, "the reference did not answer this case")
			continue
		}
		requests.Go(func() error {
			lines[i] = x.line(ctx, h, c)
			return nil
		})
	}
	_ = requests.Wait() // no request returns an error
	h.lines = append(h.lines, lines...)
}

func (x *exam) line(ctx context.Context, h *candidate, c *suite.Case) bundle.Line {
	const late = "the run's time was up"
	if h.Problem != nil || h.silent.Load() >= giveUpAfter {
		return h.unsent(c, bundle.Unreachable)
	} else if ctx.Err() != nil {
		return h.unsent(c, late)
	}
	a, afforded := x.ask(ctx, x.budget, h.Endpoint, c)
	switch {
	case !afforded:
		return h.unsent(c, "it could have taken the run over its cost cap")
	case ctx.Err() != nil && (a.again || !a.Answered()):
		return h.unsent(c, late)
	case a.Answered():
		h.silent.Store(0)
		h.heard.Store(true)
	default:
		// Otherwise a host could end its run by refusing a long enough stretch of cases.
		if !a.Rejected() || !h.heard.Load() {
			h.silent.Add(1)
		}
		h.explained.Do(func() {
			x.Log.Warn("a case went unanswered, and does not count", "host", h.Name, "why", a.Reason, "detail", a.detail)
		})
	}
	return a.Line
}

func (h *candidate) unsent(c *suite.Case, why string) bundle.Line {
	return bundle.Line{Case: c.Name, Tag: h.Tag, HTTP: new(0), Reason: bundle.NotSent + why}
}

func (h *candidate) grade() grade.Grade {
	tally := bundle.Count(h.lines)[h.Tag]
	return grade.Counted(tally.Passed, tally.Total)
}

// answering reports whether the host answered any of its latest cases.
func (h *candidate) answering() bool {
	return slices.ContainsFunc(h.lines[max(0, len(h.lines)-giveUpAfter):], bundle.Line.Answered)
}
