// Package alarmsim runs the real alarm and the real random schedule against sellers of known character, with no network or database.
package alarmsim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/rules/alarm"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
	// finality is how long after a call its result is known.
	finality = 16 * time.Minute
	never    = 100 * year
)

// world is one endpoint over time, which is counted from its start.
type world struct {
	random *rand.Rand
	// fails gives the share of calls for which the seller keeps the money at present.
	fails func() float64

	now, scheduledAt, followUpAt, recheckAt, lastRecheck time.Duration

	calls            []alarm.Call
	state            alarm.State
	scheduled, extra int
	flaggedFor       time.Duration
}

var (
	start    = time.Unix(0, 0)
	settings = config.Default().Probe
)

func newWorld(random *rand.Rand, failing float64) *world {
	w := &world{random: random, fails: func() float64 { return failing }, followUpAt: never, recheckAt: never, lastRecheck: -day}
	w.scheduledAt = w.gap(settings.DrawsPerDay)
	return w
}

func (w *world) gap(perDay float64) time.Duration {
	return draws.Rates{New: perDay, Established: perDay}.Next(start, start, w.random).Sub(start)
}

func (w *world) flagged() bool { return w.state.Keeping.Raised }

func (w *world) askForRecheck() {
	if w.now-w.lastRecheck >= day {
		w.lastRecheck, w.recheckAt = w.now, w.now+time.Duration(w.random.Int64N(int64(time.Hour)))
	}
}

// runUntil makes calls until done is true or the time is up, and returns how long that took.
func (w *world) runUntil(limit time.Duration, done func() bool) time.Duration {
	began := w.now
	for done == nil || !done() {
		next := min(w.scheduledAt, w.followUpAt, w.recheckAt)
		known := max(w.now, min(next+finality, began+limit))
		if w.flagged() {
			w.flaggedFor += known - w.now
		}
		w.now = known
		if next+finality > began+limit {
			break
		}
		w.call(next)
	}
	return w.now - began
}

func (w *world) call(at time.Duration) {
	w.extra++
	switch at {
	case w.scheduledAt:
		w.scheduledAt += w.gap(settings.DrawsPerDay)
		w.scheduled++
		w.extra--
	case w.followUpAt:
		w.followUpAt = never
	default:
		w.recheckAt = never
	}
	failed := w.random.Float64() < w.fails()
	call := alarm.Call{At: start.Add(at), Failed: failed, KeptMoney: failed}
	w.calls = append(w.calls, call)
	w.state.Add(call)
	// A pass at the start of the window counts for nothing, so the sum is worked out anew only when a failure leaves it.
	stale := false
	for ; !w.calls[0].At.After(call.At.Add(-alarm.Window)); w.calls = w.calls[1:] {
		stale = stale || w.calls[0].Failed
	}
	if stale {
		w.state = alarm.Run(w.calls)
	}
	if !w.state.Undecided() {
		w.followUpAt = never
	} else if w.followUpAt == never {
		w.followUpAt = w.now + w.gap(settings.FollowUpsPerDay)
	}
}

// Row is one measured figure, beside its target.
type Row struct {
	Key, Name, Unit string
	Measured, Limit float64
	// AtLeast means that more is better.
	AtLeast bool
}

// Met reports whether the target is.
func (r Row) Met() bool { return r.Measured == r.Limit || r.Measured > r.Limit == r.AtLeast }

// Target puts it in words.
func (r Row) Target() string {
	if r.AtLeast {
		return fmt.Sprintf("at least %g", r.Limit)
	}
	return fmt.Sprintf("at most %g", r.Limit)
}

type trials struct {
	runs   int
	random *rand.Rand
}

func (t trials) medianDays(failing float64, run func(*world) time.Duration) float64 {
	all := make([]time.Duration, t.runs)
	for i := range all {
		all[i] = run(newWorld(t.random, failing))
	}
	slices.Sort(all)
	return float64(all[len(all)/2]) / float64(day)
}

