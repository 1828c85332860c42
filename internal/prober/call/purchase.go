package call

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	shortestDeadline = 30 * time.Second
	longestDeadline  = 300 * time.Second
)

// Deadline is how long the paid request may take.
func (c Caller) Deadline(offer terms.Offer) time.Duration {
	return c.within(min(max(time.Duration(offer.MaxTimeoutSeconds)*time.Second, shortestDeadline), longestDeadline))
}

// NewAttempt starts the judge's account of a payment for this offer.
func (c Caller) NewAttempt(h Handshake, offer terms.Offer) *judge.Attempt {
	a := &judge.Attempt{URL: h.Request.URL.String(), DeadlineSeconds: int(c.Deadline(offer).Seconds()), Exchanges: []judge.Exchange{}}
	// A Solana payment lasts as long as its blockhash, whatever the offer asks.
	if offer.Method != rails.Solana {
		a.SignedSeconds = int(pay.Lifetime(time.Duration(offer.MaxTimeoutSeconds) * time.Second).Seconds())
	}
	return a
}

// Pin makes an observation name the offer that is paid, among the networks that it lists.
func (h Handshake) Pin(o *judge.Observation, offer terms.Offer) {
	if usual, _ := h.Reading.Rail(o.Networks...); usual.Network != offer.Network || offer.Method != rails.EIP3009 {
		o.Network, o.Method = offer.Network, offer.Method
	}
}

// Settlement states a payment as a probe result does, in the token's own units.
func Settlement(r rails.Rail, transaction, payTo string, amount money.Amount) *judge.Settlement {
	return &judge.Settlement{
		Network: r.Network, Transaction: transaction, PayTo: rails.Fold(payTo), Asset: r.Asset, Amount: amount.Atomic(r.Decimals).String(),
	}
}

// Buy sends the paid request, once.
func (c Caller) Buy(ctx context.Context, h Handshake, offer terms.Offer, signed pay.Signed) Steps {
	reading := h.Reading
	if signed.Approval != nil {
		reading = reading.WithApproval(signed.Approval)
	}
	name, value, err := reading.Payment(offer, signed.Payload, "pay_"+rand.Text())
	if err != nil {
		return Steps{{Result: wire.Result{Ending: judge.OurFailure, Err: err}}}
	}
	return Steps{newStep(c.Wire.Do(ctx, h.Request.With(name, value), c.Deadline(offer)))}
}

// Refused reports whether the paid request itself was answered with a failure.
func (s Steps) Refused() bool { return s[0].Reply.Status >= http.StatusBadRequest }

// Diagnose notes, after a paid request that failed, whether the chain would have accepted the payment.
func (s Steps) Diagnose(ctx context.Context, a *judge.Attempt, signed pay.Signed, now time.Time) {
	if s.Refused() {
		found := signed.Diagnose(ctx, now)
		a.Honoured, a.Obstacle = found.Honoured, found.Obstacle
	}
}
