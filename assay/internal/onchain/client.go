// Package onchain reads and writes Assay's contracts over JSON-RPC.
//
// Each question is put to one endpoint from start to finish. After an RPC
// failure the other endpoint is tried once; a contract's refusal is an answer,
// and is returned as a *Revert. No error holds an RPC URL's path or query,
// where providers put their keys.
package onchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/assay/internal/contracts"
)

const questionTimeout = 20 * time.Second

// Revert is a contract's refusal.
type Revert struct {
	Name string      // such as StaleGrade; empty if the chain did not say
	Tx   common.Hash // zero if nothing was sent, and so no gas was spent
}

func (r *Revert) Error() string {
	if r.Tx != (common.Hash{}) {
		return fmt.Sprintf("transaction %s reverted", r.Tx)
	}
	return "the contract refused: " + cmp.Or(r.Name, "it gave no known reason")
}

// Reverted reports whether err is the contract error of this name.
func Reverted(err error, name string) bool {
	revert, ok := errors.AsType[*Revert](err)
	return ok && revert.Name == name
}

// Client reaches the contracts on one chain. It is safe for concurrent use.
type Client struct {
	ChainID           uint64
	Anchor, Verifiers common.Address

	endpoints []*endpoint
	preferred atomic.Int64
}

type endpoint struct {
	*ethclient.Client
	host    string
	chainID atomic.Uint64 // zero until it has answered
}

// Dial prepares a client. It makes a call only if the config has no chain id.
func Dial(ctx context.Context, config Config) (*Client, error) {
	if config.RPC == "" {
		return nil, errors.New("no RPC URL: set MONAD_RPC_URL")
	}
	c := &Client{ChainID: config.ChainID}
	for i, raw := range []string{config.RPC, config.FallbackRPC} {
		if raw == "" {
			continue
		}
		u, err := url.Parse(raw)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("the %s must start with https:// or http://", []string{"RPC URL", "fallback RPC URL"}[i])
		}
		client, err := rpc.DialHTTP(raw)
		if err != nil {
			return nil, withoutURL(err)
		}
		c.endpoints = append(c.endpoints, &endpoint{Client: ethclient.NewClient(client), host: u.Host})
	}
	if c.ChainID == 0 {
		id, err := ask(ctx, c, func(_ context.Context, e *endpoint) (uint64, error) { return e.chainID.Load(), nil })
		if err != nil {
			return nil, err
		}
		c.ChainID = id
	}
	published := Published(c.ChainID)
	c.Anchor = cmp.Or(config.Anchor, published.Anchor)
	c.Verifiers = cmp.Or(config.Verifiers, published.Verifiers)
	return c, nil
}

// Close closes the client's connections.
func (c *Client) Close() {
	for _, e := range c.endpoints {
		e.Close()
	}
}

// Now is the time of the newest block, which no grade may be later than.
func (c *Client) Now(ctx context.Context) (time.Time, error) {
	return ask(ctx, c, func(ctx context.Context, e *endpoint) (time.Time, error) {
		head, err := e.block(ctx, rpc.LatestBlockNumber)
		return time.Unix(int64(head.Time), 0).UTC(), err
	})
}

// Read calls a view at the newest block, and unpacks its answer with one of
// the functions of package contracts.
func Read[T any](ctx context.Context, c *Client, to common.Address, data []byte, unpack func([]byte) (T, error)) (T, error) {
	return readAt(ctx, c, rpc.LatestBlockNumber, to, data, unpack)
}

func readAt[T any](ctx context.Context, c *Client, block rpc.BlockNumber, to common.Address, data []byte, unpack func([]byte) (T, error)) (none T, _ error) {
	if to == (common.Address{}) {
		return none, c.errNoAddress()
	}
	return ask(ctx, c, func(ctx context.Context, e *endpoint) (T, error) {
		answer, err := e.CallContract(ctx, ethereum.CallMsg{To: &to, Data: data}, big.NewInt(block.Int64()))
		if err != nil {
			return none, err
		}
		if len(answer) == 0 {
			return none, c.errNoContract(to)
		}
		return unpack(answer)
	})
}

// ErrWrongChain says that an endpoint answers for another chain.
var ErrWrongChain = errors.New("wrong chain")

// ErrNoContract says that an address holds no code.
var ErrNoContract = errors.New("no contract")

func (c *Client) errNoContract(at common.Address) error {
	return fmt.Errorf("%w at %s on chain %d", ErrNoContract, at, c.ChainID)
}

func (c *Client) errNoAddress() error {
	var unset []error
	if c.Anchor == (common.Address{}) {
		unset = append(unset, fmt.Errorf("no ReceiptAnchor is known on chain %d: set ANCHOR_ADDRESS", c.ChainID))
	}
	if c.Verifiers == (common.Address{}) {
		unset = append(unset, fmt.Errorf("no VerifierRegistry is known on chain %d: set VERIFIER_REGISTRY", c.ChainID))
	}
	return cmp.Or(errors.Join(unset...), c.errNoContract(common.Address{}))
}

// ask puts a question to each endpoint in turn, starting with the last that worked.
func ask[T any](ctx context.Context, c *Client, question func(context.Context, *endpoint) (T, error)) (answer T, err error) {
	var failures []error
	first := int(c.preferred.Load())
	for i := range c.endpoints {
		index := (first + i) % len(c.endpoints)
		e := c.endpoints[index]
		limited, cancel := context.WithTimeout(ctx, questionTimeout)
		if err = e.verify(limited, c.ChainID); err == nil {
			answer, err = question(limited, e)
		}
		cancel()
		if err == nil {
			c.preferred.Store(int64(index))
			return answer, nil
		}
		if data, reverted := ethclient.RevertErrorData(err); reverted {
			name, _ := contracts.ErrorName(data)
			return answer, &Revert{Name: name}
		}
		failures = append(failures, fmt.Errorf("RPC %s: %w", e.host, withoutURL(err)))
	}
	return answer, errors.Join(failures...)
}

// verify learns the endpoint's chain once, and refuses any but want. Zero wants any.
func (e *endpoint) verify(ctx context.Context, want uint64) error {
	if e.chainID.Load() == 0 {
		id, err := e.ChainID(ctx)
		if err != nil {
			return err
		}
		e.chainID.Store(id.Uint64())
	}
	if got := e.chainID.Load(); want != 0 && got != want {
		return fmt.Errorf("%w: it serves %d, not %d", ErrWrongChain, got, want)
	}
	return nil
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
