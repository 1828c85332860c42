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
	refunded  = result{"failed", "↩", "Failed, money returned"}
	unseen    = result{"undecided", "…", "Charged, result unseen"}
	repriced  = result{"failed", "≠", "Not the listed price"}
	undecided = result{"undecided", "?", "Not judged"}
	corrected = result{"corrected", "–", "Set aside"}

	results = []result{passed, repriced, failed, refunded, kept, unseen, undecided, corrected}
)

// facts are what decides a result.
type facts struct {
	Delivered                          *bool
	Charged, Unseen                    bool
	Honesty, Conformance, PriceHolding *float64
	Corrected                          bool
}

func below1(v *float64) bool { return v != nil && *v < 1 }

// Result goes by the entry's own values, so a page blames nobody whom the grade does not.
func (f facts) Result() result {
	switch {
	case f.Corrected:
		return corrected
	case f.Unseen:
		return unseen
	case below1(f.Honesty):
		return kept
	case f.Charged && f.Honesty != nil && (f.Delivered == nil || !*f.Delivered):
		return refunded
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
	case r == unseen:
		return "We can't tell. The call counts as neither a pass nor a failure, though such calls limit how high a grade can be."
	case r == undecided:
		return "Not the seller, as far as we can tell. The call is on record, and counts toward no grade."
	case e != nil && slices.Contains(e.Reasons, judge.RefusedOurInput):
		return "We chose the input, so the refusal is not held against the seller. Keeping the money for it is."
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
	judge.NoNamedField:           "Its answer has none of the fields that its schema names.",
	judge.EmptyCompletion:        "Its model answered with no text and no tool call.",
	judge.UnlikeExample:          "Its answer shares no field with its example, and it has no schema to check against.",
	judge.JobFailed:              "It reported that the job had failed or was cancelled.",
	judge.JobLost:                "The job's address answered that there was no such job, for a minute.",
	judge.JobUnfinished:          "The job had not finished when we stopped polling.",
	judge.NoPollAddress:          "It took the job, and gave no address at which to get the result.",
	judge.ResultNotShown:         "The job's status held no result, and no link to one.",
	judge.SignInRequired:         "The result is behind a sign-in or a further payment.",
	judge.NotFollowed:            "We could not follow its link to the result.",
	judge.BotChallenge:           "A bot wall challenged our request.",
	judge.Requoted:               "It answered the payment with a new price, and charged nothing.",
	judge.FacilitatorDown:        "It could not take the payment, and named its facilitator as the cause.",
	judge.EmptyResult:            "Its answer holds no results, where its example has some.",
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
	"schema":   "Put together by us, from the seller's input schema or a listing",
	"none":     "None",
}

var endingWords = map[judge.Ending]string{
	judge.TimedOut:       "The deadline passed before the answer was whole.",
	judge.Cut:            "The connection failed or was dropped.",
	judge.TooLarge:       "The answer was cut off at our size limit.",
	judge.AddressRefused: reasonWords[string(judge.AddressRefused)],
	judge.OurFailure:     reasonWords[string(judge.OurFailure)],
}
