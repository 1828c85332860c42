// Package check runs one probe for a person: unpaid, paid from their own key, or rehearsed with no money.
// It imports no database code, so that a program which only checks stays small.
package check

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// Checked is one probe that a person asked for. It sends what the scheduled
// prober sends, to any address, and needs no database.
type Checked struct {
	Method, URL string
	// Status is that of the unpaid reply, or 0 if there was none.
	Status  int
	Reading terms.Reading
	// Unread is why the reply could not be read, or nil.
	Unread error
	// ExampleStatus is set if the request that carried the seller's own example
	// got no terms. The reading is then that of the request without it.
	ExampleStatus *int
	// MissingInput names the required inputs for which there was no value.
	MissingInput []string
	Verdict      judge.Verdict
	// Answer is the newest reply to the paid request, or to a poll or redirect after it.
	// It is set as soon as that reply is in, before the chain is asked.
	Answer []byte
	// Evidence holds the transcripts, by hash.
	Evidence map[string][]byte

	address     capability.Address
	handshake   call.Handshake
	observation judge.Observation
}

// Request is what a check sends.
type Request struct {
	Address capability.Address
	Input   capability.Input
	// GuessMethod means that nobody named a method, so POST is tried if GET gets no terms.
	GuessMethod bool
	// Described are networks that are not built in, whose offers are to be read too.
	Described []terms.Network
}

// NewRequest takes GET and then POST if there is no method, or POST alone if there is a body.
func NewRequest(method, url, body string) (Request, error) {
	r := Request{Input: capability.Input{Source: capability.NoInput}, GuessMethod: method == "" && body == ""}
	if body != "" {
		r.Input = capability.Input{Source: capability.FromOperator, Body: body}
		method = cmp.Or(method, http.MethodPost)
	}
	var err error
	if r.Address, err = capability.Parse(method, url); err != nil {
		return r, err
	}
	if r.Address.Method == http.MethodGet && body != "" {
		return r, errors.New("a GET carries no body: use POST")
	}
	return r, nil
}

// URL makes the unpaid request that NewRequest describes. An error means that the request is malformed.
func URL(ctx context.Context, method, url, body string, payer *Payer) (*Checked, error) {
	request, err := NewRequest(method, url, body)
	if err != nil {
		return nil, err
	}
	return UnpaidFor(ctx, request, payer)
}

// UnpaidFor is Unpaid. Given a payer on a network that is not built in, it reads the offers on that network too.
func UnpaidFor(ctx context.Context, request Request, payer *Payer) (*Checked, error) {
	if payer != nil && payer.Chain.Rail.Described {
		request.Described = []terms.Network{terms.Describe(payer.Chain.Rail)}
	}
	return Unpaid(ctx, request)
}

// Unpaid makes the unpaid request.
func Unpaid(ctx context.Context, r Request) (*Checked, error) {
	address, in := r.Address, r.Input
	c := &Checked{Evidence: map[string][]byte{}, address: address}
	caller := userCaller(clock.System{})
	caller.Described = r.Described
	started := time.Now()
	c.handshake = caller.Handshake(ctx, address, in)
	if r.GuessMethod && c.handshake.MayNeedPost() {
		post := capability.Address{Method: http.MethodPost, URL: address.URL}
		// Of two refusals, a 405 says the less.
		if h := caller.Handshake(ctx, post, in); h.Quotes() || h.First != nil || c.handshake.Last().Reply.Status == http.StatusMethodNotAllowed {
			c.address, c.handshake = post, h
		}
	}
	h := c.handshake
	c.describe(h)
	if h.Input.Source != capability.FromOperator && !h.Input.HasFields() {
		c.MissingInput = h.Published.Missing
	}
	c.observation = h.Observation(c.address)
	c.observation.ProbeID = call.NewProbeID()
	c.observation.At = started.UTC().Truncate(time.Second)
	c.keep(h.Steps)
	return c, c.judge()
}

func (c *Checked) describe(h call.Handshake) {
	if !h.Quotes() && h.First != nil {
		c.ExampleStatus, h = new(h.Last().Reply.Status), *h.First
	}
	c.Method = c.address.Method
	c.URL = c.address.URL
	c.Status = h.Last().Reply.Status
	c.Reading = h.Reading
	switch h.Unread {
	case "":
	case judge.PastOurLimit:
		c.Unread = errors.New("the reply is past our size limit")
	default:
		c.Unread = cmp.Or(h.Last().Err, errors.New("the reply is not HTTP"))
	}
}

func userCaller(clk clock.Clock) call.Caller {
	return call.Caller{Wire: wire.Client{Dial: dial.New(dial.Anywhere).DialContext}, Clock: clk}
}

func (c *Checked) keep(steps call.Steps) {
	for _, message := range steps.Transcripts() {
		c.Evidence[digest.Of(message)] = message
	}
}

func (c *Checked) judge() (err error) {
	c.Verdict, err = judge.Judge(c.observation, c.read)
	return err
}

func (c *Checked) read(hash string) ([]byte, error) { return c.Evidence[hash], nil }
