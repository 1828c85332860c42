package onchain

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	miningTimeout       = 90 * time.Second
	firstPoll, lastPoll = 10 * time.Millisecond, time.Second
)

// Wallet is an account that pays for transactions.
type Wallet struct {
	Address common.Address

	key     *ecdsa.PrivateKey
	sending sync.Mutex // from choosing a nonce until it is mined, as Monad counts no pending transaction
}

// NewWallet returns the wallet of a secp256k1 key.
func NewWallet(key *ecdsa.PrivateKey) *Wallet {
	return &Wallet{Address: crypto.PubkeyToAddress(key.PublicKey), key: key}
}

// ReadWallet reads a private key from the named environment variable.
func ReadWallet(getenv func(string) string, name string) (*Wallet, error) {
	text := strings.TrimSpace(getenv(name))
	if text == "" {
		return nil, fmt.Errorf("%s is not set: it is the private key of the wallet that pays for gas", name)
	}
	key, err := crypto.HexToECDSA(strings.TrimPrefix(text, "0x"))
	if err != nil {
		return nil, fmt.Errorf("%s must be a private key of 64 hex digits", name)
	}
	return NewWallet(key), nil
}

// Send makes one call and waits until it is mined. A call that the contract
// would refuse is not sent.
func (c *Client) Send(ctx context.Context, from *Wallet, to common.Address, data []byte) (*types.Receipt, error) {
	from.sending.Lock()
	defer from.sending.Unlock()
	tx, err := c.Sign(ctx, from, to, data, nil)
	if err == nil {
		err = c.Broadcast(ctx, tx)
	}
	if err != nil {
		return nil, err
	}
	return c.Wait(ctx, tx.Hash())
}

// Sign prepares a call, with a fifth more gas than it is estimated to need.
//
// earlier, if not nil, is a former attempt at the same call. While that can
// still be mined, Sign returns it, or a dearer one with its nonce if fees have
// passed it by, so that at most one of the attempts is ever paid for.
func (c *Client) Sign(
	ctx context.Context, from *Wallet, to common.Address, data []byte, earlier *types.Transaction,
) (*types.Transaction, error) {
	if to == (common.Address{}) {
		return nil, c.errNoAddress()
	}
	signer := types.LatestSignerForChainID(new(big.Int).SetUint64(c.ChainID))
	if earlier != nil {
		if sender, err := types.Sender(signer, earlier); err != nil || sender != from.Address || *earlier.To() != to {
			earlier = nil
		}
	}
	return ask(ctx, c, func(ctx context.Context, node chain.Caller) (*types.Transaction, error) {
		// The nonces come before the estimate: if the earlier attempt used up
		// its nonce, the estimate then sees what it did.
		unused, err := chain.Query[hexutil.Uint64](ctx, node, "eth_getTransactionCount", from.Address, "latest")
		if err != nil {
			return nil, err
		}
		next, err := chain.Query[hexutil.Uint64](ctx, node, "eth_getTransactionCount", from.Address, "pending")
		if err != nil {
			return nil, err
		}
		gas, err := c.estimateGas(ctx, node, chain.CallArgs{From: from.Address, To: to, Data: data})
		if err != nil {
			return nil, err
		}
		market, err := chain.ReadMarket(ctx, node)
		if err != nil {
			return nil, err
		}
		nonce, fees := uint64(max(next, unused)), market.Fees
		// Past that nonce, an attempt waits behind a gap that nothing will fill.
		if earlier != nil && uint64(unused) <= earlier.Nonce() && earlier.Nonce() <= nonce {
			if market.Accepts(earlier) {
				return earlier, nil
			}
			nonce = earlier.Nonce()
			fees = market.Outbid(earlier)
		}
		return types.SignNewTx(from.key, signer, &types.DynamicFeeTx{
			Nonce: nonce, To: &to, Data: data, Gas: gas + gas/5, GasTipCap: fees.Tip, GasFeeCap: fees.Limit,
		})
	})
}

func (c *Client) estimateGas(ctx context.Context, node chain.Caller, call chain.CallArgs) (uint64, error) {
	// A call to an empty account succeeds, and would pass for the real thing.
	code, err := chain.Query[hexutil.Bytes](ctx, node, "eth_getCode", call.To, "latest")
	if err != nil {
		return 0, err
	}
	if len(code) == 0 {
		return 0, c.errNoContract(call.To)
	}
	gas, err := chain.Query[hexutil.Uint64](ctx, node, "eth_estimateGas", call)
	return uint64(gas), err
}

// Broadcast hands a transaction to the chain. Doing so again is harmless.
func (c *Client) Broadcast(ctx context.Context, tx *types.Transaction) error {
	_, err := ask(ctx, c, func(ctx context.Context, node chain.Caller) (struct{}, error) {
		err := chain.Broadcast(ctx, node, tx)
		if chain.Pooled(err) {
			// Monad shows no transaction until it is mined, so only Wait can tell whether it has this one.
			return struct{}{}, nil
		}
		if err != nil {
			// Nodes refuse, each in its own words, what they already have. Another
			// transaction with this nonce won't do, since Wait looks for this one.
			if _, unknown := chain.Query[struct{}](ctx, node, "eth_getTransactionByHash", tx.Hash()); unknown == nil {
				err = nil
			}
		}
		return struct{}{}, err
	})
	return err
}

// Wait returns a transaction's receipt once it is mined.
func (c *Client) Wait(ctx context.Context, tx common.Hash) (*types.Receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, miningTimeout)
	defer cancel()
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		mined, err := ask(ctx, c, func(ctx context.Context, node chain.Caller) (*types.Receipt, error) {
			mined, err := chain.Query[*types.Receipt](ctx, node, "eth_getTransactionReceipt", tx)
			if errors.Is(err, chain.ErrNull) {
				return nil, nil
			}
			return mined, err
		})
		if err == nil && mined != nil {
			if mined.Status != types.ReceiptStatusSuccessful {
				return mined, &Revert{Tx: tx}
			}
			return mined, nil
		}
		if (clock.System{}).Wait(ctx, pause) != nil {
			return nil, errors.Join(fmt.Errorf("transaction %s was sent but not seen mined: %w", tx, ctx.Err()), err)
		}
	}
}
