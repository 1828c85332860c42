package call

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/teppi/teppi/internal/chain"
	"github.com/teppi/teppi/internal/eip3009"
	"github.com/teppi/teppi/internal/rules/answer"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/wire"
)

const (
	shortestDeadline = 30 * time.Second
	longestDeadline  = 300 * time.Second
	// FollowDeadline is the time allowed for polls and redirects after a paid 202 or 3xx.
	FollowDeadline = 5 * time.Minute
	firstPause     = 250 * time.Millisecond
	longestPause   = 15 * time.Second
	// maxFollowedBytes bounds what a seller can make us keep by stalling.
	maxFollowedBytes = 4 << 20
)

// Deadline is how long the paid request may take.
func (c Caller) Deadline(offer terms.Offer) time.Duration {
	return c.within(min(max(time.Duration(offer.MaxTimeoutSeconds)*time.Second, shortestDeadline), longestDeadline))
}

// Buy sends the paid request, once. A 202 or a 3xx is then followed without the
// payment, on the same origin.
func (c Caller) Buy(ctx context.Context, h Handshake, offer terms.Offer, signed eip3009.Signed) Steps {
	payload, err := signed.Payload()
	var name, value string
	if err == nil {
		name, value, err = h.Reading.Payment(offer, payload, "pay_"+rand.Text())
	}
	if err != nil {
		return Steps{{Result: wire.Result{Ending: judge.OurFailure, Err: err}}}
	}
	steps := Steps{newStep(c.Wire.Do(ctx, h.Request.With(name, value), c.Deadline(offer)))}
	f := follower{request: h.Request, pause: firstPause}
	for left, kept := FollowDeadline, 0; ; {
		pause, more := f.next(*steps.Last(), c.Clock.Now())
		kept += len(steps.Last().Response)
		if left -= pause; !more || left <= 0 || kept > maxFollowedBytes {
			return steps
		}
		// A cancelled wait shows as our failure in the request that follows it.
		_ = c.Clock.Wait(ctx, pause)
		step := newStep(c.Wire.Do(ctx, f.request, c.within(max(left, shortestDeadline))))
		if ctx.Err() == nil && wire.NoRoute(step.Err) {
			// A seller that has our money could otherwise void the probe through its DNS.
			step.Ending = judge.Cut
		}
		step.Waited, left = pause, left-step.Elapsed
		steps = append(steps, step)
	}
}

// follower works out each request after the paid one.
type follower struct {
	request   wire.Request
	polling   bool
	redirects int
	pause     time.Duration
}

// next moves on to the request that a step calls for, and says how long to wait first.
func (f *follower) next(step Step, now time.Time) (pause time.Duration, more bool) {
	status, location := step.Reply.Status, step.Reply.Header.Get("Location")
	if status/100 == 3 {
		f.redirects++
		repeats := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
		return 0, f.redirects <= maxRedirects && f.moveTo(location, repeats)
	}
	switch {
	case status == http.StatusAccepted:
		out, _ := answer.Read(step.Reply, false)
		reference := cmp.Or(location, step.Reply.Header.Get("Operation-Location"))
		if !f.polling {
			reference = cmp.Or(reference, out.PollURL())
		}
		if f.polling = f.moveTo(reference, false) || f.polling; !f.polling {
			return 0, false
		}
	case !f.polling:
		return 0, false
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable, status == 0 && step.Ending == judge.Cut:
		// A poll is free, so a passing fault is worth another.
	default:
		if out, _ := answer.Read(step.Reply, false); status/100 != 2 || !out.Pending() {
			return 0, false
		}
	}
	pause, f.pause = max(f.pause, step.RetryAfter(now)), min(2*f.pause, longestPause)
	return pause, true
}

func (f *follower) moveTo(reference string, repeat bool) bool {
	to, same := onSameOrigin(f.request.URL, reference)
	if !same {
		return false
	}
	if f.request.URL = to; !repeat {
		f.request.Method, f.request.Body = http.MethodGet, ""
	}
	return true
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
