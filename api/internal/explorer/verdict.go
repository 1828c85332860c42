package explorer

import (
	"cmp"
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
)

// result is how a probe came out. Each has a sign, so that colour is never alone.
type result struct{ Class, Sign, Name string }

var (
	passed    = result{"passed", "✓", "Passed"}
	failed    = result{"failed", "×", "Failed, nothing charged"}
	kept      = result{"kept", "$", "Failed, money kept"}
	refunded  = result{"failed", "↩", "Failed, money returned"}
	unseen    = result{"undecided", "…", "Charged, result unseen"}
	repriced  = result{"failed", "≠", "Not the listed price"}
	undecided = result{"undecided", "?", "Not judged"}
	corrected = result{"corrected", "–", "Set aside"}

	results = []result{passed, repriced, failed, refunded, kept, unseen, undecided, corrected}
)

func below1(v *float64) bool { return v != nil && *v < 1 }

// Result goes by the entry's own values, so a page blames nobody whom the grade does not.
func (m mark) Result() result {
	switch {
	case m.Corrected:
		return corrected
	case m.Unseen:
		return unseen
	case below1(m.Honesty):
		return kept
	case m.Charged && m.Honesty != nil && (m.Delivered == nil || !*m.Delivered):
		return refunded
	case below1(m.SchemaConformance), m.Delivered != nil && !*m.Delivered:
		return failed
	case m.Delivered == nil && below1(m.PriceStability):
		return repriced
	case m.SchemaConformance != nil:
		return passed
	}
	return undecided
}

// blame says who was at fault. The entry is nil if it is withheld.
func blame(r result, e *judge.Entry) string {
	switch {
	case r == corrected:
		return "Teppi. A correction has set this result aside, and it counts toward no grade."
	case r == passed:
		return "Nobody."
	case r == unseen:
		return "We can't tell. The call counts as neither a pass nor a failure, though such calls limit how high a grade can be."
	case r == undecided:
		return "Not the seller, as far as we can tell. The call is published, and counts toward no grade."
	case e != nil && slices.Contains(e.Reasons, judge.RefusedOurInput):
		return "We chose the input, so the refusal is not held against the seller. Keeping the money for it is."
	}
	return "The seller."
}

// happened puts an entry's deciding reason into words.
func happened(e *judge.Entry) string {
	if e == nil {
		return "Its result is withheld."
	}
	return meaning(e.Reason())
}

func meaning(code string) string { return cmp.Or(findings.OfProbe(code).Meaning, code) }

var triggerWords = map[judge.Trigger]string{
	judge.FollowUp:     "a follow-up to a failed call",
	judge.Recheck:      "a recheck that someone asked for",
	judge.AfterImport:  "the first request after an import",
	judge.FreeCheck:    "a free check between scheduled probes",
	judge.Confirmation: "a request to confirm a change",
}

// Unscheduled says why a probe was made outside the schedule, and is empty for one that enters a grade.
func (m mark) Unscheduled() string {
	if m.Trigger.Graded() {
		return ""
	}
	return cmp.Or(triggerWords[m.Trigger], string(m.Trigger))
}

var inputWords = map[string]string{
	"operator": "Chosen by Teppi's operator",
	"example":  "The seller's own example",
	"schema":   "Put together by us, from the seller's input schema, a listing or our own values",
	"none":     "None",
}
