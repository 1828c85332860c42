package vitals

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// askEvery keeps the console from running up a provider's bill.
	askEvery = time.Minute
	// patience is how long a reader waits before it makes do with the last answer.
	patience = 3 * time.Second
)

// Chain is one network as this process sees it.
type Chain struct {
	Network string
	// Asked is false until the first question has ended, and Up is how the last one did.
	Asked, Up bool
	// Lag is how far the final block was behind the clock.
	Lag       time.Duration
	Endpoints []chain.Health
}

// Chains asks each network for its final block, so that even a process that
// pays nothing knows whether the endpoints work.
type Chains struct {
	readers chain.Readers
	clock   clock.Clock

	mu       sync.Mutex
	last     map[string]Chain
	askedAt  time.Time
	answered chan struct{}
}

// WatchChains makes no call until it is read.
func WatchChains(readers chain.Readers, clk clock.Clock) *Chains {
	return &Chains{readers: readers, clock: clk, last: map[string]Chain{}}
}

// Read returns every network, in order.
func (c *Chains) Read(ctx context.Context) []Chain {
	select {
	case <-c.ask(ctx):
	case <-time.After(patience):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Chain
	for _, network := range slices.Sorted(maps.Keys(c.readers)) {
		one := c.last[network]
		one.Network, one.Endpoints = network, c.readers[network].Health()
		all = append(all, one)
	}
	return all
}

// ask starts a round of questions if one is due. A round outlives the request,
// since passing over an endpoint that hangs takes longer than a scrape may.
func (c *Chains) ask(ctx context.Context) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now()
	if c.answered != nil && now.Sub(c.askedAt) < askEvery {
		return c.answered
	}
	answered := make(chan struct{})
	c.askedAt, c.answered = now, answered
	go func() {
		defer close(answered)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), askEvery)
		defer cancel()
		var round sync.WaitGroup
		for network, reader := range c.readers {
			round.Go(func() {
				block, err := reader.Finalized(ctx)
				c.mu.Lock()
				defer c.mu.Unlock()
				c.last[network] = Chain{Asked: true, Up: err == nil, Lag: now.Sub(time.Unix(int64(block.Time), 0))}
			})
		}
		round.Wait()
	}()
	return answered
}
