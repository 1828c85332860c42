package chain

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/rpc"
	"golang.org/x/sync/singleflight"

	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/rails"
)

const (
	callTimeout = 15 * time.Second
	// A patient session tries a call this often, and sits out pauses up to this long.
	patientTries = 4
	longestWait  = 10 * time.Second
	// longestPause bounds what a provider's Retry-After can ask of us.
	longestPause = 5 * time.Minute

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
	clock     clock.Clock

	verified            atomic.Bool
	flights             singleflight.Group
	batchSize, logRange limit

	mu          sync.Mutex
	health      Health
	final       reading
	pausedUntil time.Time
}

func newEndpoint(u *url.URL, rail rails.Rail, clk clock.Clock) (*endpoint, error) {
	e := &endpoint{
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute},
		host:      u.Host, secrets: secretsOf(u), rail: rail, clock: clk,
		batchSize: limit{most: largestBatch, clock: clk}, logRange: limit{most: widestRange, clock: clk},
		health: Health{Network: rail.Network, Host: u.Host, State: "unused"},
	}
	var err error
	e.client, err = rpc.DialOptions(context.Background(), u.String(), rpc.WithHTTPClient(&http.Client{Transport: refusing{e.transport}}))
	return e, err
}

func call[T any](ctx context.Context, s session, method string, args ...any) (result T, err error) {
	err = s.send(ctx, 1, func(ctx context.Context) error { return s.client.CallContext(ctx, &result, method, args...) })
	return result, err
}

// batch makes the calls in as few requests as the provider allows. The error is
// that of the first call to fail.
func (s session) batch(ctx context.Context, calls ...rpc.BatchElem) error {
	return s.batchSize.cover(uint64(len(calls)), func(offset, n uint64) (bool, error) {
		some := calls[offset : offset+n]
		return false, s.send(ctx, len(some), func(ctx context.Context) error {
			if n == 1 {
				return s.client.CallContext(ctx, some[0].Result, some[0].Method, some[0].Args...)
			}
			err := s.client.BatchCallContext(ctx, some)
			for i := 0; err == nil && i < len(some); i++ {
				err = some[i].Error
			}
			return err
		})
	})
}

// send makes one request, unless the provider has asked for a pause that this
// session will not sit out.
func (s session) send(ctx context.Context, calls int, request func(context.Context) error) error {
	for try := 1; ; try++ {
		var pause time.Duration
		s.note(func(*Health) { pause = s.pausedUntil.Sub(s.clock.Now()) })
		if pause > 0 {
			if !s.patient || pause > longestWait {
				return rateLimit{pause}
			}
			if err := s.clock.Wait(ctx, pause); err != nil {
				return err
			}
		}
		s.note(func(h *Health) { h.Calls += int64(calls) })
		attempt, cancel := context.WithTimeout(ctx, callTimeout)
		err := request(attempt)
		cancel()
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		asked, limited := asksForPause(err)
		if !limited {
			return err
		}
		pause = min(max(asked, time.Second<<(try-1)), longestPause)
		s.note(func(h *Health) {
			h.RateLimited++
			s.pausedUntil = s.clock.Now().Add(pause)
		})
		if !s.patient || try == patientTries {
			return rateLimit{pause}
		}
	}
}
