package check

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// newAnswer leaves the summary, the times and the signature to its caller.
func newAnswer(q question, m *standings.Match, origin string) (scorecard.Answer, error) {
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: cmp.Or(q.Method, m.Method, q.route.Method),
		Matched: scorecard.MatchNone, CapabilityID: m.CapabilityID, Scorecard: m.CardHash, Band: scoring.Unrated, Tier: m.Tier,
		Flags: []string{}, Defects: m.Defects, Warnings: m.Warnings, Observed: scorecard.Observed{PayTo: m.PayTo},
		PaidPayees: []string{}, Rails: []scorecard.Rail{},
	}
	if q.Network != "" {
		a.Network = &q.Network
	}
	probed := q.route
	if m.CapabilityID != nil {
		listed := capability.Address{Method: m.Method, URL: m.URL}
		a.Matched = scorecard.MatchPath
		if listed.URL == q.whole.URL {
			a.Matched = scorecard.MatchExact
		}
		// A template can't be requested, so the buyer's own path stands in for it.
		probed.Method = listed.Method
		if listed.Path() == q.route.Path() {
			probed = listed
		}
	}
	a.Reproduce = "teppi check " + text.Quote(probed.URL) + " --method " + probed.Method
	if m.Figures != nil {
		var g scoring.Figures
		if err := json.Unmarshal(m.Figures, &g); err != nil {
			return a, err
		}
		a.Band = g.Band
		a.Composite = g.Composite
		a.Ceiling = g.Ceiling
		a.Components = g.Components
		a.SampleCount = g.SampleCount
		a.Flags = g.Flags
		a.Recompute = new("teppi verify " + *m.CapabilityID + " --origin " + text.Quote(origin))
	}
	if m.Amount != nil && m.Asset != nil {
		a.Observed.Advertised = &scorecard.Price{Atomic: *m.Amount, Asset: *m.Asset}
	}
	if m.Listed > 0 {
		a.Payee = &m.Payee
	}
	if q.PayTo != "" {
		a.PayTo = &q.PayTo
		if m.PayTo != nil && !strings.EqualFold(*m.PayTo, q.PayTo) {
			says := findings.Warnings.Get(findings.PayeeDiffers).Say(*m.PayTo)
			a.Warnings = append(a.Warnings, scorecard.Finding{Defect: findings.PayeeDiffers, Says: says})
		}
	}
	return a, nil
}
