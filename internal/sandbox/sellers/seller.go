// Package sellers is a market of x402 sellers with known characters.
//
// They share one loopback listener and are told apart by host name. Each is
// the same paywall with a few hooks, and fails by count, never by luck. Counts
// and records are kept in memory, so they start again with the market.
package sellers

import (
	"cmp"
	"net/http"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/evm"
)

// DefaultPrice is a cent, in atomic units.
const DefaultPrice = 10_000

// Seller is one paid route on a host of its own. Only Name is required.
type Seller struct {
	Name     string        // a DNS label in lower case
	Version  int           // of x402; 2 by default
	Price    int64         // atomic units; DefaultPrice by default
	Timeout  int           // maxTimeoutSeconds; 300 by default
	Delay    time.Duration // real time that every request waits
	NoSchema bool          // publishes no output schema

	Product // Weather by default
	Behaviour
}

// Behaviour is how a seller departs from honesty. The zero value is honest.
// Hooks run concurrently and keep no state of their own, so one behaviour can
// serve many sellers.
type Behaviour struct {
	// Unpaid meets a request with no payment, and may change c.Quote. Unless
	// it answers, the quote is then sent as a 402.
	Unpaid func(c *Call)
	// Paid meets a request whose payment the facilitator has found valid and
	// which has the required input. Nothing is charged unless it says so.
	// It is (*Call).Sell by default.
	Paid func(c *Call)
}

// Quote is the part of the terms that may change from one 402 to the next.
type Quote struct {
	Price  int64
	PayTo  common.Address
	Schema bool // the output schema is published
}

// Named returns the same seller under another name, host and payee.
func (s Seller) Named(name string) Seller {
	s.Name = name
	return s
}

// Payee is the address that the seller asks to be paid at.
func (s Seller) Payee() common.Address { return payee(s.Name) }

func payee(name string) common.Address { return account(name).Address }

func account(name string) evm.Account { return evm.NamedAccount("seller " + name) }

// complete fills in the defaults.
func (s Seller) complete() Seller {
	s.Version = cmp.Or(s.Version, 2)
	s.Price = cmp.Or(s.Price, DefaultPrice)
	s.Timeout = cmp.Or(s.Timeout, 300)
	if s.Answer == nil {
		s.Product = Weather
	}
	s.Method = cmp.Or(s.Method, http.MethodGet)
	s.Path = cmp.Or(s.Path, "/")
	s.MimeType = cmp.Or(s.MimeType, jsonType)
	return s
}

func completed(list ...Seller) []Seller {
	for i := range list {
		list[i] = list[i].complete()
	}
	return list
}

// Find returns the seller of this name in Demo, Misbehaving or Oddities.
func Find(name string) (Seller, bool) {
	for _, list := range [][]Seller{Demo(), Misbehaving(), Oddities()} {
		for _, s := range list {
			if s.Name == name {
				return s, true
			}
		}
	}
	return Seller{}, false
}
