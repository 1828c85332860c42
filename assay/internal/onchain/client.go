// Package onchain reads and writes Assay's contracts over JSON-RPC.
//
// Each question is put to one endpoint from start to finish. If that fails,
// package chain tries the other. A contract's refusal is an answer and not a
// failure, and is returned as a *Revert.
package onchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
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

	rpc *chain.Client
}

// Dial prepares a client. It makes a call only if the config has no chain id.
func Dial(ctx context.Context, config Config) (*Client, error) {
	if config.RPC == "" {
		return nil, errors.New("no RPC URL: set MONAD_RPC_URL")
	}
	urls := []string{config.RPC}
	if config.FallbackRPC != "" {
		urls = append(urls, config.FallbackRPC)
	}
	client, err := chain.Dial(config.ChainID, urls, clock.System{})
	if err != nil {
		return nil, err
	}
	c := &Client{ChainID: config.ChainID, rpc: client}
	if c.ChainID == 0 {
		if c.ChainID, err = client.ChainID(ctx); err != nil {
			return nil, err
		}
	}
	published := Published(c.ChainID)
	c.Anchor = cmp.Or(config.Anchor, published.Anchor)
	c.Verifiers = cmp.Or(config.Verifiers, published.Verifiers)
	return c, nil
}

// Close closes the client's connections.
func (c *Client) Close() { c.rpc.Close() }

// Read calls a view at the newest block, and unpacks its answer with one of
// the functions of package contracts.
func Read[T any](ctx context.Context, c *Client, to common.Address, data []byte, unpack func([]byte) (T, error)) (T, error) {
	return readAt(ctx, c, rpc.LatestBlockNumber, to, data, unpack)
}

func readAt[T any](
	ctx context.Context, c *Client, block rpc.BlockNumber, to common.Address, data []byte, unpack func([]byte) (T, error),
) (none T, _ error) {
	if to == (common.Address{}) {
		return none, c.errNoAddress()
	}
	return ask(ctx, c, func(ctx context.Context, node chain.Caller) (T, error) {
		answer, err := chain.Query[hexutil.Bytes](ctx, node, "eth_call", chain.CallArgs{To: to, Data: data}, block)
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
var ErrWrongChain = pay.ErrWrongChain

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

// ask is chain.Ask, except that a contract's refusal is returned without trying another endpoint.
func ask[T any](ctx context.Context, c *Client, question func(context.Context, chain.Caller) (T, error)) (T, error) {
	var revert error
	answer, err := chain.Ask(ctx, c.rpc, func(node chain.Caller) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, questionTimeout)
		defer cancel()
		answer, err := question(ctx, node)
		if data, reverted := revertData(err); reverted {
			name, _ := contracts.ErrorName(data)
			revert = &Revert{Name: name}
			return answer, nil
		}
		return answer, err
	})
	return answer, cmp.Or(err, revert)
}

// revertData returns what a contract reverted with. Geth marks a revert with the
// code 3, but Monad's nodes before June 2026 give it the code of an internal error.
func revertData(err error) (data []byte, reverted bool) {
	type refusal interface {
		rpc.Error
		rpc.DataError
	}
	r, ok := errors.AsType[refusal](err)
	if !ok || r.ErrorCode() != 3 && !strings.HasPrefix(r.Error(), "execution reverted") {
		return nil, false
	}
	text, _ := r.ErrorData().(string)
	data, err = hexutil.Decode(text)
	return data, err == nil
}
