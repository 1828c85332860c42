// Package terms reads an unpaid x402 reply: what is offered, what can be paid,
// and what is wrong with it.
//
// It reads by the rules of the current verifier version, judge.Version. Every
// function depends only on its arguments, so anyone who holds a transcript
// reaches the same reading. docs/defects.md explains each defect code.
package terms

import (
	"net/http"

	"github.com/teppi/teppi/internal/rules/terms"
)

type (
	// Reading is what an unpaid reply says.
	Reading = terms.Reading
	// Offer is one entry of the reply's accepts list.
	Offer = terms.Offer
	// Rail is what the reply offers on one network by one method.
	Rail = terms.Rail
	// Input is a seller's description of its request, as received.
	Input = terms.Input
	// Defect is one thing that is wrong with the reply.
	Defect = terms.Defect
	// Blocks says what a defect keeps from being paid.
	Blocks = terms.Blocks
	// Schema is a compiled JSON Schema. It is safe for concurrent use.
	Schema = terms.Schema
	// InvalidError means that a document breaks its schema, or is not JSON.
	InvalidError = terms.InvalidError
)

// The defect codes.
const (
	NotPaywalled        = terms.NotPaywalled
	Redirected          = terms.Redirected
	InputRejected       = terms.InputRejected
	UnexpectedStatus    = terms.UnexpectedStatus
	NoTerms             = terms.NoTerms
	MalformedHeader     = terms.MalformedHeader
	EmptyAccepts        = terms.EmptyAccepts
	NoSupportedRail     = terms.NoSupportedRail
	BadAsset            = terms.BadAsset
	BadAmount           = terms.BadAmount
	BadPayTo            = terms.BadPayTo
	BadEIP712Domain     = terms.BadEIP712Domain
	BadFacilitator      = terms.BadFacilitator
	NonstandardEncoding = terms.NonstandardEncoding
	TermsMisplaced      = terms.TermsMisplaced
	HeaderBodyMismatch  = terms.HeaderBodyMismatch
	NonstandardField    = terms.NonstandardField
	MissingField        = terms.MissingField
	OversizedHeader     = terms.OversizedHeader
	BadOutputSchema     = terms.BadOutputSchema
)

// A defect blocks the whole reply, one offer, or nothing.
const (
	BlocksReply = terms.BlocksReply
	BlocksOffer = terms.BlocksOffer
	BlocksNone  = terms.BlocksNone
)

// MaxSchemaBytes is the longest schema that is compiled.
const MaxSchemaBytes = terms.MaxSchemaBytes

var (
	// ErrTooCostly means that a schema or a document is past one of our limits.
	// It says nothing of whether either is correct.
	ErrTooCostly = terms.ErrTooCostly
	// ErrBareSchema means that a schema says no more than a type.
	ErrBareSchema = terms.ErrBareSchema
)

// Read interprets an unpaid reply. The body must already be decompressed.
func Read(status int, header http.Header, body []byte) Reading {
	return terms.Read(status, header, body)
}

// Explain returns a fixed sentence for a defect code, or "" for an unknown one.
func Explain(code string) string { return terms.Explain(code) }

// CompileSchema compiles a JSON Schema, as draft 2020-12 unless it names another.
// A reference to any other document is an error.
func CompileSchema(raw []byte) (*Schema, error) { return terms.CompileSchema(raw) }

// SettlementHint returns, in lower case, the transaction hash that a paid reply
// names in its headers, or "". It is only the seller's word.
func SettlementHint(header http.Header) string { return terms.SettlementHint(header) }
