package judge

import (
	"github.com/teppi/teppi/internal/rules/terms"
)

// Version names the rules that make new entries. It changes whenever the same
// evidence could give another entry.
const Version = "2026.12.2"

// Rules are one verifier version. An entry is judged again under the version that it
// names, so a released one never changes: testdata holds a frozen corpus for each.
type Rules struct {
	version string
	terms   *terms.Rules
	// excusesChallenges makes a bot wall's answer to the unpaid request inconclusive.
	excusesChallenges bool
	// describesProbe adds the trigger and the schema's hash to each entry.
	describesProbe bool
	// noTrails marks the first version, which followed a paid call by rules that NewTrail can't retrace.
	noTrails bool
	// purchase is the table for a signed payment. The first rule that applies decides.
	purchase []rule
}

// rule returns the row for a paid call, or false if it does not apply.
type rule func(*call) (row, bool)

var (
	current = &Rules{version: Version, terms: terms.Current, excusesChallenges: true, describesProbe: true, purchase: []rule{
		answerLost, weFailed, challenged, followedInVain, hasOutput, obstructed, paymentInDoubt, paymentNotTaken,
		pastOurLimit, inputBlamed, serverError, noWholeAnswer, notRefused, refused,
	}}
	released = []*Rules{
		{version: "2026.12.1", terms: terms.First, noTrails: true, purchase: []rule{
			answerLost, weFailed, firstHasOutput, paymentInDoubt, firstPastOurLimit, serverError, noWholeAnswer, firstNeverDelivered, refused,
		}},
	}
)

// Under returns the rules of a verifier version, or false if this release does not have it.
func Under(version string) (*Rules, bool) {
	for _, rules := range released {
		if rules.version == version {
			return rules, true
		}
	}
	return current, version == Version
}
