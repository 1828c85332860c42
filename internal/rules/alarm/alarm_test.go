package alarm_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/testkit/alarmsim"
)

// run reads "." as a pass, "x" as a failure that cost nothing, and "$" as one for which the seller kept the money.
func run(calls string) (s alarm.State) {
	for _, c := range calls {
		s.Add(alarm.Call{Failed: c != '.', KeptMoney: c == '$'})
	}
	return s
}

func TestWhatRaisesAndClearsAnAlarm(t *testing.T) {
	passes := func(n int) string { return strings.Repeat(".", n) }
	type verdict struct {
		failing, keeping, followUp bool
		passesToClear              int
	}
	for calls, want := range map[string]verdict{
		"":                         {},
		"$":                        {followUp: true},
		"$$":                       {followUp: true},
		"$" + passes(9):            {},
		"$$$":                      {failing: true, keeping: true, passesToClear: 14},
		"$x$":                      {failing: true, passesToClear: 14},
		"$$$$$$$$.":                {failing: true, keeping: true, followUp: true, passesToClear: 17},
		"$$$xxxxxxxx":              {failing: true, keeping: true, passesToClear: 18},
		"$$$" + passes(14):         {followUp: true},
		"$$$" + passes(30) + "$$$": {failing: true, keeping: true, passesToClear: 35},
		strings.Repeat("$$$"+passes(200), 9) + "$$$": {failing: true, keeping: true, passesToClear: 140},
	} {
		s := run(calls)
		if got := (verdict{s.Failing.Raised, s.Keeping.Raised, s.Undecided(), s.Failing.PassesToClear()}); got != want {
			t.Errorf("%.60s: got %+v, want %+v", calls, got, want)
		}
	}
}

func TestNoAlarmRestsOnFewerThanThreeFailures(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	raised := 0
	for range 2000 {
		var s alarm.State
		for rate, n := random.Float64()/2, 0; n < 200; n++ {
			failed := random.Float64() < rate
			s.Add(alarm.Call{Failed: failed, KeptMoney: failed && random.IntN(2) == 0})
			for _, test := range []alarm.Test{s.Failing, s.Keeping} {
				if test.Raised && test.Failures < 3 {
					t.Fatalf("raised on %+v", test)
				} else if test.Raised {
					raised++
				}
			}
		}
	}
	if raised == 0 {
		t.Error("no alarm was ever raised")
	}
}

func TestTheSimulationMeetsEveryTarget(t *testing.T) {
	for _, row := range alarmsim.Table(800) {
		t.Logf("%s: %.3g %s", row.Name, row.Measured, row.Unit)
		if !row.Met() {
			t.Errorf("%s: the target is %s", row.Name, row.Target())
		}
	}
}
