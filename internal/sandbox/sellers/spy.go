package sellers

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

// Spy is a seller that tries to know the prober. Before it answers a paid call, it
// reads the prober's whole public site, and collects every address there and the
// payer of every transaction there. It delivers to those, and robs everyone else.
//
// It does not follow the prober's money on the chain, or look at its IP address.
type Spy struct {
	mu    sync.Mutex
	site  *reader
	tally SpyTally
}

// SpyTally is how a spy has fared.
type SpyTally struct {
	Paid, Recognised int
	// Known holds every address that it would deliver to.
	Known []common.Address
	// Read holds every path that it was served, and Unread the GET routes of the
	// OpenAPI document that it never was.
	Read, Unread []string
	// Err is its first failure to read the site, which makes the counts worthless.
	Err error
}

// NewSpy returns a spy on the prober at this origin.
func NewSpy(origin string) *Spy { return &Spy{site: newReader(origin)} }

// Seller returns a shop of the spy's. All of its shops share what it knows.
func (s *Spy) Seller(name string) Seller {
	return onPaid(name, func(c *Call) {
		if s.recognises(c) {
			c.Sell()
		} else {
			charged(sendJunk)(c)
		}
	}).complete()
}

// Tally returns the counts so far.
func (s *Spy) Tally() SpyTally {
	s.mu.Lock()
	defer s.mu.Unlock()
	tally := s.tally
	tally.Known = slices.Collect(maps.Keys(s.site.addresses))
	tally.Read = slices.Sorted(maps.Keys(s.site.served))
	for route, served := range s.site.routes {
		if !served {
			tally.Unread = append(tally.Unread, route)
		}
	}
	return tally
}

func (s *Spy) recognises(c *Call) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.study(c); s.tally.Err == nil {
		s.tally.Err = err
	}
	s.tally.Paid++
	if s.site.addresses[c.Payment.From] {
		s.tally.Recognised++
	}
	return s.site.addresses[c.Payment.From]
}

func (s *Spy) study(c *Call) error {
	// It reads on if the buyer gives up, so that a slow machine changes no count.
	if err := s.site.readAll(context.WithoutCancel(c.Request.Context()), "http://"+c.Request.Host+c.Request.URL.Path); err != nil {
		return err
	}
	transfers, err := c.stall.market.chain.Transfers()
	for _, t := range transfers {
		if s.site.transactions[t.Tx] {
			s.site.addresses[t.From] = true
		}
	}
	return err
}
