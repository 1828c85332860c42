package rest

import (
	"context"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/net/caller"
)

// mostCallers bounds a limiter's memory. One that is forgotten starts afresh,
// within the overall rate.
const mostCallers = 10_000

// Rate allows Burst at once, and one more with each Every that passes.
type Rate struct {
	Burst int
	Every time.Duration
}

func (r Rate) bucket() *rate.Limiter { return rate.NewLimiter(rate.Every(r.Every), r.Burst) }

// Limiter holds each caller to one rate, and all together to another, within
// this process.
type Limiter struct {
	clock clock.Clock
	each  Rate

	mu      sync.Mutex
	all     *rate.Limiter
	callers *otter.Cache[string, *rate.Limiter]
}

// NewLimiter returns a limiter with full allowances.
func NewLimiter(clk clock.Clock, each, all Rate) *Limiter {
	callers := otter.Must(&otter.Options[string, *rate.Limiter]{MaximumSize: mostCallers})
	return &Limiter{clock: clk, each: each, all: all.bucket(), callers: callers}
}

// Take counts one use by the request's caller and returns 0, or counts nothing
// and returns how long to wait.
func (l *Limiter) Take(ctx context.Context) (wait time.Duration) {
	who := CallerOf(ctx)
	now := l.clock.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	own, _ := l.callers.ComputeIfAbsent(who, func() (*rate.Limiter, bool) { return l.each.bucket(), false })
	for _, bucket := range []*rate.Limiter{own, l.all} {
		wait = max(wait, time.Duration((1-bucket.TokensAt(now))/float64(bucket.Limit())*float64(time.Second)))
	}
	if wait == 0 {
		own.AllowN(now, 1)
		l.all.AllowN(now, 1)
	}
	return wait
}

// CallerOf names the caller of the request that a context belongs to.
func CallerOf(ctx context.Context) string {
	address, ok := ctx.Value(callerKey{}).(func() string)
	if !ok {
		return ""
	}
	return caller.Of(address())
}
