package chain

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
)

// Fees are what a transaction offers, in wei for each unit of gas. Limit includes the tip.
type Fees struct{ Tip, Limit *big.Int }

// Market is the newest block, and the fees that get a transaction into the next.
type Market struct {
	Head Block
	// Fees leave room for the base fee to double.
	Fees
	baseFee *big.Int
}

// ReadMarket reads the newest block and the tip that the node suggests.
func ReadMarket(ctx context.Context, node Caller) (Market, error) {
	type header struct {
		Block
		BaseFee hexutil.Big `json:"baseFeePerGas"`
	}
	head, err := Query[header](ctx, node, "eth_getBlockByNumber", "latest", false)
	if err != nil {
		return Market{}, err
	}
	tip, err := Query[hexutil.Big](ctx, node, "eth_maxPriorityFeePerGas")
	if err != nil {
		return Market{}, err
	}
	limit := new(big.Int).Lsh(head.BaseFee.ToInt(), 1)
	limit.Add(limit, tip.ToInt())
	return Market{Head: head.Block, Fees: Fees{Tip: tip.ToInt(), Limit: limit}, baseFee: head.BaseFee.ToInt()}, nil
}

// Accepts reports whether a transaction still offers the suggested tip on top of the base fee.
func (m Market) Accepts(tx *types.Transaction) bool {
	return tx.GasTipCapIntCmp(m.Tip) >= 0 && tx.GasFeeCapIntCmp(new(big.Int).Add(m.baseFee, m.Tip)) >= 0
}

// Outbid returns fees at which nodes replace a transaction. They are no lower than the market's.
func (m Market) Outbid(old *types.Transaction) Fees {
	return Fees{Tip: raise(old.GasTipCap(), m.Tip), Limit: raise(old.GasFeeCap(), m.Limit)}
}

// raise adds an eighth, where nodes ask for a tenth.
func raise(old, atLeast *big.Int) *big.Int {
	raised := new(big.Int).Rsh(old, 3)
	raised.Add(raised, old).Add(raised, common.Big1)
	if raised.Cmp(atLeast) < 0 {
		return atLeast
	}
	return raised
}

// Broadcast hands a signed transaction to a node. Doing so again is harmless.
func Broadcast(ctx context.Context, node Caller, tx *types.Transaction) error {
	raw, err := tx.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = Query[common.Hash](ctx, node, "eth_sendRawTransaction", hexutil.Bytes(raw))
	return err
}

// NonceTaken reports whether a node refused a transaction because it has that one already, or another in its place.
func NonceTaken(err error) bool {
	return Pooled(err) || Says(err, "nonce too low", "replacement transaction underpriced")
}

// Pooled reports whether a node refused a transaction in the words that it has for one that is already pending.
// Monad uses the same words for another transaction with that nonce.
func Pooled(err error) bool {
	return Says(err, "already known", "alreadyknown", "known transaction", "already imported", "existing transaction had higher priority")
}
