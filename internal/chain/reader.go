// Package chain asks an EVM network what was paid.
//
// An error always means "unknown", never "not paid". Each question is put to
// one endpoint from start to finish, so that answers from nodes at different
// heights are not mixed; when it fails, the next endpoint is asked afresh.
package chain

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/eip3009"
	"github.com/teppi/teppi/internal/rails"
)

const (
	callTimeout = 15 * time.Second
	// finalityCache is how long one reading of the final block serves every caller.
	finalityCache = 2 * time.Second
)

// ErrWrongChain means that an endpoint answers, but not for the pinned chain or token.
var ErrWrongChain = errors.New("not the pinned chain and token")

// Reader reads one rail through one or more endpoints.
type Reader struct {
	Rail      rails.Rail
	endpoints []*endpoint
	preferred atomic.Int64
}

// Readers holds a reader for each configured network, by CAIP-2 id.
type Readers map[string]*Reader

// Close closes every connection.
func (rs Readers) Close() {
	for _, r := range rs {
		r.Close()
	}
}

type endpoint struct {
	client   *rpc.Client
	host     string // the rest of the URL often holds a key, so it stays out of errors
	rail     rails.Rail
	clock    clock.Clock
	verified atomic.Bool

	mu      sync.Mutex
	final   Block
	finalAt time.Time
}

// Block is the part of a header that we use.
type Block struct {
	Number hexutil.Uint64 `json:"number"`
	Hash   common.Hash    `json:"hash"`
	Time   hexutil.Uint64 `json:"timestamp"`
}

// Open prepares a reader for HTTP endpoints. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (*Reader, error) {
	r := &Reader{Rail: rail}
	for i, raw := range urls {
		u, err := url.Parse(raw)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("RPC URL number %d for %s must start with https:// or http://", i+1, rail.Name)
		}
		client, err := rpc.DialHTTP(raw)
		if err != nil {
			return nil, err
		}
		r.endpoints = append(r.endpoints, &endpoint{client: client, host: u.Host, rail: rail, clock: clk})
	}
	if len(r.endpoints) == 0 {
		return nil, fmt.Errorf("no RPC URL for %s", rail.Name)
	}
	return r, nil
}

// Close closes the reader's connections.
func (r *Reader) Close() {
	for _, e := range r.endpoints {
		e.client.Close()
	}
}

// Verify checks every endpoint's chain id and the token's domain. It fails if
// any is wrong or none answers. One that is down is checked before its first use.
func (r *Reader) Verify(ctx context.Context) error {
	var down []error
	for _, e := range r.endpoints {
		if err := e.verify(ctx); errors.Is(err, ErrWrongChain) {
			return fmt.Errorf("%s: %w", e.host, err)
		} else if err != nil {
			down = append(down, fmt.Errorf("%s: %w", e.host, err))
		}
	}
	if len(down) == len(r.endpoints) {
		return errors.Join(down...)
	}
	return nil
}

func (e *endpoint) verify(ctx context.Context) error {
	if e.verified.Load() {
		return nil
	}
	id, err := call[hexutil.Uint64](ctx, e, "eth_chainId")
	if err != nil {
		return err
	}
	if int64(id) != e.rail.ChainID {
		return fmt.Errorf("%w: it serves chain %d, and %s is %d", ErrWrongChain, id, e.rail.Name, e.rail.ChainID)
	}
	got, err := call[hexutil.Bytes](ctx, e, "eth_call", e.tokenCall(domainSeparator), "latest")
	if err != nil {
		return err
	}
	want, err := eip3009.DomainSeparator(e.rail)
	if err != nil {
		return err
	}
	if common.BytesToHash(got) != want {
		return fmt.Errorf("%w: the token at %s does not have USDC's signing domain", ErrWrongChain, e.rail.Token)
	}
	e.verified.Store(true)
	return nil
}

// ask puts a question to each endpoint in turn, starting with the last that worked.
func ask[T any](ctx context.Context, r *Reader, question func(*endpoint) (T, error)) (answer T, err error) {
	var failures []error
	first := int(r.preferred.Load())
	for i := range r.endpoints {
		index := (first + i) % len(r.endpoints)
		e := r.endpoints[index]
		if err = e.verify(ctx); err == nil {
			if answer, err = question(e); err == nil {
				r.preferred.Store(int64(index))
				return answer, nil
			}
		}
		failures = append(failures, fmt.Errorf("%s RPC %s: %w", r.Rail.Name, e.host, err))
	}
	return answer, errors.Join(failures...)
}

func call[T any](ctx context.Context, e *endpoint, method string, args ...any) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = e.client.CallContext(ctx, &result, method, args...)
	return result, withoutURL(err)
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// block reads a header by tag or hex number.
func (e *endpoint) block(ctx context.Context, which string) (Block, error) {
	b, err := call[*Block](ctx, e, "eth_getBlockByNumber", which, false)
	if err != nil {
		return Block{}, err
	}
	if b == nil {
		return Block{}, fmt.Errorf("the node has no block %s", which)
	}
	return *b, nil
}

func (e *endpoint) finalized(ctx context.Context) (Block, error) {
	now := e.clock.Now()
	e.mu.Lock()
	cached, age := e.final, now.Sub(e.finalAt)
	e.mu.Unlock()
	if age >= 0 && age < finalityCache {
		return cached, nil
	}
	b, err := e.block(ctx, "finalized")
	if err == nil {
		e.mu.Lock()
		e.final, e.finalAt = b, now
		e.mu.Unlock()
	}
	return b, err
}

// Finalized returns a recent final block.
func (r *Reader) Finalized(ctx context.Context) (Block, error) {
	return ask(ctx, r, func(e *endpoint) (Block, error) { return e.finalized(ctx) })
}

// Head returns the newest block. It always makes a call.
func (r *Reader) Head(ctx context.Context) (Block, error) {
	return ask(ctx, r, func(e *endpoint) (Block, error) { return e.block(ctx, "latest") })
}