// overAYear returns the percentage of the time that a seller is flagged, and the percentage that follow-ups add to its probes.
func (t trials) overAYear(failing float64, live func(*world)) (flagged, spending float64) {
	var flaggedYears float64
	var scheduled, extra int
	for range t.runs {
		w := newWorld(t.random, failing)
		live(w)
		flaggedYears += float64(w.flaggedFor) / float64(w.now)
		scheduled, extra = scheduled+w.scheduled, extra+w.extra
	}
	return 100 * flaggedYears / float64(t.runs), 100 * float64(extra) / float64(scheduled)
}

// gamer steals, except from when it asks for a recheck until the follow-ups have stopped.
func gamer(w *world) {
	for w.now < year {
		w.fails = func() float64 { return 1 }
		w.runUntil(year, w.flagged)
		w.fails = func() float64 { return 0 }
		w.askForRecheck()
		w.runUntil(year, func() bool { return !w.flagged() && !w.state.Undecided() })
	}
}

// Table measures each target over this many seeded runs.
func Table(runs int) []Row {
	t := trials{runs, rand.New(rand.NewPCG(1, 2))} //nolint:gosec // A simulation is meant to repeat.
	untilFlagged := func(w *world) time.Duration { return w.runUntil(year, w.flagged) }
	aYear := func(w *world) { w.runUntil(year, nil) }
	mended := func(ask bool) func(*world) time.Duration {
		return func(w *world) time.Duration {
			w.runUntil(100*day, nil)
			w.fails = func() float64 { return 0 }
			if ask {
				w.askForRecheck()
			}
			return w.runUntil(year, func() bool { return !w.flagged() })
		}
	}
	reported := t.medianDays(1, func(w *world) time.Duration {
		w.askForRecheck()
		return untilFlagged(w)
	})
	fifth, _ := t.overAYear(0.2, aYear)
	honest2, spending := t.overAYear(0.02, aYear)
	honest5, _ := t.overAYear(0.05, aYear)
	gaming, _ := t.overAYear(1, gamer)
	return []Row{
		{Key: "thief", Name: "Steals every call: median time to the defect",
			Unit: "days", Measured: t.medianDays(1, untilFlagged), Limit: 3},
		{Key: "thief_with_recheck", Name: "The same, when a buyer asks for a recheck",
			Unit: "hours", Measured: 24 * reported, Limit: 6},
		{Key: "steals_half", Name: "Steals half: median time to the defect",
			Unit: "days", Measured: t.medianDays(0.5, untilFlagged), Limit: 7},
		{Key: "steals_a_fifth", Name: "Steals a fifth: median time to the defect",
			Unit: "days", Measured: t.medianDays(0.2, untilFlagged), Limit: 25},
		{Key: "steals_a_fifth_flagged", Name: "Steals a fifth: time flagged",
			Unit: "percent", Measured: fifth, Limit: 70, AtLeast: true},
		{Key: "honest_2_flagged", Name: "Honest, 2% charged failures: time flagged",
			Unit: "percent", Measured: honest2, Limit: 0.1},
		{Key: "honest_2_spending", Name: "Honest, 2% charged failures: added spending",
			Unit: "percent", Measured: spending, Limit: 25},
		{Key: "honest_5_flagged", Name: "Honest, 5% charged failures: time flagged",
			Unit: "percent", Measured: honest5, Limit: 1},
		{Key: "mended", Name: "Mended after 100 bad days: median time to clear",
			Unit: "days", Measured: t.medianDays(1, mended(false)), Limit: 5},
		{Key: "mended_with_recheck", Name: "The same, with a recheck",
			Unit: "days", Measured: t.medianDays(1, mended(true)), Limit: 2},
		{Key: "gamer_flagged", Name: "Behaves only after asking for a recheck: time flagged",
			Unit: "percent", Measured: gaming, Limit: 50, AtLeast: true},
	}
}
