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

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
)

const (
	miningTimeout       = 90 * time.Second
	firstPoll, lastPoll = 10 * time.Millisecond, time.Second
)

// Wallet is an account that pays for transactions.
type Wallet struct {
	Address common.Address

	key     *ecdsa.PrivateKey
	sending sync.Mutex // from choosing a nonce until the chain knows of it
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
	tx, err := c.Sign(ctx, from, to, data, nil)
	if err == nil {
		err = c.Broadcast(ctx, tx)
	}
	from.sending.Unlock()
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
func (c *Client) Sign(ctx context.Context, from *Wallet, to common.Address, data []byte, earlier *types.Transaction) (*types.Transaction, error) {
	if to == (common.Address{}) {
		return nil, c.errNoAddress()
	}
	signer := types.LatestSignerForChainID(new(big.Int).SetUint64(c.ChainID))
	if earlier != nil {
		if sender, err := types.Sender(signer, earlier); err != nil || sender != from.Address || *earlier.To() != to {
			earlier = nil
		}
	}
	return ask(ctx, c, func(ctx context.Context, e *endpoint) (*types.Transaction, error) {
		// The nonces come before the estimate: if the earlier attempt used up
		// its nonce, the estimate then sees what it did.
		unused, err := e.NonceAt(ctx, from.Address, nil)
		if err != nil {
			return nil, err
		}
		next, err := e.PendingNonceAt(ctx, from.Address)
		if err != nil {
			return nil, err
		}
		call, err := c.price(ctx, e, ethereum.CallMsg{From: from.Address, To: &to, Data: data})
		if err != nil {
			return nil, err
		}
		call.Nonce = max(next, unused)
		// Past call.Nonce, an attempt waits behind a gap that nothing will fill.
		if earlier != nil && unused <= earlier.Nonce() && earlier.Nonce() <= call.Nonce {
			if affordable(earlier, call) {
				return earlier, nil
			}
			call.Nonce = earlier.Nonce()
			call.GasTipCap = outbid(earlier.GasTipCap(), call.GasTipCap)
			call.GasFeeCap = outbid(earlier.GasFeeCap(), call.GasFeeCap)
		}
		return types.SignNewTx(from.key, signer, call)
	})
}

// price gives a call its gas and fees. The fee cap lets the base fee double.
func (c *Client) price(ctx context.Context, e *endpoint, call ethereum.CallMsg) (*types.DynamicFeeTx, error) {
	// A call to an empty account succeeds, and would pass for the real thing.
	if code, err := e.CodeAt(ctx, *call.To, nil); err != nil {
		return nil, err
	} else if len(code) == 0 {
		return nil, c.errNoContract(*call.To)
	}
	gas, err := e.EstimateGas(ctx, call)
	if err != nil {
		return nil, err
	}
	tip, err := e.SuggestGasTipCap(ctx)
	if err != nil {
		return nil, err
	}
	head, err := e.block(ctx, rpc.LatestBlockNumber)
	if err != nil {
		return nil, err
	}
	feeCap := new(big.Int).Lsh(head.BaseFee.ToInt(), 1)
	return &types.DynamicFeeTx{To: call.To, Data: call.Data, Gas: gas + gas/5, GasTipCap: tip, GasFeeCap: feeCap.Add(feeCap, tip)}, nil
}

// affordable reports whether a transaction still offers the going tip on top
// of the base fee, which is half of what price allows for it.
func affordable(tx *types.Transaction, going *types.DynamicFeeTx) bool {
	needed := new(big.Int).Add(going.GasFeeCap, going.GasTipCap)
	return tx.GasTipCapIntCmp(going.GasTipCap) >= 0 && tx.GasFeeCapIntCmp(needed.Rsh(needed, 1)) >= 0
}

// outbid returns the going fee, but at least the rise that nodes ask of a replacement.
func outbid(earlier, going *big.Int) *big.Int {
	raised := new(big.Int).Rsh(earlier, 3)
	if raised.Add(raised, earlier).Add(raised, common.Big1).Cmp(going) < 0 {
		return going
	}
	return raised
}

// Broadcast hands a transaction to the chain. Doing so again is harmless.
func (c *Client) Broadcast(ctx context.Context, tx *types.Transaction) error {
	_, err := ask(ctx, c, func(ctx context.Context, e *endpoint) (struct{}, error) {
		err := e.SendTransaction(ctx, tx)
		if err != nil {
			// Nodes refuse, each in its own words, what they already have.
			if _, _, unknown := e.TransactionByHash(ctx, tx.Hash()); unknown == nil {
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
		mined, err := ask(ctx, c, func(ctx context.Context, e *endpoint) (*types.Receipt, error) {
			mined, err := e.TransactionReceipt(ctx, tx)
			if errors.Is(err, ethereum.NotFound) {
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
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("transaction %s was sent but not seen mined: %w", tx, ctx.Err()), err)
		}
	}
}
