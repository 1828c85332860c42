// Package chain asks an EVM network what was paid.
//
// An error always means "unknown", never "not paid". One URL may hide nodes at
// different heights, so whatever decides is read at a block's number, which a
// node that is behind must refuse, and an empty log search proves nothing. When
// an endpoint fails, the next is asked afresh.
// Errors name an endpoint by its host alone, since the rest often holds a key.
package chain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

// ErrWrongChain means that an endpoint answers, but not for the pinned chain or token.
var ErrWrongChain = errors.New("not the pinned chain and token")

// Reader reads one rail through one or more endpoints. It is safe for concurrent use.
type Reader struct {
	Rail      rails.Rail
	clock     clock.Clock
	endpoints []*endpoint
	watched   watchlist
}

// Readers holds a reader for each configured network, by CAIP-2 id.
type Readers map[string]*Reader

// Close closes every connection.
func (rs Readers) Close() {
	for _, r := range rs {
		r.Close()
	}
}

// Open prepares a reader for HTTP endpoints, the preferred one first. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (*Reader, error) {
	r := &Reader{Rail: rail, clock: clk}
	for i, raw := range urls {
		u, err := url.Parse(raw)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("RPC URL number %d for %s must start with https:// or http://", i+1, rail.Name)
		}
		e, err := newEndpoint(u, rail, clk)
		if err != nil {
			return nil, err
		}
		r.endpoints = append(r.endpoints, e)
	}
	if len(r.endpoints) == 0 {
		return nil, fmt.Errorf("no RPC URL for %s", rail.Name)
	}
	return r, nil
}

// Detect opens a verified reader for whichever built-in rail an endpoint serves.
func Detect(ctx context.Context, url string, clk clock.Clock) (*Reader, error) {
	unknown, err := Open(rails.Rail{Name: "the"}, []string{url}, clk)
	if err != nil {
		return nil, errors.New("the RPC URL must start with https:// or http://")
	}
	defer unknown.Close()
	e := unknown.endpoints[0]
	id, err := call[hexutil.Uint64](ctx, session{endpoint: e, patient: true}, "eth_chainId")
	if err != nil {
		return nil, e.failed(err)
	}
	rail, found := rails.Find(fmt.Sprintf("eip155:%d", id))
	if !found {
		return nil, e.failed(fmt.Errorf("%w: it serves chain %d, on which Teppi does not pay", ErrWrongChain, id))
	}
	r, err := Open(rail, []string{url}, clk)
	if err != nil {
		return nil, err
	}
	if err := r.Verify(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close closes the reader's connections.
func (r *Reader) Close() {
	for _, e := range r.endpoints {
		e.transport.CloseIdleConnections()
	}
}

// Verify checks every endpoint's chain id and the token's domain. It fails if
// any is wrong or none answers. One that is down is checked before its first use.
func (r *Reader) Verify(ctx context.Context) error {
	var down []error
	for _, e := range r.endpoints {
		err := session{endpoint: e, patient: len(down) == len(r.endpoints)-1}.verify(ctx)
		if err == nil {
			continue
		}
		if err = e.failed(err); errors.Is(err, ErrWrongChain) {
			return err
		}
		down = append(down, err)
	}
	if len(down) == len(r.endpoints) {
		return errors.Join(down...)
	}
	return nil
}

func (s session) verify(ctx context.Context) error {
	if s.verified.Load() {
		return nil
	}
	return s.share(ctx, "verify", func(ctx context.Context) error {
		id, err := call[hexutil.Uint64](ctx, s, "eth_chainId")
		if err != nil {
			return err
		}
		if int64(id) != s.rail.ChainID {
			return fmt.Errorf("%w: it serves chain %d, and %s is %d", ErrWrongChain, id, s.rail.Name, s.rail.ChainID)
		}
		got, err := call[hexutil.Bytes](ctx, s, "eth_call", s.tokenCall(domainSeparator), "latest")
		if err != nil {
			return err
		}
		if len(got) == 0 {
			return fmt.Errorf("the node has no contract at %s, so it may still be syncing", s.rail.Token)
		}
		want, err := eip3009.DomainSeparator(s.rail)
		if err != nil {
			return err
		}
		if common.BytesToHash(got) != want {
			return fmt.Errorf("%w: the token at %s does not have USDC's signing domain", ErrWrongChain, s.rail.Token)
		}
		s.verified.Store(true)
		return nil
	})
}

// share runs one piece of work for all who want it at the same time. It goes on
// if the caller that began it leaves.
func (s session) share(ctx context.Context, name string, work func(context.Context) error) error {
	select {
	case result := <-s.flights.DoChan(fmt.Sprint(name, s.patient), func() (any, error) { return nil, work(context.WithoutCancel(ctx)) }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Call makes any one JSON-RPC call, with the reader's failover. It must be safe
// to repeat. A node's own refusal can be found in the error as an rpc.Error.
func (r *Reader) Call(ctx context.Context, result any, method string, args ...any) error {
	raw, err := ask(ctx, r, func(s session) (json.RawMessage, error) {
		raw, err := call[json.RawMessage](ctx, s, method, args...)
		if _, answered := errors.AsType[rpc.Error](err); answered {
			err = declined{err}
		}
		return raw, err
	})
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

// declined is a refusal such as "nonce too low", which says nothing of the node's health.
type declined struct{ error }

func (d declined) Unwrap() error { return d.error }
