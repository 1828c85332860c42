package explorer

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/check"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// advise says in one sentence whether to pay. Its reason is the one that /v1/check gives.
func advise(s standings.Endpoint, main standings.Standing, paid standings.PaidCalls) string {
	a := scorecard.Answer{
		Matched: scorecard.MatchExact, Defects: s.Defects, Warnings: s.Warnings,
		Band: main.Band, SampleCount: main.Figures.SampleCount, Flags: main.Figures.Flags,
	}
	if main.Tier != "" {
		a.Tier = &main.Tier
	}
	why := check.Why(&a, paid)
	if len(s.Defects) > 0 || failsUnpaid(s.Warnings) || main.Band == scoring.Unrated {
		return why
	}
	return stance(main) + ": " + strings.ToLower(why[:1]) + why[1:]
}

// stance never commends a seller that was not paid, nor warns of one for thin evidence alone.
func stance(s standings.Standing) string {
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

// Weakest names the component that cost the main scorecard the most, if any cost
// it a hundredth.
func (v capabilityView) Weakest() (says string) {
	most := 0.01
	for key, c := range v.Main.Figures.Components.All() {
		if c != nil && c.Weight*(1-c.Point) > most {
			most = c.Weight * (1 - c.Point)
			says = "Its weakest point is " + strings.ToLower(componentWords[key].name) + ", where its probes scored " + score(c.Point) + " out of 1."
		}
	}
	return says
}
