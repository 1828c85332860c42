package vitals

import (
	"context"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay"
)

// Chain is one network as this process sees it.
type Chain struct {
	Network string
	// Asked is false until the first question has ended, and Up is how the last one did.
	Asked, Up bool
	// Lag is how far the final block was behind the clock.
	Lag       time.Duration
	Endpoints []pay.Health
}

// Chains asks each network for its final block, so that even a process that
// pays nothing knows whether the endpoints work.
type Chains struct {
	readers pay.Readers
	clock   clock.Clock
	rounds  rounds

	mu   sync.Mutex
	last map[string]Chain
}

// WatchChains makes no call until it is read.
func WatchChains(readers pay.Readers, clk clock.Clock) *Chains {
	return &Chains{readers: readers, clock: clk, last: map[string]Chain{}}
}

// Read returns every network, in order.
func (c *Chains) Read(ctx context.Context) []Chain {
	c.rounds.await(ctx, c.clock.Now(), c.ask)
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Chain
	for _, network := range c.readers.Networks() {
		one := c.last[network]
		one.Network, one.Endpoints = network, c.readers[network].Health()
		all = append(all, one)
	}
	return all
}

func (c *Chains) ask(ctx context.Context) {
	now := c.clock.Now()
	var round sync.WaitGroup
	for network, reader := range c.readers {
		round.Go(func() {
			block, err := reader.Finalized(ctx)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.last[network] = Chain{Asked: true, Up: err == nil, Lag: now.Sub(block.At)}
		})
	}
	round.Wait()
}
