package explorer

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/check"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// advise says in one sentence whether to pay. Its reason is the one that /v1/check gives.
func advise(s subject, leading standing) string {
	a := scorecard.Answer{
		Matched: scorecard.MatchExact, Defects: s.Defects, Warnings: s.Warnings,
		Band: leading.Band, SampleCount: leading.Figures.SampleCount, Flags: leading.Figures.Flags,
	}
	if leading.Tier != "" {
		a.Tier = &leading.Tier
	}
	why := check.Why(&a)
	if len(s.Defects) > 0 || failsUnpaid(s.Warnings) || leading.Band == scoring.Unrated {
		return why
	}
	return stance(leading) + ": " + strings.ToLower(why[:1]) + why[1:]
}

// stance never commends a seller that was not paid, nor warns of one for thin evidence alone.
func stance(s standing) string {
	switch {
	case slices.Contains(s.Figures.Flags, scoring.FlagStale):
		return "Out of date"
	case slices.Contains(s.Figures.Flags, scoring.FlagEvidenceLimited) && s.Tier != scoring.Liveness && s.Band != scoring.B:
		return "Little evidence either way"
	case s.Band == scoring.F:
		return "Best avoided"
	case s.Band == scoring.D:
		return "Risky to pay"
	case s.Tier == scoring.Liveness:
		return "Paying is untested"
	case s.Band == scoring.C:
		return "Pay with care"
	}
	return "Good to pay"
}

// Weakest names the component that cost the leading card the most, if any cost
// it a hundredth.
func (v capabilityView) Weakest() (says string) {
	most := 0.01
	for key, c := range v.Leading.Figures.Components.All() {
		if c != nil && c.Weight*(1-c.Point) > most {
			most = c.Weight * (1 - c.Point)
			says = "It loses the most on " + strings.ToLower(componentWords[key].name) + ", observed at " + score(c.Point) + "."
		}
	}
	return says
}
