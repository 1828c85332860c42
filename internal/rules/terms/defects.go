package terms

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/teppi/teppi/internal/rules/loose"
)

// The defect codes.
const (
	NotPaywalled        = "not_paywalled"
	Redirected          = "redirected"
	InputRejected       = "input_rejected"
	UnexpectedStatus    = "unexpected_status"
	NoTerms             = "no_terms"
	MalformedHeader     = "malformed_header"
	EmptyAccepts        = "empty_accepts"
	NoSupportedRail     = "no_supported_rail"
	BadAsset            = "bad_asset"
	BadAmount           = "bad_amount"
	BadPayTo            = "bad_pay_to"
	BadEIP712Domain     = "bad_eip712_domain"
	NonstandardEncoding = "nonstandard_encoding"
	TermsMisplaced      = "terms_misplaced"
	HeaderBodyMismatch  = "header_body_mismatch"
	NonstandardField    = "nonstandard_field"
	MissingField        = "missing_field"
	OversizedHeader     = "oversized_header"
	BadOutputSchema     = "bad_output_schema"
)

// Blocks says what a defect keeps from being paid.
type Blocks string

// What a defect can block.
const (
	BlocksReply Blocks = "reply" // nothing can be paid
	BlocksOffer Blocks = "offer" // one offer is dropped, and another may be payable
	BlocksNone  Blocks = "none"
)

// Defect is one thing wrong with a reply.
type Defect struct {
	Code   string `json:"code"`
	Blocks Blocks `json:"blocks"`
	// SellersFault says whether the defect may count against the seller. It is
	// false for InputRejected, since only the caller knows who chose the input.
	SellersFault bool `json:"sellers_fault"`
	// Says describes the fault in this reply, and is safe to print.
	Says string `json:"says"`
	// Fix tells the seller what to change.
	Fix string `json:"fix"`
}

var catalog = map[string]struct {
	blocks       Blocks
	fault        bool
	explain, fix string
}{
	NotPaywalled: {BlocksReply, false, "The endpoint answers without asking for payment.",
		"If this route is for sale, answer an unpaid request with status 402 and the terms."},
	Redirected: {BlocksReply, false, "The endpoint redirects instead of quoting a price.",
		"List the final address, or answer 402 at this one."},
	InputRejected: {BlocksReply, false, "The endpoint rejects the request before quoting a price.",
		"Answer 402 before checking the input, and publish a method and an example that work."},
	UnexpectedStatus: {BlocksReply, false, "The endpoint answers an unpaid request with an error instead of a price.",
		"Answer an unpaid request with status 402 and the terms, or withdraw the listing."},
	NoTerms: {BlocksReply, true, "The 402 holds no x402 terms.",
		"Send v2 terms in a PAYMENT-REQUIRED header, or v1 terms as the JSON body."},
	MalformedHeader: {BlocksReply, true, "The terms header cannot be read.",
		"Send the whole terms object, with x402Version 1 or 2, as JSON in standard padded base64."},
	EmptyAccepts: {BlocksReply, true, "The terms list no offer.",
		"List at least one offer in the accepts array."},
	NoSupportedRail: {BlocksReply, false, "No offer is of a kind that this prober can pay.",
		"To be probed, add an exact EIP-3009 offer in USDC on Base, Base Sepolia, Polygon, Avalanche or Arbitrum One."},
	BadAsset: {BlocksOffer, true, "An offer's asset is missing, is not an address, or is another network's USDC.",
		"Set asset to the address of USDC on the offer's own network."},
	BadAmount: {BlocksOffer, true, "An offer's amount is not a positive whole number of atomic units.",
		`Write the price as a string of digits in atomic units: $0.01 is "10000".`},
	BadPayTo: {BlocksOffer, true, "An offer's payee is not a usable address.",
		"Set payTo to 0x and the 40 hex digits of an address that you hold."},
	BadEIP712Domain: {BlocksOffer, true, "An offer's signing domain is missing or is not the token's own.",
		`Set extra.name to "USD Coin" ("USDC" on Base Sepolia) and extra.version to "2".`},
	NonstandardEncoding: {BlocksNone, true, "The terms header is not in standard padded base64.",
		"Encode the header with the standard base64 alphabet and keep the padding."},
	TermsMisplaced: {BlocksNone, true, "The terms are not where their version puts them.",
		"Send v2 terms in a header named PAYMENT-REQUIRED, and v1 terms as the JSON body."},
	HeaderBodyMismatch: {BlocksNone, true, "The header and the body list different offers.",
		"Build both copies from the same offers, or send only one."},
	NonstandardField: {BlocksNone, true, "A field has the other version's spelling or the wrong JSON type.",
		"Use amount and CAIP-2 networks in v2, and maxAmountRequired and short names in v1. " +
			"Amounts are strings; x402Version and maxTimeoutSeconds are numbers."},
	MissingField: {BlocksNone, true, "The terms lack a required field.",
		"Give every offer maxTimeoutSeconds, and set resource on the envelope in v2 or on each offer in v1."},
	OversizedHeader: {BlocksNone, true, "The terms header is longer than many clients and proxies accept.",
		"Shorten the examples and schemas until the header fits in 16,384 bytes."},
	BadOutputSchema: {BlocksNone, true, "The published response schema does not compile on its own.",
		"Publish a valid JSON Schema whose every $ref points inside it."},
}

// Explain returns a fixed sentence for a defect code, or "" for an unknown one.
func Explain(code string) string { return catalog[code].explain }

func defect(code, format string, args ...any) Defect {
	kind := catalog[code]
	return Defect{Code: code, Blocks: kind.blocks, SellersFault: kind.fault, Says: fmt.Sprintf(format, args...), Fix: kind.fix}
}

func (d Defect) excused() Defect {
	d.SellersFault = false
	return d
}

func statusDefect(status int, header http.Header) Defect {
	switch {
	case status/100 == 2:
		return defect(NotPaywalled, "The unpaid request was served, with status %d.", status)
	case status/100 == 3:
		return defect(Redirected, "The reply is a %d redirect to %s.", status, quote(strings.Join(headerValues(header, "Location"), ", ")))
	case status == 400 || status == 405 || status == 415 || status == 422:
		return defect(InputRejected, "The request was rejected with status %d before any price was quoted.", status)
	}
	d := defect(UnexpectedStatus, "The status is %d, not 402.", status)
	d.SellersFault = status == 404 || status == 410 || status/100 == 5
	return d
}

const shownRunes = 80

// show writes a seller's value into a message.
func show(v loose.Value) string {
	switch {
	case !v.Present():
		return "absent"
	case v.IsText():
		return quote(v.Text())
	default:
		return printable(v.String(), shownRunes)
	}
}

func quote(s string) string { return strconv.Quote(cut(s, shownRunes)) }

// printable keeps a seller's text from steering a terminal.
func printable(s string, runes int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, cut(s, runes))
}

func cut(s string, runes int) string {
	for i := range s {
		runes--
		if runes < 0 {
			return s[:i] + "…"
		}
	}
	return s
}
