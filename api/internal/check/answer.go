package check

import (
	"cmp"
	"slices"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// newAnswer leaves the summary, the times and the signature to its caller.
func newAnswer(q question, m *standings.Match, origin string) scorecard.Answer {
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: cmp.Or(q.Method, m.Method, q.route.Method),
		Matched: scorecard.MatchNone, CapabilityID: m.CapabilityID, Scorecard: m.CardHash, Band: scoring.Unrated, Tier: m.Tier,
		Flags: []string{}, Defects: m.Defects, Warnings: m.Warnings, InheritedFrom: m.InheritedFrom,
		Stale: m.Stale, Unseen: m.Unseen, PaidPayees: m.PaidPayees, Rails: m.Rails,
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
		addFigures(&a, m.Figures)
		a.Recompute = new("teppi verify " + *m.CapabilityID + " --origin " + text.Quote(origin))
	}
	addOffer(&a, q, m)
	return a
}

// addOffer adds the offer on the buyer's network, and what follows from it.
func addOffer(a *scorecard.Answer, q question, m *standings.Match) {
	warn := func(code string, args ...any) {
		a.Warnings = append(a.Warnings, scorecard.Finding{Defect: code, Says: findings.Warnings.Get(code).Say(args...)})
	}
	offer, offered := m.OfferOn(q.network)
	if offered {
		a.Observed = scorecard.Observed{Advertised: &scorecard.Price{Atomic: offer.Atomic, Asset: offer.Asset}, PayTo: &offer.PayTo}
		a.PayeeRotates = offer.PayeeRotates
	} else if _, elsewhere := m.OfferOn(""); elsewhere {
		warn(findings.NetworkNotOffered)
	}
	// Without the buyer's payee, the summary that was read is of the first offer's.
	if m.Listed > 0 && (q.PayTo != "" || m.Address == offer.PayTo) {
		a.Payee = &m.Payee
	}
	if q.PayTo != "" {
		a.PayTo = &q.PayTo
	}
	if offered && isNewPayee(q, m) {
		warn(findings.PayeeDiffers, offer.PayTo)
	}
}

// isNewPayee reports whether the buyer's payee is one that the endpoint's offers, on the buyer's network, do not account for.
func isNewPayee(q question, m *standings.Match) bool {
	_, offers := m.OfferOn("")
	return q.PayTo != "" && offers && !slices.ContainsFunc(m.Rails, func(r scorecard.Rail) bool {
		return (q.network == "" || r.Network == q.network) && (r.PayeeRotates || r.PayTo == rails.Fold(q.PayTo))
	})
}
