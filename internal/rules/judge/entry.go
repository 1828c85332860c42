package judge

import (
	"slices"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/scoring"
)

// EntrySchema names the format of an Entry.
const EntrySchema = "teppi.entry.v1"

// Entry is one judged sample, in one tier. It is stored in RFC 8785 form, by
// its hash.
type Entry struct {
	Schema string `json:"schema"`
	scoring.Sample
	CapabilityID    string       `json:"capability_id"`
	Tier            scoring.Tier `json:"tier"`
	VerifierVersion string       `json:"verifier_version"`
	// Trigger and SchemaHash are absent under the first verifier. SchemaHash names the output schema in the terms, if they have one.
	Trigger    Trigger `json:"trigger,omitempty"`
	SchemaHash string  `json:"schema_hash,omitempty"`

	// RequestHash and ResponseHash name the paid request and the answer that was
	// judged or, with no payment, the handshake's.
	RequestHash           *string `json:"request_hash"`
	ResponseHash          *string `json:"response_hash"`
	HandshakeRequestHash  *string `json:"handshake_request_hash"`
	HandshakeResponseHash *string `json:"handshake_response_hash"`

	InputSource string `json:"input_source"`
	// Reasons are the codes that say why it was judged so, the deciding one first.
	Reasons []string `json:"reasons"`
	// Detail places the fault in the output by codes and values, as in "type at /price: number".
	Detail   string   `json:"detail,omitempty"`
	Defects  []Defect `json:"defects"`
	Warnings []string `json:"warnings"`
	// Delivered says whether a paid call gave output that passes. It is null when
	// no call was paid, when a failure was not the seller's, and when the result was unseen.
	Delivered *bool `json:"delivered"`
	// AnswerFingerprint is the same for equal output, whatever its headers.
	AnswerFingerprint string `json:"answer_fingerprint,omitempty"`

	Offer      *Offer      `json:"offer"`
	Listed     *string     `json:"listed"`
	Quote      *string     `json:"quote"`
	Settlement *Settlement `json:"settlement"`
	// ShareTaken is the part of the quote that was taken, where the quote is the ceiling of an upto payment.
	ShareTaken *float64 `json:"share_taken,omitempty"`

	Observed Observation `json:"observed"`
}

// Reason is the one code that says best how the entry came out: the deciding one or, for terms with a fault, that fault.
func (e Entry) Reason() string {
	if len(e.Reasons) == 0 {
		return ""
	}
	if i := slices.IndexFunc(e.Defects, func(d Defect) bool { return d.SellersFault }); e.Reasons[0] == Quoted && i >= 0 {
		return e.Defects[i].Code
	}
	return e.Reasons[0]
}

// PayeeWithoutAccount returns the payee of a call that failed with NoTokenAccount, and is empty for any other.
func (e Entry) PayeeWithoutAccount() string {
	if e.Reason() != NoTokenAccount || e.Offer == nil {
		return ""
	}
	return rails.Fold(e.Offer.PayTo)
}

// Offer is the rail that was chosen.
type Offer struct {
	Network string `json:"network"`
	Asset   string `json:"asset"`
	PayTo   string `json:"pay_to"`
	// Method is how the offer is paid: "solana", "permit2" or "upto". It is absent for EIP-3009.
	Method string `json:"method,omitempty"`
	// Decimals are the token's. They are absent if there are six, as with USDC.
	Decimals int `json:"decimals,omitempty"`
}

// Defect is one thing wrong with the handshake.
type Defect struct {
	// Code is one of package terms, or Unreachable.
	Code string `json:"code"`
	// Blocking is set when it left nothing that could be paid.
	Blocking     bool `json:"blocking"`
	SellersFault bool `json:"sellers_fault"`
}

// Reasons for a verdict. A defect's code can be one too.
const (
	Quoted           = "quoted"
	Unreachable      = "unreachable"
	QuoteAboveListed = "quote_above_listed"
	Passed           = "passed"
	EmptyOutput      = "empty_output"
	MalformedOutput  = "malformed_output"
	BreaksSchema     = "breaks_schema"
	ErrorEnvelope    = "error_envelope"
	FailsAssertion   = "fails_assertion"
	ServerError      = "server_error"
	NoWholeAnswer    = "no_whole_answer"
	RefusedOurInput  = "refused_our_input"
	RefusedUs        = "refused_us"
	RefusedRequest   = "refused_request"
	NeverDelivered   = "never_delivered"
	PastOurLimit     = "past_our_limit"
	PaymentInDoubt   = "payment_in_doubt"
	AnswerLost       = "answer_lost"
	Charged          = "charged"
	NotCharged       = "not_charged"
	Refunded         = "refunded"
	NoNamedField     = "no_named_field"
	EmptyCompletion  = "empty_completion"
	UnlikeExample    = "unlike_example"
	JobFailed        = "job_failed"
	JobLost          = "job_lost"
	JobUnfinished    = "job_unfinished"
	NoPollAddress    = "no_poll_address"
	ResultNotShown   = "result_not_shown"
	SignInRequired   = "sign_in_required"
	NotFollowed      = "not_followed"
	BotChallenge     = "bot_challenge"
	Requoted         = "requoted"
	FacilitatorDown  = "facilitator_down"
	SignedTooShort   = "signed_too_short"
	BlockhashExpired = "blockhash_expired"
	NoTokenAccount   = "no_token_account"
)

// Warnings on an entry, beside PastOurLimit.
const (
	ExampleReturned      = "example_returned"
	WrongTransaction     = "wrong_transaction"
	EmptyResult          = "empty_result"
	TookMoreThanReported = "took_more_than_reported"
)

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func score(ok bool) *float64 {
	if ok {
		return new(1.0)
	}
	return new(0.0)
}
