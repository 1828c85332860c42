package explorer

import (
	"cmp"
	"slices"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// result is how a probe came out. Each has a sign, so that colour is never alone.
type result struct{ Class, Sign, Name string }

var (
	passed    = result{"passed", "✓", "Passed"}
	failed    = result{"failed", "×", "Failed, nothing charged"}
	kept      = result{"kept", "$", "Failed, money kept"}
	repriced  = result{"failed", "≠", "Not the listed price"}
	undecided = result{"undecided", "?", "Not judged"}
	corrected = result{"corrected", "–", "Set aside"}

	results = []result{passed, repriced, failed, kept, undecided, corrected}
)

// facts are what decides a result.
type facts struct {
	Delivered                          *bool
	Charged                            bool
	Honesty, Conformance, PriceHolding *float64
	Corrected                          bool
}

func below1(v *float64) bool { return v != nil && *v < 1 }

// Result goes by the entry's own values, so a page blames nobody whom the grade does not.
func (f facts) Result() result {
	switch {
	case f.Corrected:
		return corrected
	case below1(f.Honesty):
		return kept
	case below1(f.Conformance), f.Delivered != nil && !*f.Delivered:
		return failed
	case f.Delivered == nil && below1(f.PriceHolding):
		return repriced
	case f.Conformance != nil:
		return passed
	}
	return undecided
}

// blame says who was at fault. The entry is nil if it is withheld.
func blame(r result, e *judge.Entry) string {
	switch {
	case r == corrected:
		return "Teppi. A correction has set this entry aside, and it counts toward no grade."
	case r == passed:
		return "Nobody."
	case r == undecided:
		return "Not the seller, as far as we can tell. The payment is on record, and counts toward no grade."
	case e != nil && slices.Contains(e.Reasons, judge.RefusedOurInput):
		return "We chose the input, so the refusal is not held against the seller. Charging for it is."
	}
	return "The seller."
}

var reasonWords = map[string]string{
	judge.Quoted:                 "It answered the unpaid request with its terms.",
	judge.Unreachable:            "It gave no answer to the unpaid request.",
	judge.QuoteAboveListed:       "It quoted more than its listed price, so we did not pay.",
	judge.Passed:                 "It delivered an answer that passes.",
	judge.EmptyOutput:            "Its answer was empty.",
	judge.MalformedOutput:        "Its answer is not well formed.",
	judge.BreaksSchema:           "Its answer breaks the schema that it publishes.",
	judge.ErrorEnvelope:          "It sent an error under a status of success.",
	judge.FailsAssertion:         "Its answer is not the one that this input must give.",
	judge.ServerError:            "It answered the paid request with a server error.",
	judge.NoWholeAnswer:          "No whole answer came by the deadline.",
	judge.RefusedOurInput:        "It refused an input that we chose.",
	judge.RefusedUs:              "It turned our request away.",
	judge.RefusedRequest:         "It refused the paid request.",
	judge.NeverDelivered:         "It accepted the request, and never delivered.",
	judge.PastOurLimit:           "Its answer is past our size limit, so it could not be checked.",
	judge.PaymentInDoubt:         "Our payment may not have been good.",
	judge.AnswerLost:             "We lost its answer before it was stored.",
	judge.ExampleReturned:        "It sent back its own example, whatever we asked.",
	judge.WrongTransaction:       "The transaction that it named is not the one that took our payment.",
	string(judge.OurFailure):     "Our own machine or network failed.",
	string(judge.AddressRefused): "Its name led to an address that we do not dial.",
}

// happened puts an entry's deciding reason into words.
func happened(e *judge.Entry) string {
	switch {
	case e == nil:
		return "Its entry is withheld."
	case len(e.Reasons) == 0:
		return ""
	}
	reason := e.Reasons[0]
	if i := slices.IndexFunc(e.Defects, func(d judge.Defect) bool { return d.SellersFault }); reason == judge.Quoted && i >= 0 {
		reason = e.Defects[i].Code
	}
	return explain(reason)
}

func explain(code string) string { return cmp.Or(reasonWords[code], terms.Explain(code), code) }

var inputWords = map[string]string{
	"operator": "Chosen by Teppi's operator",
	"example":  "The seller's own example",
	"schema":   "Made from the seller's input schema",
	"none":     "None",
}

var endingWords = map[judge.Ending]string{
	judge.TimedOut:       "The deadline passed before the answer was whole.",
	judge.Cut:            "The connection failed or was dropped.",
	judge.TooLarge:       "The answer was cut off at our size limit.",
	judge.AddressRefused: reasonWords[string(judge.AddressRefused)],
	judge.OurFailure:     reasonWords[string(judge.OurFailure)],
}
