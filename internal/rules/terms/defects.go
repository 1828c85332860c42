package terms

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/teppi/teppi/internal/rules/findings"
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
	BadFacilitator      = "bad_facilitator"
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

// Explain returns a fixed sentence for a defect code, or "" for an unknown one.
func Explain(code string) string { return findings.TermsDefects.Get(code).Meaning }

func defect(code, format string, args ...any) Defect {
	kind := findings.TermsDefects.Get(code)
	says := fmt.Sprintf(format, args...)
	return Defect{Code: code, Blocks: Blocks(kind.Blocks), SellersFault: kind.SellersFault, Says: says, Fix: kind.Fix}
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
