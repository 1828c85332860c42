package call

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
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
	return &judge.Attempt{
		URL: h.Request.URL.String(), DeadlineSeconds: int(c.Deadline(offer).Seconds()), Exchanges: []judge.Exchange{},
		SignedSeconds: int(eip3009.Lifetime(time.Duration(offer.MaxTimeoutSeconds) * time.Second).Seconds()),
	}
}

// Buy sends the paid request, once.
func (c Caller) Buy(ctx context.Context, h Handshake, offer terms.Offer, signed eip3009.Signed) Steps {
	payload, err := signed.Payload()
	var name, value string
	if err == nil {
		name, value, err = h.Reading.Payment(offer, payload, "pay_"+rand.Text())
	}
	if err != nil {
		return Steps{{Result: wire.Result{Ending: judge.OurFailure, Err: err}}}
	}
	return Steps{newStep(c.Wire.Do(ctx, h.Request.With(name, value), c.Deadline(offer)))}
}

// Refused reports whether the paid request itself was answered with a failure.
func (s Steps) Refused() bool { return s[0].Reply.Status >= http.StatusBadRequest }

// Honoured asks, after a paid request that failed, whether the token would accept
// the payment. It returns nil if that is beside the point or can't be known.
func (s Steps) Honoured(ctx context.Context, reader *chain.Reader, signed eip3009.Signed, now time.Time) *bool {
	if !s.Refused() || now.Unix() >= signed.ValidBefore {
		return nil
	}
	honoured, err := reader.Honours(ctx, signed)
	if err != nil {
		return nil
	}
	return &honoured
}
