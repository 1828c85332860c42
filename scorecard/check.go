package scorecard

import (
	"time"

	"github.com/teppi/teppi/scoring"
)

// CheckSchema names the format of an Answer.
const CheckSchema = "teppi.check.v1"

// Question is what a buyer asks before paying.
type Question struct {
	URL string `json:"url"`
	// Method, if empty, is whichever the catalog has for the URL, GET first.
	Method string `json:"method,omitempty"`
	// PayTo is the payee that the buyer was quoted, if it has a quote.
	PayTo string `json:"pay_to,omitempty"`
	// Network is where the buyer would pay: a CAIP-2 id such as "eip155:8453", or a short name of x402 v1 such as "base".
	// The answer's Observed and Defects are then that network's.
	Network string `json:"network,omitempty"`
}

// Match says how a question's URL was found in the catalog.
type Match string

// The kinds of match.
const (
	MatchExact Match = "exact"
	// MatchPath is the same route under another query, or a template that covers it.
	MatchPath Match = "path"
	MatchNone Match = "none"
)

// Answer is the reply of /v1/check, signed with a key whose purpose is ForChecks.
type Answer struct {
	Schema string `json:"schema"`
	// URL, Method, PayTo and Network repeat the question, so that the answer can't stand in
	// for another. URL, PayTo and Network are as they were sent, and Method is never empty.
	URL     string  `json:"url"`
	Method  string  `json:"method"`
	PayTo   *string `json:"pay_to"`
	Network *string `json:"network"`

	Matched      Match   `json:"matched"`
	CapabilityID *string `json:"capability_id"`
	// Queued means that the URL is unknown and waits for a free handshake.
	Queued bool `json:"queued"`

	// Scorecard is the hash of the leading card, which the figures come from.
	Scorecard   *string            `json:"scorecard"`
	Band        scoring.Band       `json:"band"`
	Tier        *scoring.Tier      `json:"tier"`
	Composite   *float64           `json:"composite"`
	Ceiling     *float64           `json:"ceiling"`
	Components  scoring.Components `json:"components"`
	SampleCount int                `json:"sample_count"`
	Flags       []string           `json:"flags"`
	// Stale means that the leading card rests on no recent probe.
	Stale bool `json:"stale"`
	// Unseen means that the seller charged for three calls or more whose result Teppi could not see, and has passed none since.
	Unseen bool `json:"unseen"`

	// Why sums the answer up in one sentence.
	Why string `json:"why"`
	// Defects are reasons not to pay. Warnings are not.
	Defects  []Finding `json:"defects"`
	Warnings []Finding `json:"warnings"`
	// InheritedFrom is the id of the capability that some of Defects were proved against, if that is another spelling of URL:
	// the other scheme, or with or without a trailing slash. So there can be defects although Matched is MatchNone.
	InheritedFrom *string  `json:"inherited_from"`
	Observed      Observed `json:"observed"`
	// PayeeRotates means that the observed offer names a new payee from one request to the next, so another payee is no sign of fraud.
	PayeeRotates bool `json:"payee_rotates"`
	// PaidPayees are the payees that Teppi lately paid for this capability, on any network, the newest first. It is never null.
	PaidPayees []string `json:"paid_payees"`
	// Rails has every way to pay the capability that Teppi knows of, whatever network was asked about. It is never null.
	// Those on offer come first. Observed is the first of those or, with Network, the first of those on that network.
	Rails []Rail `json:"rails"`
	// Payee describes PayTo or, without one, the observed payee. It is nil for an
	// address that no capability names.
	Payee *Payee `json:"payee"`
	// Reproduce is a shell command that repeats the handshake, and Recompute one
	// that verifies the card, if there is one.
	Reproduce string  `json:"reproduce"`
	Recompute *string `json:"recompute"`

	AnsweredAt time.Time `json:"answered_at"`
	ExpiresAt  time.Time `json:"expires_at"`
	Signed
}

// Observed is the last offer that the capability made to Teppi. Its fields are
// nil if it has made none, or none on the network that was asked about.
type Observed struct {
	Advertised *Price  `json:"advertised"`
	PayTo      *string `json:"pay_to"`
}

// Rail is one way to pay a capability, and how the calls that Teppi paid that way came out.
type Rail struct {
	RailOffer
	// Calls counts the paid calls of the last 90 days that passed or failed, and Passed those that passed.
	Calls  int `json:"calls"`
	Passed int `json:"passed"`
	// ShareTaken is the mean part of an upto ceiling that the seller took, from 0 to 1. It is nil for any other method, and before a payment.
	ShareTaken *float64 `json:"share_taken,omitempty"`
	// Defects are the reasons not to pay this way. It is never null.
	Defects []Finding `json:"defects"`
}

// RailOffer names a rail, which is a network, a payment method and an asset, and gives the last offer on it.
// An address that starts with 0x compares without regard to case. Any other, such as Solana's, is case-sensitive.
type RailOffer struct {
	// Network is a CAIP-2 id.
	Network string `json:"network"`
	// Method is "eip3009", "permit2", "upto" or "solana". More may be added.
	Method string `json:"method"`
	// Asset is the token's address, and Decimals how many decimal places the token has.
	Asset    string `json:"asset"`
	Decimals int    `json:"decimals"`
	// PayTo and Atomic, the price in the token's smallest unit, are empty if the seller has no sound offer on this rail now.
	PayTo  string `json:"pay_to,omitempty"`
	Atomic string `json:"atomic,omitempty"`
	// PayeeRotates means that the seller names a new payee from one request to the next.
	PayeeRotates bool `json:"payee_rotates,omitempty"`
}

// Price is an amount of a token.
type Price struct {
	Atomic string `json:"atomic"`
	Asset  string `json:"asset"`
}

// Payee sums up the capabilities whose last offer names one address. Any seller
// can name any address, so it is context and never a grade.
type Payee struct {
	Address string `json:"address"`
	Origins int    `json:"origins"`
	Listed  int    `json:"listed"`
	Graded  int    `json:"graded"`
	// BestBand and BestTier are those of the best rated card, paid tiers first.
	BestBand    *scoring.Band `json:"bestBand"`
	BestTier    *scoring.Tier `json:"bestTier"`
	WithDefects int           `json:"withDefects"`
}
