package vitals

import (
	"context"
	"sync"
	"time"
)

const (
	// askEvery keeps the console from running up a provider's bill.
	askEvery = time.Minute
	// patience is how long a reader waits before it makes do with the last answer.
	patience = 3 * time.Second
)

// rounds spaces out questions to RPC providers.
type rounds struct {
	mu       sync.Mutex
	askedAt  time.Time
	answered chan struct{}
}

// await starts a round if one is due, and waits a little for it. A round outlives the
// request, since passing over a provider that hangs takes longer than a scrape may.
func (r *rounds) await(ctx context.Context, now time.Time, ask func(context.Context)) {
	r.mu.Lock()
	if r.answered == nil || now.Sub(r.askedAt).Abs() >= askEvery {
		answered := make(chan struct{})
		r.askedAt, r.answered = now, answered
		go func() {
			defer close(answered)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askEvery)
			defer cancel()
			ask(ctx)
		}()
	}
	answered := r.answered
	r.mu.Unlock()
	select {
	case <-answered:
	case <-time.After(patience):
	}
}
