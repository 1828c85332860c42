package terms

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/loose"
)

const identifierExtension = "payment-identifier"

var (
	isPaymentID = regexp.MustCompile(`^[A-Za-z0-9_-]{16,128}$`).MatchString
	isSignature = regexp.MustCompile(`^[1-9A-HJ-NP-Za-km-z]{64,88}$`).MatchString
	isTxHash    = regexp.MustCompile(`^0x[0-9a-f]{64}$`).MatchString
)

type paymentV1 struct {
	Version int             `json:"x402Version"`
	Scheme  string          `json:"scheme"`
	Network string          `json:"network"`
	Payload json.RawMessage `json:"payload"`
}

type paymentV2 struct {
	Version    int             `json:"x402Version"`
	Payload    json.RawMessage `json:"payload"`
	Extensions json.RawMessage `json:"extensions,omitempty"`
	Resource   json.RawMessage `json:"resource,omitempty"`
	Accepted   json.RawMessage `json:"accepted"`
}

// Payment returns the request header that pays for one of the reading's offers
// with a signed payload. The seller compares what comes back with what it sent,
// so the offer, resource and extensions are echoed as received. The paymentID is
// sent only if the seller requires one.
func (r Reading) Payment(offer Offer, payload json.RawMessage, paymentID string) (name, value string, err error) {
	entry := loose.Parse(offer.Raw)
	if r.Version == 0 || !offer.Payable || !entry.IsObject() {
		return "", "", errors.New("the offer is not a payable one from a reading")
	}
	if !loose.Parse(payload).IsObject() {
		return "", "", errors.New("the payment payload is not a JSON object")
	}
	if r.Version == 1 {
		return encodePayment("X-PAYMENT", paymentV1{1, offer.Scheme, entry.Get("network").Text(), payload})
	}
	extensions, err := withPaymentID(r.Extensions, paymentID)
	if err != nil {
		return "", "", err
	}
	return encodePayment("PAYMENT-SIGNATURE", paymentV2{2, payload, extensions, r.Resource, offer.Raw})
}

func encodePayment[T paymentV1 | paymentV2](header string, payment T) (name, value string, err error) {
	encoded := loose.Encode(payment)
	if encoded == nil {
		return "", "", errors.New("a part of the payment is not valid JSON")
	}
	return header, base64.StdEncoding.EncodeToString(encoded), nil
}

// WithApproval returns a reading whose payments carry a signed approval of Permit2, as the seller's extension asks.
// Like the official client, it puts the approval's fields after the seller's, and overwrites none of those.
func (r Reading) WithApproval(approval json.RawMessage) Reading {
	extensions := loose.Parse(r.Extensions)
	info := extensions.Get(sponsorExtension, "info")
	theirs := info.Fields()
	for key, value := range loose.Parse(approval).Members() {
		if _, taken := theirs[key]; !taken {
			info = loose.Parse(info.With(key, value.Raw()))
		}
	}
	r.Extensions = put(extensions, info.Raw(), sponsorExtension, "info")
	return r
}

func withPaymentID(received json.RawMessage, id string) (json.RawMessage, error) {
	extensions := loose.Parse(received)
	identifier := extensions.Get(identifierExtension)
	if !identifier.Get("info", "required").Or(identifier.Get("required")).IsTrue() {
		return received, nil
	}
	if !isPaymentID(id) {
		return nil, errors.New("the seller requires a payment id of 16 to 128 letters, digits, - or _")
	}
	return put(extensions, loose.Encode(id), identifierExtension, "info", "id"), nil
}

// put returns the object with value set at the path. Unlike replace, it keeps the keys in their order, as the official client does.
func put(object loose.Value, value json.RawMessage, path ...string) json.RawMessage {
	if len(path) == 0 {
		return value
	}
	return object.With(path[0], put(object.Get(path[0]), value, path[1:]...))
}

// SettlementHint returns, in lower case, the transaction hash that a paid reply
// names in either settlement header, or "". It is only the seller's word, and is
// returned even beside a claim of failure, since that transaction may yet confirm.
func SettlementHint(header http.Header) string {
	for _, result := range settlementResults(header) {
		hash := strings.ToLower(result.Any("transaction", "txHash").Text())
		if isTxHash(hash) && strings.Trim(hash, "0") != "x" {
			return hash
		}
	}
	return ""
}

// Hint is SettlementHint for a transaction on this offer's network.
func (o Offer) Hint(header http.Header) string {
	if o.Method != rails.Solana {
		return SettlementHint(header)
	}
	for _, result := range settlementResults(header) {
		if signature := result.Get("transaction").Text(); isSignature(signature) {
			return signature
		}
	}
	return ""
}

// ReportedAmount returns the atomic units that a paid reply says were taken, or "".
func ReportedAmount(header http.Header) string {
	for _, result := range settlementResults(header) {
		if amount := trimZeros(result.Get("amount").String()); isDigits(amount) && !lessDigits(maxAmount, amount) {
			return amount
		}
	}
	return ""
}

// SettlementErrors returns the reasons that a paid reply's settlement headers give for a failure.
func SettlementErrors(header http.Header) (reasons []string) {
	for _, result := range settlementResults(header) {
		reasons = append(reasons, result.Get("errorReason").Text(), result.Get("errorMessage").Text())
	}
	return reasons
}

func settlementResults(header http.Header) (results []loose.Value) {
	for _, name := range []string{"PAYMENT-RESPONSE", "X-PAYMENT-RESPONSE"} {
		for _, value := range encodedValues(header, name) {
			decoded, _ := decodeHeader(value)
			results = append(results, loose.Parse(decoded))
		}
	}
	return results
}
