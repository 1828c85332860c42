package explorer

import (
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestAdvice(t *testing.T) {
	for _, tt := range []struct {
		tier       scoring.Tier
		band       scoring.Band
		flag, want string
	}{
		{scoring.Outcome, scoring.A, "", "Good to pay: it earned the grade A"},
		{scoring.Delivery, scoring.B, scoring.FlagEvidenceLimited, "Good to pay"},
		{scoring.Outcome, scoring.C, scoring.FlagEvidenceLimited, "Little evidence either way"},
		{scoring.Outcome, scoring.C, "", "Pay with care"},
		{scoring.Outcome, scoring.D, "", "Risky to pay"},
		{scoring.Outcome, scoring.A, scoring.FlagStale, "Out of date"},
		{scoring.Liveness, scoring.A, "", "Paying is untested"},
		{scoring.Liveness, scoring.F, "", "Best avoided"},
		{scoring.Outcome, scoring.Unrated, "", "It has no grade yet"},
	} {
		grade := standings.Grade{Tier: tt.tier, Band: tt.band}
		main := standings.Standing{Grade: grade, Figures: scoring.Figures{Flags: []string{tt.flag}}}
		if got := advise(standings.Endpoint{}, main, standings.Tally{}).Lead; !strings.HasPrefix(got, tt.want) {
			t.Errorf("%v %s: %s", grade, tt.flag, got)
		}
		thief := standings.Endpoint{ByNetwork: standings.ByNetwork{Defects: []scorecard.Finding{{Says: "It keeps money."}}}}
		if got := advise(thief, main, standings.Tally{}).Lead; got != "Do not pay: it keeps money." {
			t.Errorf("%v with a defect: %s", grade, got)
		}
	}
}

func TestRecount(t *testing.T) {
	for want, tally := range map[string]standings.Tally{
		"it passed its 1 paid call":                                                        {Passed: 1},
		"it passed 2 of 3 paid calls":                                                      {Passed: 2, Unseen: 1},
		"we could not see the result of any of its 3 paid calls":                           {Unseen: 3},
		"it failed its 1 paid call, and kept the money":                                    {Failed: 1, Kept: 1},
		"it failed 5 of 10 paid calls, and kept no money for a failure":                    {Passed: 5, Failed: 5, Streak: 1},
		"it failed 5 of 10 paid calls, and kept the money for 2 of those":                  {Passed: 5, Failed: 5, Kept: 2},
		"it failed 4 of 64 paid calls, including the last 4, and kept the money each time": {Passed: 60, Failed: 4, Kept: 4, Streak: 4},
	} {
		if got := recount(tally); got != want {
			t.Errorf("%+v: %s", tally, got)
		}
	}
}
