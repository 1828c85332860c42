package chain

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/rpc"
	"golang.org/x/sync/singleflight"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
)

const (
	callTimeout = 15 * time.Second
	// A patient session tries a call this often.
	patientTries = 4
	// nodeTries is how often a call is made in the hope of a node that has its block.
	nodeTries = 10
	nodePause = 50 * time.Millisecond

	// largestBatch is the most calls that the stricter public endpoints take at once.
	largestBatch = 10
	widestRange  = 2000
)

type endpoint struct {
	client    *rpc.Client
	transport *http.Transport
	host      string
	secrets   redactor
	rail      rails.Rail
	dialect   Dialect
	clock     clock.Clock

	verified            atomic.Bool
	flights             singleflight.Group
	batchSize, logRange limit

	pace pace
	logs logGate

	mu     sync.Mutex
	health pay.Health
	final  reading
}

func newEndpoint(u *url.URL, rail rails.Rail, dialect Dialect, clk clock.Clock) (*endpoint, error) {
	e := &endpoint{
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute},
		host:      u.Host, secrets: secretsOf(u), rail: rail, dialect: dialect, clock: clk,
		batchSize: limit{most: largestBatch, clock: clk}, logRange: limit{most: widestRange, clock: clk},
		health: pay.Health{Network: rail.Network, Host: u.Host, State: "unused"},
	}
	var err error
	e.client, err = rpc.DialOptions(context.Background(), u.String(), rpc.WithHTTPClient(&http.Client{Transport: refusing{e.transport}}))
	return e, err
}

// Call implements Caller, on this endpoint alone.
func (s session) Call(ctx context.Context, result any, method string, args ...any) error {
	return s.send(ctx, 1, func(ctx context.Context) error { return s.client.CallContext(ctx, result, method, args...) })
}

func call[T any](ctx context.Context, s session, method string, args ...any) (result T, err error) {
	err = s.Call(ctx, &result, method, args...)
	return result, err
}

// callFor is call for a result that only a node with the right block can give.
func callFor[T any](ctx context.Context, s session, good func(T) error, method string, args ...any) (result T, err error) {
	err = s.send(ctx, 1, func(ctx context.Context) error {
		result = *new(T)
		if err := s.client.CallContext(ctx, &result, method, args...); err != nil {
			return err
		}
		return good(result)
	})
	return result, err
}

// batch makes the calls in as few requests as the provider allows. The error is
// that of the first call to fail.
func (s session) batch(ctx context.Context, calls ...rpc.BatchElem) error {
	return s.batchSize.cover(uint64(len(calls)), func(offset, n uint64) (bool, error) {
		// Providers count each member of a batch, so one that limits us gets them one by one.
		size := int(n)
		if s.pace.slowed(s.clock.Now()) {
			size = 1
		}
		for some := range slices.Chunk(calls[offset:offset+n], size) {
			if err := s.send(ctx, len(some), func(ctx context.Context) error { return s.post(ctx, some) }); err != nil {
				return false, err
			}
		}
		return false, nil
	})
}

func (e *endpoint) post(ctx context.Context, calls []rpc.BatchElem) error {
	if len(calls) == 1 {
		return e.client.CallContext(ctx, calls[0].Result, calls[0].Method, calls[0].Args...)
	}
	err := e.client.BatchCallContext(ctx, calls)
	for i := 0; err == nil && i < len(calls); i++ {
		err = calls[i].Error
	}
	return err
}

// send makes a request in its turn. It makes it again if the node lacked a block,
// or if the provider asks for a pause that this session will sit out.
func (s session) send(ctx context.Context, calls int, request func(context.Context) error) error {
	refusals, misses := 0, 0
	for {
		if err := s.pace.await(ctx, s.clock, calls, s.patient); err != nil {
			return err
		}
		s.note(func(h *pay.Health) { h.Calls += int64(calls) })
		attempt, cancel := context.WithTimeout(ctx, callTimeout)
		err := request(attempt)
		cancel()
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		if behind(err) && misses+1 < nodeTries {
			misses++
			if err := s.clock.Wait(ctx, time.Duration(misses)*nodePause); err != nil {
				return err
			}
			continue
		}
		asked, limited := asksForPause(err)
		if !limited {
			return err
		}
		s.note(func(h *pay.Health) { h.RateLimited++ })
		if s.searching {
			return searchLimit{asked, err.Error()}
		}
		limit := rateLimit{min(max(asked, time.Second<<refusals), longestPause), err.Error()}
		s.pace.pause(s.clock.Now(), limit)
		refusals++
		if !s.patient || refusals == patientTries {
			return limit
		}
	}
}
