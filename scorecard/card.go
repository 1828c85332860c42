// Package scorecard holds the documents that Teppi signs, and checks their
// signatures.
//
// It does no I/O. A document is hashed and signed in its RFC 8785 form, so any
// language can check it.
package scorecard

import (
	"time"

	"github.com/teppi/teppi/scoring"
)

// The formats of the documents.
const (
	CardSchema       = "teppi.scorecard.v1"
	WithdrawalSchema = "teppi.withdrawal.v1"
	ClassSchema      = "teppi.class.v1"
)

// MethodVersion names the method page that new cards cite.
const MethodVersion = "2026.12.2"

// Card is the signed grade of one capability in one tier.
type Card struct {
	Schema       string       `json:"schema"`
	CapabilityID string       `json:"capability_id"`
	Name         string       `json:"name"`
	URL          string       `json:"url"`
	Method       string       `json:"method"`
	Class        string       `json:"class"`
	Tier         scoring.Tier `json:"tier"`
	AsOf         time.Time    `json:"as_of"`

	// P95MS is the trimmed p95 of its latencies, or null if it has none.
	P95MS         *float64 `json:"p95_ms"`
	ClassMedianMS float64  `json:"class_median_ms"`
	// ClassHash names the Class from which the median was taken.
	ClassHash string `json:"class_hash"`
	// DrawsPerDay is stated because more evidence lifts a bound.
	DrawsPerDay float64 `json:"draws_per_day"`
	// LogSize is how much of the log the card rests on.
	LogSize int64 `json:"log_size"`

	scoring.Figures

	// EvidenceHashes names one entry for each sample, in time order.
	EvidenceHashes []string `json:"evidence_hashes"`
	// SettlementTx, RequestHash and ResponseHash are those of the newest settled
	// sample or, on the free tier, of the newest.
	SettlementTx *string `json:"settlement_tx"`
	RequestHash  *string `json:"request_hash"`
	ResponseHash *string `json:"response_hash"`

	WeightsVersion  string `json:"weights_version"`
	VerifierVersion string `json:"verifier_version"`
	MethodURL       string `json:"method_url"`
	// Previous is the hash of the card or withdrawal before it in this tier.
	Previous *string `json:"previous"`
	Signed
}

// Withdrawal ends a card that has lost its last sample or, on a paid tier, its
// last settled payment.
type Withdrawal struct {
	Schema       string       `json:"schema"`
	CapabilityID string       `json:"capability_id"`
	Tier         scoring.Tier `json:"tier"`
	AsOf         time.Time    `json:"as_of"`
	Reason       string       `json:"reason"`
	LogSize      int64        `json:"log_size"`
	Previous     string       `json:"previous"`
	Signed
}

// SmallestClass is the fewest members for which a class has its own median.
const SmallestClass = 5

// Class is one day's list of the rated capabilities behind a class median. With
// no members, each capability is measured against itself.
type Class struct {
	Schema string       `json:"schema"`
	Day    string       `json:"day"`
	Tier   scoring.Tier `json:"tier"`
	// Class is null when the list is the whole tier, as it is for a class of
	// fewer than five.
	Class *string `json:"class"`
	// LogSize is the point in the log at which these were the current cards.
	LogSize int64    `json:"log_size"`
	Members []Member `json:"members"`
}

// Member is one capability's part in a class median.
type Member struct {
	// Card is the hash of its card of the time, which states P95MS.
	Card  string  `json:"card"`
	P95MS float64 `json:"p95_ms"`
}

// Median returns the class median, or false if there are no members.
func (c Class) Median() (ms float64, ok bool) {
	p95s := make([]float64, len(c.Members))
	for i, m := range c.Members {
		p95s[i] = m.P95MS
	}
	return scoring.ClassMedian(p95s), len(p95s) > 0
}

// PaidCallsFailed is the warning for a seller that has failed paid calls and charged for none.
// Such a seller has no paid card, so this is shown ahead of its grade for free handshakes.
const PaidCallsFailed = "paid_calls_failed"

// Finding is something that a buyer should know before paying.
type Finding struct {
	Defect string `json:"defect"`
	Says   string `json:"says"`
}
