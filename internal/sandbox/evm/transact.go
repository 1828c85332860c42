package evm

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
)

// ErrReverted says that a transaction is in a block but had no effect.
var ErrReverted = errors.New("the transaction reverted")

// Call is a transaction before it is signed.
type Call struct {
	To    *common.Address // nil deploys a contract
	Value *big.Int
	Data  []byte
}

// order is a call waiting for a block.
type order struct {
	from    Account
	call    Call
	receipt *types.Receipt
	err     error
}

// Transact signs the call and seals it in a block, which concurrent calls
// share. If it reverts, the receipt comes with ErrReverted. The account must
// hold gas: a transaction that cannot be included fails its whole block.
func (c *Chain) Transact(from Account, call Call) (*types.Receipt, error) {
	o := &order{from: from, call: call}
	c.queueMu.Lock()
	c.queue = append(c.queue, o)
	c.queueMu.Unlock()

	// Whoever gets the lock first seals for all who queued while it was held.
	err := c.locked(func() error {
		if o.receipt == nil && o.err == nil {
			c.sealQueue()
		}
		return o.err
	})
	if err == nil && call.Value != nil {
		// The pool follows the head in the background, and would refuse the payee's first transaction.
		err = c.locked(c.eth.TxPool().Sync)
	}
	if err == nil && o.receipt.Status != types.ReceiptStatusSuccessful {
		err = fmt.Errorf("%w: %s", ErrReverted, o.receipt.TxHash)
	}
	return o.receipt, err
}

func (c *Chain) sealQueue() {
	c.queueMu.Lock()
	orders := c.queue
	c.queue = nil
	c.queueMu.Unlock()

	receipts, err := c.sealOrders(orders)
	for i, o := range orders {
		o.err = err
		if err == nil {
			o.receipt = receipts[i]
		}
	}
}

func (c *Chain) sealOrders(orders []*order) (types.Receipts, error) {
	blocks := c.eth.BlockChain()
	state, err := blocks.State()
	if err != nil {
		return nil, err
	}
	signer := types.LatestSigner(blocks.Config())
	feeCap := new(big.Int).Lsh(blocks.CurrentBlock().BaseFee, 1)
	sent := map[common.Address]uint64{}
	txs := make([]*types.Transaction, len(orders))
	for i, o := range orders {
		txs[i], err = types.SignNewTx(o.from.Key, signer, &types.DynamicFeeTx{
			Nonce:     state.GetNonce(o.from.Address) + sent[o.from.Address],
			GasFeeCap: feeCap,
			Gas:       params.MaxTxGas,
			To:        o.call.To,
			Value:     o.call.Value,
			Data:      o.call.Data,
		})
		if err != nil {
			return nil, err
		}
		sent[o.from.Address]++
	}
	block, err := c.seal(txs)
	if err != nil {
		return nil, err
	}
	return blocks.GetReceiptsByHash(block.Hash()), nil
}
