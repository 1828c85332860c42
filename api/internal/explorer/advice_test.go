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
		if got := advise(standings.Endpoint{}, main, standings.PaidCalls{}); !strings.HasPrefix(got, tt.want) {
			t.Errorf("%v %s: %s", grade, tt.flag, got)
		}
		thief := standings.Endpoint{Defects: []scorecard.Finding{{Says: "It keeps money."}}}
		if got := advise(thief, main, standings.PaidCalls{}); got != "Do not pay: it keeps money." {
			t.Errorf("%v with a defect: %s", grade, got)
		}
	}
}
