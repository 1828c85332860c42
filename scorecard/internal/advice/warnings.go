package advice

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
)

// noBody is the fingerprint of an empty answer.
var noBody = answer.Output{}.Fingerprint()

var entryWarnings = map[string]string{
	judge.ExampleReturned:  "It answered our own input with its published example.",
	judge.WrongTransaction: "It named another transaction than the one in which it took the payment.",
	judge.PastOurLimit:     "It charged for an answer that is past our size limit, which we could not check.",
}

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
		add(finding("charged_for_failure", "It charged for %s that gave no good answer, out of the last %d.", paidCalls(kept), len(r.attempts)))
	}
	if len(r.handshakes) > 0 {
		for _, d := range r.handshakes[0].Defects {
			add(explain(d))
		}
	}
	for _, f := range slices.Concat(r.ofCalls(), r.ofQuotes()) {
		add(f)
	}
	for _, e := range slices.Concat(r.calls, r.unjudged) {
		for _, code := range e.Warnings {
			// One empty result is no news. See always_empty.
			if says := entryWarnings[code]; says != "" {
				add(finding(code, "%s", says))
			}
		}
	}
	if r.unchanging() {
		add(finding("unchanging_answer", "Different inputs got one and the same answer."))
	}
	return found[len(defects):]
}

func (r recent) ofQuotes() (found []scorecard.Finding) {
	quoted := r.quoted()
	if len(quoted) == 0 {
		return nil
	}
	now := quoted[0]
	for _, e := range quoted[1:] {
		if e.Offer.Network == now.Offer.Network && !strings.EqualFold(e.Offer.PayTo, now.Offer.PayTo) {
			found = append(found, finding("payee_changed", "Its payee has changed from %s to %s.", e.Offer.PayTo, now.Offer.PayTo))
		}
	}
	// Judging wrote both amounts.
	quote, _ := money.Parse(*now.Quote)
	listed, _ := money.Parse(*now.Listed)
	if rose(now) {
		found = append(found, finding("price_rose", "Its price has risen from %s to %s.", listed.Dollars(), quote.Dollars()))
	}
	if price := r.capability.Price; price != nil && price.Cmp(quote) != 0 {
		found = append(found, finding("price_unlike_catalog", "It quotes %s, where the catalog says %s.", quote.Dollars(), price.Dollars()))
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
