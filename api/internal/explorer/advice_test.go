package explorer

import (
	"strings"
	"testing"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

func TestAdvice(t *testing.T) {
	for _, tt := range []struct {
		grade
		flag, want string
	}{
		{grade{scoring.Outcome, scoring.A}, "", "Good to pay: it earned A"},
		{grade{scoring.Delivery, scoring.B}, scoring.FlagEvidenceLimited, "Good to pay"},
		{grade{scoring.Outcome, scoring.C}, scoring.FlagEvidenceLimited, "Little evidence either way"},
		{grade{scoring.Outcome, scoring.C}, "", "Pay with care"},
		{grade{scoring.Outcome, scoring.D}, "", "Risky to pay"},
		{grade{scoring.Outcome, scoring.A}, scoring.FlagStale, "Out of date"},
		{grade{scoring.Liveness, scoring.A}, "", "Paying is untested"},
		{grade{scoring.Liveness, scoring.F}, "", "Best avoided"},
		{grade{scoring.Outcome, scoring.Unrated}, "", "It has no grade yet"},
	} {
		leading := standing{grade: tt.grade, Figures: scoring.Figures{Flags: []string{tt.flag}}}
		if got := advise(subject{}, leading); !strings.HasPrefix(got, tt.want) {
			t.Errorf("%v %s: %s", tt.grade, tt.flag, got)
		}
		if got := advise(subject{Defects: []scorecard.Finding{{Says: "It keeps money."}}}, leading); got != "Do not pay: it keeps money." {
			t.Errorf("%v with a defect: %s", tt.grade, got)
		}
	}
}
