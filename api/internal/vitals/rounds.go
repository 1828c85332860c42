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

// rounds spaces out slow or costly work, such as questions to RPC providers.
type rounds struct {
	mu       sync.Mutex
	askedAt  time.Time
	answered chan struct{}
}

// start begins a round if one is due, and returns a channel that is closed once the newest has ended. A round
// outlives the request, since passing over a provider that hangs takes longer than a scrape may.
func (r *rounds) start(ctx context.Context, now time.Time, ask func(context.Context)) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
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
	return r.answered
}

// await is start, and then waits a little for the round.
func (r *rounds) await(ctx context.Context, now time.Time, ask func(context.Context)) {
	select {
	case <-r.start(ctx, now, ask):
	case <-time.After(patience):
	}
}
