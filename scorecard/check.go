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
	// URL, Method and PayTo repeat the question, so that the answer can't stand in
	// for another. URL and PayTo are as they were sent, and Method is never empty.
	URL    string  `json:"url"`
	Method string  `json:"method"`
	PayTo  *string `json:"pay_to"`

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

	// Why sums the answer up in one sentence.
	Why string `json:"why"`
	// Defects are reasons not to pay. Warnings are not.
	Defects  []Finding `json:"defects"`
	Warnings []Finding `json:"warnings"`
	Observed Observed  `json:"observed"`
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
// nil if it has made none.
type Observed struct {
	Advertised *Price  `json:"advertised"`
	PayTo      *string `json:"pay_to"`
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
