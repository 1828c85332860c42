// Package terms reads an unpaid x402 reply: what is offered, what can be paid,
// and what is wrong with it.
//
// Everything here is a pure function of the reply's bytes, so anyone who holds a
// transcript reaches the same reading. Nothing is fetched, no name is resolved
// and no amount is rescaled. Work is bounded by counting rather than by a
// timer, and a reply that is past one of those bounds is never blamed for it.
package terms

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	// maxHeaderBytes is the longest terms header that raises no defect.
	maxHeaderBytes = 16384
	// maxTermsBytes is the longest header or body that is searched for terms.
	maxTermsBytes = 4 << 20
	// maxOffers is how many entries of accepts are read.
	maxOffers = 4096
)

// Reading is what an unpaid reply says.
type Reading struct {
	// Version is 1 or 2, or 0 if the reply holds no terms.
	Version int
	// Offers holds every listed offer, payable or not, in the seller's order.
	Offers []Offer
	// Defects is sorted by code, and no code is repeated.
	Defects []Defect
	// Rails lists each network and method that is offered, with its own faults. While an EIP-3009 offer can be
	// paid, Offers and Defects pass over the other methods, so that programs which know only that one see no change.
	Rails []Rail
	// Unpaid names the ways of paying that the reply offers and Teppi does not use, such as "mpp".
	Unpaid []string
	// Error is the seller's own reason for the 402, made safe to print.
	Error string
	// OutputSchema is nil unless the reply holds a usable schema of the paid response.
	OutputSchema *Schema
	// OutputExample is the published example of the paid response.
	OutputExample json.RawMessage
	// RouteTemplate is the published path with parameters, such as /ports/:id.
	RouteTemplate string
	// Input is what the seller publishes about the request.
	Input Input
	// Resource and Extensions are the envelope's, as received.
	Resource, Extensions json.RawMessage

	rules *Rules
}

// Input is a seller's description of its request, as received.
type Input struct {
	// Method is the published HTTP method in upper case, or "".
	Method string
	// Example is the Bazaar extension's info.input.
	Example json.RawMessage
	// Schema is the Bazaar extension's schema, which should describe all of info.
	Schema json.RawMessage
	// Fields is a v1 offer's outputSchema.input.
	Fields json.RawMessage
}

// Read interprets an unpaid reply. The body must already be decompressed.
func Read(status int, header http.Header, body []byte) Reading {
	return Current.Read(status, header, body)
}

// Read interprets an unpaid reply under these rules.
func (rules *Rules) Read(status int, header http.Header, body []byte) Reading {
	r := Reading{rules: rules}
	if status != http.StatusPaymentRequired {
		r.raise(statusDefect(status, header))
		return r
	}
	used, inBody := r.locate(header, body)
	r.noteChallenges(header)
	if used.version != 0 {
		r.readEnvelope(used)
		r.readPublished(used, inBody)
	}
	slices.SortFunc(r.Defects, func(a, b Defect) int { return strings.Compare(a.Code, b.Code) })
	return r
}

func (r *Reading) readEnvelope(e envelope) {
	resource := e.Get("resource")
	extensions := e.Get("extensions")
	r.Version = e.version
	r.Resource = resource.Raw()
	r.Extensions = extensions.Raw()
	r.Error = printable(e.Get("error").String(), 300)
	if v := e.Get("x402Version"); v.IsText() {
		r.raise(defect(NonstandardField, "x402Version is the string %s, not a number.", show(v)))
	}
	if e.version == 2 && resource.String() == "" {
		r.raise(defect(MissingField, "The terms have no resource."))
	}
	switch {
	case len(e.accepts) == 0 && extensions.Get("sign-in-with-x").Present():
		r.raise(defect(EmptyAccepts, "The terms ask for a sign-in and offer nothing for sale.").excused())
	case len(e.accepts) == 0:
		r.raise(defect(EmptyAccepts, "The terms have no list of offers: accepts is %s.", show(e.Get("accepts"))))
	default:
		r.readOffers(e)
	}
}

// Codes returns the codes of the defects. It is never nil.
func (r Reading) Codes() []string {
	codes := make([]string, len(r.Defects))
	for i, d := range r.Defects {
		codes[i] = d.Code
	}
	return codes
}

// raise keeps the first defect of each code, unless a later one adds the blame.
func (r *Reading) raise(d Defect) { r.Defects = withDefect(r.Defects, d) }

func withDefect(all []Defect, d Defect) []Defect {
	i := slices.IndexFunc(all, func(have Defect) bool { return have.Code == d.Code })
	if i < 0 {
		return append(all, d)
	}
	if d.SellersFault && !all[i].SellersFault {
		all[i] = d
	}
	return all
}

// envelope is a JSON object whose x402Version is 1 or 2. The zero value is no terms.
type envelope struct {
	loose.Value
	version int
	accepts []loose.Value
}

func parseEnvelope(data []byte) envelope {
	if len(data) > maxTermsBytes {
		return envelope{}
	}
	e := envelope{Value: loose.Parse(data)}
	switch v := e.Get("x402Version"); {
	case v.Text() == "1" || v.IsNumber() && parseDecimal(v.String()) == decimal{digits: "1"}:
		e.version = 1
	case v.Text() == "2" || v.IsNumber() && parseDecimal(v.String()) == decimal{digits: "2"}:
		e.version = 2
	default:
		return envelope{}
	}
	for offer := range e.Get("accepts").Items() {
		e.accepts = append(e.accepts, offer)
		if len(e.accepts) == maxOffers {
			break
		}
	}
	return e
}
