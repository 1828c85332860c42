package sellers

import (
	"net/http"
	"time"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
)

// Call is one request in the hands of a Behaviour.
type Call struct {
	Seller  Seller
	Request *http.Request // its body has been read
	Input   Input
	Quote   Quote             // about to be given, or taken up by the payment
	Payment evm.Authorization // in a paid call

	// N is this call's number, from 1. A seller counts its unpaid calls, its paid
	// calls, and the visits to each Link separately.
	N int

	w        http.ResponseWriter
	stall    *stall
	order    wire.Order
	answered bool
	// verifying is how long the facilitator took to find the payment valid.
	verifying time.Duration
}

// Header is the answer's header.
func (c *Call) Header() http.Header { return c.w.Header() }

// Writer hands over the answer, for a behaviour that writes its own.
func (c *Call) Writer() http.ResponseWriter {
	c.answered = true
	return c.w
}

// Respond answers with this body.
func (c *Call) Respond(status int, mimeType string, body []byte) {
	c.Header().Set("Content-Type", mimeType)
	c.Writer().WriteHeader(status)
	_, _ = c.w.Write(body) // fails only if the buyer has gone
}

// Fail answers with a JSON error.
func (c *Call) Fail(status int, message string) {
	c.Respond(status, jsonType, encode(struct {
		Error string `json:"error"`
	}{message}))
}

// Goods is the right answer to this call.
func (c *Call) Goods() []byte { return c.Seller.Answer(c.Input, c.stall.market.clock.Now()) }

// Deliver answers 200 with the goods.
func (c *Call) Deliver() { c.Respond(http.StatusOK, c.Seller.MimeType, c.Goods()) }

// Sell is the honest sale: charge, then deliver.
func (c *Call) Sell() {
	if c.Charge() {
		c.Deliver()
	}
}

// Drop closes the connection with nothing more sent. It does not return.
func (c *Call) Drop() { panic(http.ErrAbortHandler) }

// Link opens a free route on the seller's origin and returns its path. Calls
// to it carry this call's input.
func (c *Call) Link(serve func(*Call)) string {
	return c.stall.ledger.addLink(&link{serve: serve, input: c.Input})
}

// Point answers with this status and a Location.
func (c *Call) Point(status int, location string) {
	c.Header().Set("Location", location)
	c.Respond(status, jsonType, encode(struct {
		Location string `json:"location"`
	}{location}))
}
