package advice

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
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
	quoted := r.quoted()
	if len(quoted) == 0 {
		return nil
	}
	now := quoted[0]
	for _, e := range quoted[1:] {
		if e.Offer.Network == now.Offer.Network && !strings.EqualFold(e.Offer.PayTo, now.Offer.PayTo) {
			found = append(found, finding(findings.PayeeChanged, e.Offer.PayTo, now.Offer.PayTo))
		}
	}
	// Judging wrote both amounts.
	quote, _ := money.Parse(*now.Quote)
	listed, _ := money.Parse(*now.Listed)
	if rose(now) {
		found = append(found, finding(findings.PriceRose, listed.Dollars(), quote.Dollars()))
	}
	if price := r.capability.Price; price != nil && price.Cmp(quote) != 0 {
		found = append(found, finding(findings.PriceUnlikeCatalog, quote.Dollars(), price.Dollars()))
	}
	return found
}

// rose is for an entry with a quote.
func rose(e judge.Entry) bool {
	quote, _ := money.Parse(*e.Quote)
	listed, _ := money.Parse(*e.Listed)
	return quote.Exceeds(listed)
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
