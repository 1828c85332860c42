package call

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	// handshakeDeadline allows for a host that sleeps when idle and takes a minute to wake.
	handshakeDeadline = 90 * time.Second
	maxRedirects      = 5
)

// Handshake is an unpaid request and its reading.
type Handshake struct {
	Steps
	Input capability.Input
	// Request is the last one made, which the paid request repeats.
	Request wire.Request
	Reading terms.Reading
	// Unread is why there is no reading, if there is none.
	Unread string
	// Published is what the terms say of the input.
	Published capability.Declared
	// First is the request that taught us the example, if there was one. It has terms.
	First *Handshake
	// EchoesValues means that the path held one of the operator's values, which Published then repeats.
	EchoesValues bool

	described []terms.Network
}

// Request builds the request for an input. A path parameter with no value stays
// in the URL as it is written.
func Request(address capability.Address, in capability.Input) wire.Request {
	target, _ := address.Expand(in)
	u, _ := url.Parse(target) // a normalised URL with escaped values
	req := wire.Request{Method: address.Method, URL: u, Headers: in.Headers}
	if address.Method == http.MethodGet || address.Method == http.MethodDelete && in.Body == "" {
		return req
	}
	// An empty object passes the body parsers that run before a paywall.
	req.Body = in.Body
	if in.ContentType == "" {
		req.Body = cmp.Or(in.Body, "{}")
	}
	for name := range in.Headers {
		if strings.EqualFold(name, "content-type") {
			return req
		}
	}
	return req.With("content-type", cmp.Or(in.ContentType, "application/json"))
}

// Key is the same for two inputs that give the same request.
func Key(address capability.Address, in capability.Input) string {
	request, _ := Request(address, in).Bytes()
	return digest.Of(request)
}

// Usable reports whether a declaration holds a whole input for this address.
func Usable(address capability.Address, d capability.Declared) bool {
	if d.Input == nil || len(d.Missing) > 0 {
		return false
	}
	_, missing := address.Expand(*d.Input)
	return len(missing) == 0
}

// Handshake makes the unpaid request. Unless the input is the operator's, and if
// the terms publish another, it makes the request once more with that: a seller
// is judged on its example of today, and quotes for the input that will be paid.
func (c Caller) Handshake(ctx context.Context, address capability.Address, in capability.Input) Handshake {
	return c.HandshakeWith(ctx, address, in, nil)
}

// HandshakeWith is Handshake, with the operator's values for the fields of which the terms give no example.
func (c Caller) HandshakeWith(ctx context.Context, address capability.Address, in capability.Input, values inputs.Values) Handshake {
	h := c.handshake(ctx, address, in)
	h.EchoesValues = values.InPath(in)
	published := h.Published
	if !in.HasFields() {
		// An input that has fields may be a listing's example, which a value for a name must not replace.
		published = values.Complete(published, address)
	}
	if in.Source == capability.FromOperator || !Usable(address, published) {
		return h
	}
	revised := inputs.Revise(in, *published.Input)
	if Key(address, revised) == Key(address, in) {
		h.Input = revised
		return h
	}
	again := c.handshake(ctx, address, revised)
	again.First = &h
	again.EchoesValues = values.InPath(revised)
	return again
}

func (c Caller) handshake(ctx context.Context, address capability.Address, in capability.Input) Handshake {
	h := Handshake{Input: in, Request: Request(address, in)}
	for left := c.within(handshakeDeadline); ; {
		unpaid := h.Request
		unpaid.Unpaid = true
		step := newStep(c.Wire.Do(ctx, unpaid, left))
		h.Steps, left = append(h.Steps, step), left-step.Elapsed
		next, same := onSameOrigin(h.Request.URL, step.Reply.Header.Get("Location"))
		// A 303 changes the method, and so leads to another capability.
		seeOther := step.Reply.Status == http.StatusSeeOther && address.Method != http.MethodGet
		if step.Reply.Status/100 != 3 || !same || seeOther || len(h.Steps) > maxRedirects {
			break
		}
		h.Request.URL = next
	}
	h.Reading, h.Unread = judge.ReadTermsWith(c.Described, h.Last().Ending, h.Last().Response)
	h.described = h.Reading.Named(c.Described)
	h.Published = inputs.FromTerms(h.Reading, address, in.Path)
	return h
}

// Observation starts the judge's account of this handshake.
func (h Handshake) Observation(address capability.Address) judge.Observation {
	_, missing := address.Expand(h.Input)
	return judge.Observation{
		CapabilityID: address.ID(), InputSource: string(h.Input.Source), Handshake: h.Exchanges(), Described: h.described,
		FieldsLeftOut: h.Input.Source != capability.FromExample && inputs.LeftOut(h.Reading, address, h.Input),
		OurPath:       len(address.Parameters()) > 0 && (h.Input.Source != capability.FromExample || len(missing) > 0),
	}
}

// Unfit says why this request must not be paid for, or "". Paying for a request
// that the seller has said it can't serve would blame the seller for our input.
func (h Handshake) Unfit(address capability.Address) string {
	_, missing := address.Expand(h.Input)
	switch method := h.Reading.Input.Method; {
	case method != "" && method != address.Method && h.Input.Source != capability.FromOperator:
		return WrongMethod
	case len(missing) > 0, h.Input.Source != capability.FromOperator && !h.Input.HasFields() && len(h.Published.Missing) > 0:
		return NeedsInput
	}
	return ""
}

// Why a request is unfit.
const (
	NeedsInput  = "needs_input"
	WrongMethod = "wrong_method"
)

// Quotes reports whether the reply holds x402 terms.
func (h Handshake) Quotes() bool { return h.Reading.Version != 0 }

// MayNeedPost reports whether the reply to a GET suggests that the route is sold
// by POST. A 200 may be the page that describes it.
func (h Handshake) MayNeedPost() bool {
	if h.Quotes() || h.First != nil {
		return h.Reading.Input.Method == http.MethodPost
	}
	status := h.Last().Reply.Status
	return status != 0 && status/100 != 3 && status != http.StatusTooManyRequests
}
