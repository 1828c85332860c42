package advice

import (
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
)

// ofCalls warns of what the paid calls show beside their failures.
func (r recent) ofCalls() (found []scorecard.Finding) {
	if unseen := count(r.paid, func(e Entry) bool { return e.Unseen }); unseen > 0 {
		f := finding(findings.OutcomeUnseen, paidCalls(unseen), len(r.paid))
		f.Says += " " + findings.Warnings.Get(f.Defect).Fix
		found = append(found, f)
	}
	passes := slices.DeleteFunc(slices.Clone(r.calls), func(e judge.Entry) bool { return e.Reasons[0] != judge.Passed })
	hasResults := func(e judge.Entry) bool { return !slices.Contains(e.Warnings, judge.EmptyResult) }
	if len(passes) >= streak && !slices.ContainsFunc(passes, hasResults) {
		found = append(found, finding(findings.AlwaysEmpty, len(passes)))
	}
	if len(r.unjudged) > 0 && r.unjudged[0].Reasons[0] == judge.FacilitatorDown && r.isNewest(r.unjudged[0]) {
		found = append(found, finding(judge.FacilitatorDown))
	}
	if r.unpaidRises() >= streak {
		found = append(found, finding(findings.PriceKeepsRising))
	}
	return found
}

func (r recent) isNewest(e judge.Entry) bool { return len(r.calls) == 0 || !r.calls[0].At.After(e.At) }

// unpaidRises counts the newest probes in a row at which the price had risen, and was not paid.
func (r recent) unpaidRises() (n int) {
	for _, free := range r.quoted {
		if !free.Trigger.Graded() {
			continue
		}
		sameProbe := func(e judge.Entry) bool { return e.Observed.ProbeID == free.Observed.ProbeID }
		paid := slices.ContainsFunc(slices.Concat(r.calls, r.unjudged), func(e judge.Entry) bool {
			return sameProbe(e) && (e.Honesty != nil || e.Settlement != nil)
		})
		requoted := slices.ContainsFunc(r.unjudged, func(e judge.Entry) bool { return sameProbe(e) && e.Reasons[0] == judge.Requoted })
		if paid || !requoted && !rose(free) {
			break
		}
		n++
	}
	return n
}

// failedUnpaid is for a seller that has failed paid calls and never charged. It has no paid
// scorecard, so its grade for unpaid requests would otherwise be all that a buyer sees.
func (r recent) failedUnpaid() (f scorecard.Finding, found bool) {
	failures := count(r.judged, failed)
	if r.everSettled || failures == 0 {
		return f, false
	}
	return finding(scorecard.PaidCallsFailed, paidCalls(failures), len(r.judged)), true
}
