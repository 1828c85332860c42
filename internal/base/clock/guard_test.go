package clock_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// moment is what holds for a while, and what the guard must then say.
type moment struct {
	lasts time.Duration
	// wrongBy is the error of the machine's clock, and lag is the age of the newest block.
	wrongBy, lag   time.Duration
	rpcDown, stuck bool

	doubt string
	// nowOff is how far from the true time the guard then is.
	nowOff time.Duration
}

func TestTheGuardFollowsOnlyAClockThatItCanTrust(t *testing.T) {
	for name, moments := range map[string][]moment{
		"a year ahead for twenty seconds": {{}, {wrongBy: year, lasts: 20 * time.Second, doubt: "365 days ahead"}, {}},
		"the same with no chain":          {{rpcDown: true}, {rpcDown: true, wrongBy: year, lasts: time.Hour, doubt: "jumped"}, {rpcDown: true}},
		"set back by 55 seconds":          {{}, {wrongBy: -55 * time.Second, lasts: time.Hour, doubt: "55s behind"}, {}},
		"slow from the start":             {{wrongBy: -55 * time.Second, doubt: "55s behind"}, {}},
		"a year ahead from the start":     {{wrongBy: year, lasts: time.Minute, doubt: "365 days ahead"}, {}},
		"an outage clears no objection": {
			{wrongBy: -time.Minute, doubt: "behind"}, {wrongBy: -time.Minute, rpcDown: true, lasts: time.Hour, doubt: "behind"},
		},
		"a small correction": {{}, {wrongBy: 3 * time.Second, nowOff: 3 * time.Second}},
		"a night's sleep with no chain": {
			{rpcDown: true, wrongBy: -9 * time.Hour, nowOff: -9 * time.Hour},
			{rpcDown: true, lasts: 9 * time.Minute, doubt: "jumped 9h0m0s ahead", nowOff: -9 * time.Hour},
			{rpcDown: true, lasts: 2 * time.Minute},
		},
		"a night's sleep that the chain confirms": {{rpcDown: true, wrongBy: -9 * time.Hour, nowOff: -9 * time.Hour}, {}},
		"a halted chain":               {{}, {stuck: true, lasts: 2 * day}},
		"a node that stays far behind": {{}, {lag: 10 * time.Minute, lasts: time.Minute, doubt: "10m0s ahead"}, {}},
	} {
		t.Run(name, func(t *testing.T) {
			began := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
			now, head := began, began
			machine := clock.NewManual(began.Add(moments[0].wrongBy))
			guard := clock.NewGuard(machine, func() time.Duration { return now.Sub(began) })
			for i, m := range moments {
				chains := []clock.Chain{{Name: "Base", Head: func(context.Context) (time.Time, error) {
					if m.rpcDown {
						return time.Time{}, errors.New("down")
					}
					if !m.stuck {
						head = now.Add(-m.lag)
					}
					return head, nil
				}}}
				for end := now.Add(m.lasts); !now.After(end); {
					now = now.Add(5 * time.Second)
					machine.Set(now.Add(m.wrongBy))
					guard.Compare(t.Context(), chains)
				}
				doubt, off := guard.Doubt(), guard.Now().Sub(now)
				if (doubt == "") != (m.doubt == "") || !strings.Contains(doubt, m.doubt) || off != m.nowOff {
					t.Errorf("moment %d: the doubt is %q and the time is off by %s; want %q and %s", i, doubt, off, m.doubt, m.nowOff)
				}
			}
		})
	}
}

func TestAJumpIsIgnoredBeforeAnyChainIsAsked(t *testing.T) {
	began := time.Now()
	machine := clock.NewManual(began)
	guard := clock.NewGuard(machine, func() time.Duration { return 0 })
	machine.Advance(year)
	if !guard.Now().Equal(began) || guard.Doubt() == "" {
		t.Errorf("it says %s, and doubts %q", guard.Now(), guard.Doubt())
	}
}
