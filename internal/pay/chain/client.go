package chain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
)

// ErrNull means that a node answered null, as it does for a block or a transaction that it lacks.
var ErrNull = errors.New("the node has no answer")

// Client reaches one chain through one or more endpoints. It is safe for concurrent use.
type Client struct {
	clock     clock.Clock
	endpoints []*endpoint
	// chainID is the EVM chain that every endpoint must serve.
	chainID atomic.Int64
}

// Dialect is what a client must know of a kind of chain.
type Dialect struct {
	// Verify is run on each endpoint before its first use. It returns pay.ErrWrongChain for one that serves another network.
	Verify func(ctx context.Context, node Caller) error
	// Final reads the newest block that can't be undone.
	Final func(ctx context.Context, node Caller) (Block, error)
}

// Dial prepares a client for the HTTP endpoints of an EVM chain, the preferred one first. It makes no call.
// If chainID is zero, the first endpoint that answers decides it.
func Dial(chainID uint64, urls []string, clk clock.Clock) (*Client, error) {
	return dialEVM(rails.Rail{ChainID: int64(chainID)}, urls, clk)
}

// dialEVM is Dial for endpoints that must also hold the rail's token, if it names one.
func dialEVM(rail rails.Rail, urls []string, clk clock.Clock) (*Client, error) {
	c := &Client{clock: clk}
	c.chainID.Store(rail.ChainID)
	return c.dial(rail, urls, Dialect{
		Verify: func(ctx context.Context, node Caller) error { return c.verifyEVM(ctx, node, rail) },
		Final:  func(ctx context.Context, node Caller) (Block, error) { return node.(session).block(ctx, "finalized") },
	})
}

// DialOther is Dial for another kind of chain.
func DialOther(rail rails.Rail, urls []string, dialect Dialect, clk clock.Clock) (*Client, error) {
	return (&Client{clock: clk}).dial(rail, urls, dialect)
}

func (c *Client) dial(rail rails.Rail, urls []string, dialect Dialect) (*Client, error) {
	for i, raw := range urls {
		u, err := url.Parse(raw)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("%s URL number %d must start with https:// or http://", rpcOf(rail), i+1)
		}
		e, err := newEndpoint(u, rail, dialect, c.clock)
		if err != nil {
			return nil, err
		}
		c.endpoints = append(c.endpoints, e)
	}
	if len(c.endpoints) == 0 {
		return nil, fmt.Errorf("no %s URL is set", rpcOf(rail))
	}
	return c, nil
}

// rpcOf is what an error calls the endpoints of a rail.
func rpcOf(rail rails.Rail) string { return strings.TrimSpace(rail.Name + " RPC") }

// Close closes the client's connections.
func (c *Client) Close() {
	for _, e := range c.endpoints {
		e.transport.CloseIdleConnections()
	}
}

// ChainID returns the chain's id, once an endpoint has confirmed it.
func (c *Client) ChainID(ctx context.Context) (uint64, error) {
	return ask(ctx, c, func(session) (uint64, error) { return uint64(c.chainID.Load()), nil })
}

// Caller makes JSON-RPC calls: a Client with failover, or the one endpoint that Ask provides.
type Caller interface {
	Call(ctx context.Context, result any, method string, args ...any) error
}

// Ask is for calls whose answers must agree with each other. It runs the whole question
// against one endpoint, and if that fails, again from the start against the next.
func Ask[T any](ctx context.Context, c *Client, question func(node Caller) (T, error)) (T, error) {
	return ask(ctx, c, func(s session) (T, error) { return question(s) })
}

// Decide is Ask for a question that may have no answer yet. It takes "not yet" from a lagging endpoint only if no other knows better.
func Decide[T any](ctx context.Context, c *Client, question func(node Caller) (answer T, decided bool, err error)) (T, error) {
	return ask(ctx, c, func(s session) (T, error) {
		answer, decided, err := question(s)
		if err != nil || decided {
			return answer, err
		}
		final, err := s.finalized(ctx)
		return answer, cmp.Or(err, final.caveat())
	})
}

// Persist is Ask for one step of a long piece of work, which a passing fault should not end.
func Persist[T any](ctx context.Context, c *Client, question func(node Caller) (T, error)) (T, error) {
	return persist(ctx, c, func(s session) (T, error) { return question(s) })
}

// Query makes one call. A null result is ErrNull, so that it cannot be read as zero.
func Query[T any](ctx context.Context, node Caller, method string, args ...any) (answer T, err error) {
	var result *T
	if err := node.Call(ctx, &result, method, args...); err != nil {
		return answer, err
	}
	if result == nil {
		return answer, fmt.Errorf("%s: %w", method, ErrNull)
	}
	return *result, nil
}

// Call makes any one JSON-RPC call, with failover. It must be safe
// to repeat. A node's own refusal can be found in the error as an rpc.Error.
func (c *Client) Call(ctx context.Context, result any, method string, args ...any) error {
	raw, err := ask(ctx, c, func(s session) (json.RawMessage, error) {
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

// Declined marks an error as an answer that says nothing of the node's health, and is not worth asking for again.
func Declined(err error) error { return declined{err} }

// declined is a refusal such as "nonce too low", which says nothing of the node's health.
type declined struct{ error }

func (d declined) Unwrap() error { return d.error }
