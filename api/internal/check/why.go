package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Why sums an answer up in one sentence, none of which is a seller's text.
func Why(a *scorecard.Answer, paid standings.PaidCalls) string {
	failed := slices.IndexFunc(a.Warnings, func(f scorecard.Finding) bool { return f.Defect == scorecard.PaidCallsFailed })
	switch {
	case len(a.Defects) > 0:
		// The last is the gravest: money kept, then failed calls, then the unpaid request.
		says, _, _ := strings.Cut(a.Defects[len(a.Defects)-1].Says, ". ")
		says = lowerFirst(strings.TrimSuffix(says, "."))
		if a.InheritedFrom != nil {
			return "Do not pay: at another spelling of this URL, " + says + "."
		}
		return "Do not pay: " + says + "."
	case a.Queued:
		return "We have no record of this URL, and will send it an unpaid request soon."
	case a.Matched == scorecard.MatchNone:
		return "We have no record of this URL."
	case failed >= 0:
		return a.Warnings[failed].Says
	case a.Band == scoring.Unrated && slices.Contains(a.Flags, scoring.FlagOutcomeUnseen):
		return "It has no grade, because we could not see the result of calls that it charged for: " + facts(paid) + "."
	case a.Band == scoring.Unrated && paid.Calls > 0:
		return "It has no grade yet: " + facts(paid) + "."
	case a.Tier == nil:
		return "It is in the catalog, but no probe of it is published yet."
	case a.Band == scoring.Unrated:
		return "It has no grade yet: the evidence is too little or too recent, at " + evidence(a) + "."
	}
	sentence := "It earned the grade " + string(a.Band) + " on " + evidence(a)
	switch {
	case slices.Contains(a.Flags, scoring.FlagStale):
		sentence += ", though none is recent"
	case slices.Contains(a.Flags, scoring.FlagOutcomeUnseen):
		sentence += ", held down by other calls whose result we could not see"
	case slices.Contains(a.Flags, scoring.FlagEvidenceLimited):
		sentence += ", and that is too little recent evidence for a higher grade"
	}
	return sentence + "."
}

// facts stand in for a grade until there is one.
func facts(paid standings.PaidCalls) string {
	if paid.LastCall == nil {
		return "none of its paid calls counts"
	}
	when := paid.LastCall.UTC().Format("2 January 2006 at 15:04 UTC")
	switch {
	case paid.Calls > 1:
		return fmt.Sprintf("it passed %d of %d paid calls, and the last call was on %s", paid.Passed, paid.Calls, when)
	case paid.Passed == 1:
		return "it passed its 1 paid call, on " + when
	}
	return "it did not pass its 1 paid call, on " + when
}

func evidence(a *scorecard.Answer) string {
	count, plural := strconv.Itoa(a.SampleCount), "s"
	if a.SampleCount == 1 {
		plural = ""
	}
	switch *a.Tier {
	case scoring.Outcome:
		return count + " paid call" + plural + " checked against its own schema"
	case scoring.Delivery:
		return count + " paid call" + plural + " checked for delivery only"
	}
	return count + " unpaid request" + plural + ", with nothing bought"
}

// lowerFirst leaves a name such as USDC as it is.
func lowerFirst(s string) string {
	if len(s) < 2 || 'A' <= s[1] && s[1] <= 'Z' {
		return s
	}
	return strings.ToLower(s[:1]) + s[1:]
}
