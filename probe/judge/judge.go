// Package judge turns what a probe saw into entries, the judged samples that a
// grade is computed from.
//
// Judging depends only on an Observation and the bytes that it names, so a
// stranger who runs it gets the same entry. docs/method.md has the rules.
package judge

import (
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/probe/terms"
)

// Version names the rules that Judge applies. It changes whenever the same
// evidence could give another entry.
const Version = judge.Version

// EntrySchema names the format of an Entry.
const EntrySchema = judge.EntrySchema

type (
	// Observation is everything that judging uses beside the stored bytes.
	Observation = judge.Observation
	// Purchase is the paid side of a probe.
	Purchase = judge.Purchase
	// Attempt is one signed payment and what came of it.
	Attempt = judge.Attempt
	// Settlement is a payment as the chain shows it.
	Settlement = judge.Settlement
	// Exchange is one request and what came back.
	Exchange = judge.Exchange
	// Ending says how an exchange ended.
	Ending = judge.Ending
	// Assertion is something that the operator expects of an answer.
	Assertion = judge.Assertion
	// Source returns the stored bytes that have a given hash.
	Source = judge.Source
	// Verdict is what one probe adds to the record.
	Verdict = judge.Verdict
	// Entry is one judged sample, in one tier.
	Entry = judge.Entry
	// Offer is the offer that was chosen for payment.
	Offer = judge.Offer
	// Defect is one thing that was wrong with the unpaid reply.
	Defect = judge.Defect
)

// The ways in which an exchange can end.
const (
	Complete       = judge.Complete
	TimedOut       = judge.TimedOut
	Cut            = judge.Cut
	TooLarge       = judge.TooLarge
	AddressRefused = judge.AddressRefused
	OurFailure     = judge.OurFailure
)

// Reasons for a verdict. A defect's code can be one too.
const (
	Quoted           = judge.Quoted
	Unreachable      = judge.Unreachable
	QuoteAboveListed = judge.QuoteAboveListed
	Passed           = judge.Passed
	EmptyOutput      = judge.EmptyOutput
	MalformedOutput  = judge.MalformedOutput
	BreaksSchema     = judge.BreaksSchema
	ErrorEnvelope    = judge.ErrorEnvelope
	FailsAssertion   = judge.FailsAssertion
	ServerError      = judge.ServerError
	NoWholeAnswer    = judge.NoWholeAnswer
	RefusedOurInput  = judge.RefusedOurInput
	RefusedUs        = judge.RefusedUs
	RefusedRequest   = judge.RefusedRequest
	NeverDelivered   = judge.NeverDelivered
	PastOurLimit     = judge.PastOurLimit
	PaymentInDoubt   = judge.PaymentInDoubt
	AnswerLost       = judge.AnswerLost
	Charged          = judge.Charged
	NotCharged       = judge.NotCharged
)

// Warnings on an entry, beside PastOurLimit.
const (
	ExampleReturned  = judge.ExampleReturned
	WrongTransaction = judge.WrongTransaction
)

// Judge judges one probe of a capability that has once answered with terms. An
// error means that evidence is missing or the observation is malformed.
func Judge(o Observation, read Source) (Verdict, error) { return judge.Judge(o, read) }

// ReadTerms reads the stored reply to an unpaid request. If there is nothing to
// read, it returns the reason instead: Unreachable, PastOurLimit, or an Ending
// that is ours.
func ReadTerms(ending Ending, stored []byte) (reading terms.Reading, unread string) {
	return judge.ReadTerms(ending, stored)
}
