// Package sandbox is a small world to probe: a real EVM chain, a facilitator
// and a market of sellers, all on loopback and all following one clock.
//
// It is reached as the real world is, over HTTP and JSON-RPC, and shares no
// protocol code with the prober. Only the chain outlives the process.
package sandbox

import (
	"errors"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/facilitator"
	"github.com/teppi/teppi/internal/sandbox/sellers"
)

// Options say where a sandbox is kept and whose time it follows.
type Options struct {
	Dir   string
	Clock *clock.Manual
	Port  int      // the sellers' port; 0 for any
	Code  evm.Code // for the genesis of a new chain
}

// Sandbox is a running world. It is safe for concurrent use.
type Sandbox struct {
	Chain  *evm.Chain
	Market *sellers.Market

	clock       *clock.Manual
	chainClock  *leading
	facilitator *httptest.Server
	moving      sync.Mutex

	chainsMu sync.Mutex
	chains   []*evm.Chain // Chain, then those added
}

// leading is a clock that reaches a moment just before the one it follows does.
type leading struct {
	clock.Clock
	to atomic.Pointer[time.Time]
}

func (l *leading) Now() time.Time {
	if t := l.to.Load(); t != nil {
		return *t
	}
	return l.Clock.Now()
}

// Start opens the chain in o.Dir, or begins one, with a market that sellers
// are then added to.
func Start(o Options) (*Sandbox, error) {
	if o.Clock == nil {
		return nil, errors.New("the sandbox needs a clock")
	}
	chainClock := &leading{Clock: o.Clock}
	chain, err := evm.Start(evm.Options{Dir: o.Dir, Clock: chainClock, Code: o.Code})
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Chain: chain, clock: o.Clock, chainClock: chainClock, facilitator: httptest.NewServer(facilitator.Handler(chain))}
	s.chains = []*evm.Chain{chain}
	s.Market, err = sellers.Open(sellers.Options{Port: o.Port, Facilitator: s.facilitator.URL, Chain: chain, Clock: o.Clock})
	if err != nil {
		s.facilitator.Close()
		return nil, errors.Join(err, chain.Close())
	}
	return s, nil
}

// AddChain starts another network's chain in dir. It moves and closes with the sandbox, whose own sellers do not use it.
func (s *Sandbox) AddChain(dir string, network evm.Network, code evm.Code) (*evm.Chain, error) {
	chain, err := evm.Start(evm.Options{Dir: dir, Clock: s.chainClock, Network: network, Code: code})
	if err != nil {
		return nil, err
	}
	s.chainsMu.Lock()
	defer s.chainsMu.Unlock()
	s.chains = append(s.chains, chain)
	return chain, nil
}

func (s *Sandbox) eachChain(f func(*evm.Chain) error) (err error) {
	s.chainsMu.Lock()
	defer s.chainsMu.Unlock()
	for _, chain := range s.chains {
		err = errors.Join(err, f(chain))
	}
	return err
}

// FacilitatorURL is where /verify, /settle and /supported are served.
func (s *Sandbox) FacilitatorURL() string { return s.facilitator.URL }

// MoveTo stops the clock at t, pausing on the way wherever a late settlement
// is due, and leaves a final block at t.
func (s *Sandbox) MoveTo(t time.Time) error {
	s.moving.Lock()
	defer s.moving.Unlock()
	for due, ok := s.Market.NextDue(); ok && !due.After(t); due, ok = s.Market.NextDue() {
		if due.After(s.clock.Now()) {
			s.clock.Set(due)
		}
		if err := s.Market.SettleDue(); err != nil {
			return err
		}
	}
	// The chain gets there first, or a reader in between would find it hours behind.
	s.chainClock.to.Store(&t)
	defer s.chainClock.to.Store(nil)
	defer s.clock.Set(t)
	return s.Tick()
}

// Tick settles what is due and leaves a final block at the clock's time. Once
// the clock is released, call it every few seconds to keep the chain moving.
func (s *Sandbox) Tick() error {
	if err := s.Market.SettleDue(); err != nil {
		return err
	}
	if err := s.eachChain((*evm.Chain).Seal); err != nil {
		return err
	}
	return s.eachChain((*evm.Chain).Finalize)
}

// Close stops everything. The chain stays in its directory.
func (s *Sandbox) Close() error {
	err := s.Market.Close()
	s.facilitator.Close()
	return errors.Join(err, s.eachChain((*evm.Chain).Close))
}
