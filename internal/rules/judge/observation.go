package judge

import (
	"time"

	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
)

// Observation is everything that judging uses beside the stored bytes it names.
// Each entry carries its own, so that anyone can judge it again.
type Observation struct {
	ProbeID      string    `json:"probe_id"`
	CapabilityID string    `json:"capability_id"`
	At           time.Time `json:"at"`
	// Trigger is empty for a scheduled probe.
	Trigger Trigger `json:"trigger,omitempty"`
	// InputSource is "operator", "example", "schema" or "none".
	InputSource string `json:"input_source"`
	// OurPath is set when the URL's parameters are not the seller's own example,
	// or the method is only our guess.
	OurPath bool `json:"our_path,omitempty"`
	// FieldsLeftOut is set when the seller describes fields of the request that were not sent.
	FieldsLeftOut bool `json:"fields_left_out,omitempty"`
	// Networks are those among which the rail was chosen.
	Networks []string `json:"networks"`
	// Network and Method name the rail that was paid. Both are empty if it is the EIP-3009 offer that the judge would choose.
	Network string `json:"network,omitempty"`
	Method  string `json:"method,omitempty"`
	// Described are the networks in the terms that are not built in, and that the operator had described.
	Described []terms.Network `json:"described,omitempty"`
	// Listed is the price on record beforehand, or empty if there was none.
	Listed string `json:"listed,omitempty"`
	// Handshake is the unpaid request, and each redirect that was followed.
	Handshake []Exchange `json:"handshake"`
	// Purchase is set when the draw was to be paid.
	Purchase *Purchase `json:"purchase,omitempty"`
}

// Purchase is the paid side of a probe.
type Purchase struct {
	// SchemaHash names an output schema that the seller published within 14
	// days. It is used when this handshake has none.
	SchemaHash string      `json:"schema_hash,omitempty"`
	Assertions []Assertion `json:"assertions,omitempty"`
	// Attempt is set when a payment was signed.
	Attempt *Attempt `json:"attempt,omitempty"`
}

// Attempt is one signed payment and what came of it.
type Attempt struct {
	// Contributor is an opaque name for the wallet.
	Contributor     string `json:"contributor"`
	DeadlineSeconds int    `json:"deadline_seconds"`
	// URL is where the paid request went, against which the seller's links are resolved.
	URL string `json:"url,omitempty"`
	// SignedSeconds is how long the payment stayed valid. It is 0 on Solana, where that depends on the blockhash.
	SignedSeconds int `json:"signed_seconds,omitempty"`
	// Exchanges are the paid request, then each redirect, and each poll that brought
	// news. There are none if we lost the answer.
	Exchanges []Exchange `json:"exchanges"`
	// Honoured says whether the token would have accepted the authorization
	// just after a refusal. It is null if that was not, or could not be, asked.
	Honoured *bool `json:"honoured"`
	// Obstacle is what the chain showed in the payment's way just after a refusal: BlockhashExpired or NoTokenAccount.
	Obstacle string `json:"obstacle,omitempty"`
	// Settlement is null when the chain shows that nothing was charged.
	Settlement *Settlement `json:"settlement"`
	Refunds    []Refund    `json:"refunds,omitempty"`
}

// Settlement is a payment as the chain shows it.
type Settlement struct {
	Network     string `json:"network"`
	Transaction string `json:"transaction"`
	PayTo       string `json:"pay_to"`
	Asset       string `json:"asset"`
	Amount      string `json:"amount"`
}

// Exchange is one request and what came back.
type Exchange struct {
	RequestHash string `json:"request_hash,omitempty"`
	// ResponseHash is empty if no whole head arrived.
	ResponseHash string `json:"response_hash,omitempty"`
	// WaitedMS is the pause before a poll, with the time of any polls that are not listed.
	WaitedMS  float64 `json:"waited_ms,omitempty"`
	ElapsedMS float64 `json:"elapsed_ms"`
	Ending    Ending  `json:"ending"`
	// Late is set when we made the request over a minute after it was due, our process stood still around it, or
	// it followed the paid one and failed on our side.
	Late bool `json:"late,omitempty"`
}

// Ending says how an exchange ended.
type Ending = transcript.Ending

// The ways in which an exchange can end.
const (
	Complete       = transcript.Complete
	TimedOut       = transcript.TimedOut
	Cut            = transcript.Cut
	TooLarge       = transcript.TooLarge
	AddressRefused = transcript.AddressRefused
	OurFailure     = transcript.OurFailure
)

// Evidence lists the hashes of all the bytes that the observation names.
func (o Observation) Evidence() []string {
	var hashes []string
	add := func(hash string) {
		if hash != "" {
			hashes = append(hashes, hash)
		}
	}
	addAll := func(exchanges []Exchange) {
		for _, x := range exchanges {
			add(x.RequestHash)
			add(x.ResponseHash)
		}
	}
	addAll(o.Handshake)
	if o.Purchase != nil {
		add(o.Purchase.SchemaHash)
		if o.Purchase.Attempt != nil {
			addAll(o.Purchase.Attempt.Exchanges)
		}
	}
	return hashes
}

// Refund is a transfer by which the payee sent money back to the wallet that paid.
type Refund struct {
	Transaction string `json:"transaction"`
	LogIndex    uint64 `json:"log_index"`
	Amount      string `json:"amount"`
}
