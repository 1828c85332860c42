package explorer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/check"
	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// advice is what the top of an endpoint's page says. It gives each fact once.
type advice struct {
	// Lead says whether to pay, and why.
	Lead string
	// Calls says how its paid calls ended, if Lead does not.
	Calls             string
	Defects, Warnings []scorecard.Finding
}

// isCounted reports whether a finding says only what the count of failed calls does.
func isCounted(f scorecard.Finding) bool {
	counted := []string{findings.NotDelivering, findings.KeptMoney, findings.ChargedForFailure, scorecard.PaidCallsFailed}
	return slices.Contains(counted, f.Defect)
}

// advise leads with the count of paid calls, unless another fact decides. Then it gives the reason that /v1/check gives.
func advise(e standings.Endpoint, main standings.Standing, calls standings.Tally) advice {
	a := advice{Defects: e.Defects, Warnings: e.Warnings}
	if calls.Failed > 0 || e.InheritedFrom != "" {
		a.Defects = slices.DeleteFunc(slices.Clone(e.Defects), isCounted)
		a.Warnings = slices.DeleteFunc(slices.Clone(e.Warnings), isCounted)
	}
	answer := scorecard.Answer{
		Matched: scorecard.MatchExact, Defects: e.Defects, Band: main.Band, SampleCount: main.Figures.SampleCount, Flags: main.Figures.Flags,
	}
	if main.Tier != "" {
		answer.Tier = &main.Tier
	}
	if e.InheritedFrom != "" {
		answer.InheritedFrom = &e.InheritedFrom
	}
	reason := check.Why(&answer, standings.PaidCalls{})
	if e.InheritedFrom != "" || len(e.Defects) > 0 && len(a.Defects) == len(e.Defects) {
		a.Lead = reason
		// The reason is the first sentence of the last defect.
		if last := e.Defects[len(e.Defects)-1]; e.InheritedFrom == "" && !strings.Contains(last.Says, ". ") {
			a.Defects = e.Defects[:len(e.Defects)-1]
		}
		if calls.Calls() > 0 {
			a.Calls = look.Sentence(recount(calls))
		}
		return a
	}
	if calls.Calls() > 0 {
		reason = recount(calls) + "."
	}
	var opening string
	switch {
	case isBrokenInPart(e):
		a.Lead = "Do not pay on " + nameNetworks(e.BrokenOn()) + ": " + recountBroken(e) + "."
		if calls.Calls() > 0 {
			a.Calls = "Over all networks, " + reason
		}
		return a
	case len(e.Defects) > 0:
		opening = "Do not pay"
	case isRetired(e):
		opening = "No longer probed"
	case failsUnpaid(e.Warnings):
		opening = "Risky to pay"
	case main.Band != scoring.Unrated:
		opening = stance(main)
	case calls.Calls() > 0:
		opening = "It has no grade yet"
	default:
		a.Lead = reason
		return a
	}
	a.Lead = opening + ": " + strings.ToLower(reason[:1]) + reason[1:]
	return a
}

// recount says how the paid calls ended. There must be some.
func recount(t standings.Tally) string {
	share := func(n int) string {
		switch {
		case t.Calls() == 1:
			return "its 1 paid call"
		case n == t.Calls():
			return "all " + look.Count(n, "paid call")
		}
		return look.Number(n) + " of " + look.Count(t.Calls(), "paid call")
	}
	if t.Failed == 0 {
		if t.Passed == 0 {
			return "we could not see the result of " + strings.Replace(share(t.Unseen), "all ", "any of its ", 1)
		}
		return "it passed " + share(t.Passed)
	}
	says := "it failed " + share(t.Failed)
	if t.Streak > 1 {
		says += fmt.Sprintf(", including the last %d", t.Streak)
	}
	switch {
	case t.Kept == 0:
		return says + ", and kept no money for a failure"
	case t.Failed == 1:
		return says + ", and kept the money"
	case t.Kept == t.Failed:
		return says + ", and kept the money each time"
	}
	return says + ", and kept the money for " + look.Number(t.Kept) + " of those"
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

// LastFailure is its newest failed paid call, or nil.
func (v capabilityView) LastFailure() *explanation.Failure {
	if i := slices.IndexFunc(v.Explanation.Failures, func(f explanation.Failure) bool { return f.Paid }); i >= 0 {
		return &v.Explanation.Failures[i]
	}
	return nil
}

// Alert is the few words that must be read before its grade for one kind of evidence, or is empty.
func (v capabilityView) Alert(tier scoring.Tier) string { return alert(v.Endpoint, v.Main.Grade, tier) }
