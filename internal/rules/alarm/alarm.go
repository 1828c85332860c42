// Package alarm decides from an endpoint's paid calls whether it is failing, and from all of its probe results which defects it has.
// It is pure, so that teppi verify can repeat it.
//
// The test is a CUSUM: a running sum of the log-likelihood ratio of a failing seller against a sound one, which never goes below zero.
package alarm

import (
	"math"
	"time"

	"github.com/teppi/teppi/internal/rules/judge"
)

// Window is how far back from an endpoint's newest probe result its calls are read.
const Window = 90 * 24 * time.Hour

const (
	// The test tells a seller that fails this share of its calls from one that fails that share.
	failingRate = 0.25
	soundRate   = 0.03

	// Two failures add up to less than raiseAt, so no alarm rests on fewer than three.
	raiseAt  = 6
	clearAt  = 3
	firstCap = 7.5
	// Each relapse doubles the way from the cap down to clearAt, this many times at most.
	mostDoublings = 3
)

var (
	perFailure = math.Log(failingRate / soundRate)
	perPass    = math.Log((1 - failingRate) / (1 - soundRate))
)

// Call is a paid call that passed or failed.
type Call struct {
	At     time.Time
	Failed bool
	// KeptMoney means that it failed, was charged, and was not refunded in full.
	KeptMoney bool
}

// CallOf returns false for a probe result that is nil, or is neither a pass nor a failure.
func CallOf(e *judge.Entry) (Call, bool) {
	if e == nil || e.Delivered == nil {
		return Call{}, false
	}
	return Call{At: e.At, Failed: !*e.Delivered, KeptMoney: e.Honesty != nil && *e.Honesty < 1}, true
}

// Test is one running sum.
type Test struct {
	Raised bool
	// Failures and Calls count from the last time that the sum left zero.
	Failures, Calls int

	sum float64
	// alarms is how often it has been raised.
	alarms int
}

func (t *Test) add(failed bool) {
	if t.sum == 0 {
		t.Failures, t.Calls = 0, 0
	}
	t.Calls++
	if !failed {
		t.sum = max(0, t.sum+perPass)
		t.Raised = t.Raised && t.sum > clearAt
		return
	}
	t.Failures++
	t.sum += perFailure
	if !t.Raised && t.sum >= raiseAt {
		t.Raised = true
		t.alarms++
		if t.alarms > 1 {
			// Follow-ups stop here, so a relapse starts from its cap, and not from wherever the sum happens to be.
			t.sum = t.limit()
		}
	}
	if t.Raised {
		t.sum = min(t.sum, t.limit())
	}
}

func (t Test) limit() float64 {
	return clearAt + math.Ldexp(firstCap-clearAt, min(t.alarms-1, mostDoublings))
}

// PassesToClear is how many passes in a row would end the alarm.
func (t Test) PassesToClear() int {
	if !t.Raised {
		return 0
	}
	return int(math.Ceil((t.sum - clearAt) / -perPass))
}

// State is what an endpoint's calls show so far.
type State struct {
	// Failing counts every failure, and Keeping only those for which the seller kept the money.
	Failing, Keeping Test
	lastFailed       bool
}

// Run takes in calls, the oldest first.
func Run(calls []Call) (s State) {
	for _, c := range calls {
		s.Add(c)
	}
	return s
}

// Add takes in one more call. A failure that cost nothing neither accuses a seller of keeping money nor clears it.
func (s *State) Add(c Call) {
	s.Failing.add(c.Failed)
	if c.KeptMoney || !c.Failed {
		s.Keeping.add(c.KeptMoney)
	}
	s.lastFailed = c.Failed
}

// Undecided reports whether a follow-up is called for. A flagged seller gets none until it passes a call.
func (s State) Undecided() bool {
	return s.Failing.sum+s.Keeping.sum > 0 && (!s.Failing.Raised || !s.lastFailed)
}
