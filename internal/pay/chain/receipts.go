package chain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
)

type receipt struct {
	Logs []event `json:"logs"`
}

// GasReceipt is the part of a receipt that says what a transaction cost, and where it was mined.
type GasReceipt struct {
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	GasUsed     hexutil.Big    `json:"gasUsed"`
	GasPrice    hexutil.Big    `json:"effectiveGasPrice"`
	// L1Fee is what an OP Stack chain such as Base charges on top.
	L1Fee *hexutil.Big `json:"l1Fee"`
}

// Wei is the whole cost.
func (r GasReceipt) Wei() money.Amount {
	wei := new(big.Int).Mul(r.GasUsed.ToInt(), r.GasPrice.ToInt())
	if r.L1Fee != nil {
		wei.Add(wei, r.L1Fee.ToInt())
	}
	return money.FromBig(wei)
}

// GasReceipt reads what a transaction cost. Found is false if the node has no receipt for it yet.
func (c *Client) GasReceipt(ctx context.Context, transaction common.Hash) (r GasReceipt, found bool, err error) {
	r, err = Query[GasReceipt](ctx, c, "eth_getTransactionReceipt", transaction)
	if errors.Is(err, ErrNull) || Says(err, "indexing is in progress") {
		return r, false, nil
	}
	return r, err == nil, err
}

// Transfers lists the token's transfers in one transaction. Found is false if the
// nodes that were asked have no receipt for it, which does not show that it never happened.
func (r *Reader) Transfers(ctx context.Context, transaction common.Hash) (flows []Outflow, found bool, err error) {
	flows, err = persist(ctx, r.Client, func(s session) ([]Outflow, error) {
		flows, err := s.transfersIn(ctx, transaction)
		if errors.Is(err, errNoBlock) {
			return nil, declined{errNoReceipt}
		}
		return flows, err
	})
	if errors.Is(err, errNoReceipt) {
		return nil, false, nil
	}
	return flows, err == nil, err
}

var errNoReceipt = errors.New("the node has no such receipt")

func (s session) transfersIn(ctx context.Context, transaction common.Hash) ([]Outflow, error) {
	r, err := callFor(ctx, s, func(r *receipt) error {
		if r == nil {
			return fmt.Errorf("%w with transaction %s", errNoBlock, transaction)
		}
		return nil
	}, "eth_getTransactionReceipt", transaction)
	if err != nil {
		return nil, err
	}
	return outflows(s.rail, r.Logs)
}

// transfersAt lists the token's transfers in one block, without a log search. It may
// leave out those that do not touch the wallets, and stop once it has enough.
func (s session) transfersAt(ctx context.Context, block uint64, wallets []common.Address, enough func([]Outflow) bool) ([]Outflow, error) {
	receipts, err := s.blockReceipts(ctx, block)
	if refused(err) && !behind(err) {
		return s.transfersOneByOne(ctx, block, wallets, enough)
	}
	if err != nil {
		return nil, err
	}
	var events []event
	for _, r := range receipts {
		events = append(events, r.Logs...)
	}
	return outflows(s.rail, events)
}

func (s session) blockReceipts(ctx context.Context, block uint64) ([]receipt, error) {
	return callFor(ctx, s, func(all []receipt) error {
		if all == nil {
			return fmt.Errorf("%w %d", errNoBlock, block)
		}
		return nil
	}, "eth_getBlockReceipts", hexutil.Uint64(block))
}

// transfersOneByOne is for a provider without eth_getBlockReceipts. A block holds
// hundreds of transactions, so those that name one of the wallets are read first.
func (s session) transfersOneByOne(
	ctx context.Context, block uint64, wallets []common.Address, enough func([]Outflow) bool,
) ([]Outflow, error) {
	type body struct {
		Transactions []struct {
			Hash  common.Hash
			From  common.Address
			Input hexutil.Bytes
		}
	}
	b, err := callFor(ctx, s, func(b *body) error {
		if b == nil {
			return fmt.Errorf("%w %d", errNoBlock, block)
		}
		return nil
	}, "eth_getBlockByNumber", hexutil.Uint64(block), true)
	if err != nil {
		return nil, err
	}
	var likely, others []common.Hash
	for _, tx := range b.Transactions {
		if slices.ContainsFunc(wallets, func(w common.Address) bool { return tx.From == w || bytes.Contains(tx.Input, w[:]) }) {
			likely = append(likely, tx.Hash)
		} else {
			others = append(others, tx.Hash)
		}
	}
	var all []Outflow
	for i, transaction := range slices.Concat(likely, others) {
		if i >= len(likely) && enough(all) {
			break
		}
		flows, err := s.transfersIn(ctx, transaction)
		if err != nil {
			return nil, err
		}
		all = append(all, flows...)
	}
	return all, nil
}
