package advice

import (
	"slices"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
)

// noBody is the fingerprint of an empty answer.
var noBody = answer.Output{}.Fingerprint()

func (r recent) warnings(defects []scorecard.Finding) []scorecard.Finding {
	found := slices.Clone(defects)
	add := func(f scorecard.Finding) {
		if !slices.ContainsFunc(found, func(other scorecard.Finding) bool { return other.Defect == f.Defect }) {
			found = append(found, f)
		}
	}
	if f, found := r.failedUnpaid(); found {
		add(f)
	}
	if kept := count(r.attempts, keptMoney); kept > 0 {
		add(finding(findings.ChargedForFailure, paidCalls(kept), len(r.attempts)))
	}
	if len(r.handshakes) > 0 {
		for _, d := range r.handshakes[0].Defects {
			if r.confirmed(d) {
				add(finding(d.Code))
			}
		}
	}
	for _, f := range slices.Concat(r.ofCalls(), r.ofQuotes()) {
		add(f)
	}
	for _, e := range slices.Concat(r.calls, r.unjudged) {
		for _, code := range e.Warnings {
			// One empty result is no news. See always_empty.
			if findings.Warnings.Get(code).Code != "" {
				add(finding(code))
			}
		}
	}
	if r.unchanging() {
		add(finding(findings.UnchangingAnswer))
	}
	return found[len(defects):]
}

// confirmed reports whether a defect of the newest unpaid request may be reported. One that only a free check has seen may not.
func (r recent) confirmed(d judge.Defect) bool {
	same := func(other judge.Defect) bool { return other.Code == d.Code }
	return r.handshakes[0].Trigger != judge.FreeCheck || len(r.handshakes) > 1 && slices.ContainsFunc(r.handshakes[1].Defects, same)
}

func (r recent) ofQuotes() (found []scorecard.Finding) {
	if len(r.Quotes) == 0 {
		return nil
	}
	shown := r.Quotes[0].Offers[0]
	for _, q := range r.Quotes[1:] {
		if was, offered := q.On(shown); offered && was.PayTo != shown.PayTo && !shown.PayeeRotates {
			found = append(found, finding(findings.PayeeChanged, rails.Display(was.PayTo), rails.Display(shown.PayTo)))
		}
	}
	if len(r.quoted) > 0 && rose(r.quoted[0]) {
		e := r.quoted[0]
		listed, quote := worth(*e.Listed, e.Offer.Decimals), worth(*e.Quote, e.Offer.Decimals)
		found = append(found, finding(findings.PriceRose, listed.Dollars(), quote.Dollars()))
	}
	price := r.capability.Price
	isListed := func(o scorecard.RailOffer) bool { return worth(o.Atomic, o.Decimals).Cmp(*price) == 0 }
	if price != nil && !slices.ContainsFunc(r.Quotes[0].Offers, isListed) {
		found = append(found, finding(findings.PriceUnlikeCatalog, worth(shown.Atomic, shown.Decimals).Dollars(), price.Dollars()))
	}
	return found
}

// rose is for an entry with a quote.
func rose(e judge.Entry) bool {
	return worth(*e.Quote, e.Offer.Decimals).Exceeds(worth(*e.Listed, e.Offer.Decimals))
}

// unchanging reports whether every recent delivery is the same, although the
// requests were not.
func (r recent) unchanging() bool {
	answers, requests := map[string]bool{}, map[string]bool{}
	for _, e := range r.calls {
		// An action that answers with no body has nothing to vary.
		if e.Delivered != nil && *e.Delivered && e.AnswerFingerprint != noBody {
			answers[e.AnswerFingerprint], requests[*e.HandshakeRequestHash] = true, true
		}
	}
	return len(answers) == 1 && len(requests) > 1
}
