package transfers

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/money"
)

var (
	balanceOf        = crypto.Keccak256([]byte("balanceOf(address)"))[:4]
	transferWithAuth = crypto.Keccak256([]byte("transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)"))[:4]
)

type callArgs struct {
	From common.Address `json:"from,omitzero"`
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data"`
}

func word(n *big.Int) []byte { return common.BigToHash(n).Bytes() }

func (t transfer) callData() []byte {
	r, s, v := t.Signature[:32], t.Signature[32:64], t.Signature[64]
	return slices.Concat(transferWithAuth,
		word(common.HexToAddress(t.Payer).Big()), word(common.HexToAddress(t.Payee).Big()), word(t.Amount.Big()),
		word(common.Big0), word(big.NewInt(t.ValidBefore.Unix())), common.HexToHash(t.Nonce).Bytes(),
		word(big.NewInt(int64(v))), r, s)
}

// ask makes one call. A null result, as from a node that lacks the block, must
// not read as zero.
func ask[T any](ctx context.Context, b Book, method string, args ...any) (answer T, err error) {
	var result *T
	if err := b.Chain.Call(ctx, &result, method, args...); err != nil {
		return answer, err
	}
	if result == nil {
		return answer, fmt.Errorf("%s: %w", method, errNull)
	}
	return *result, nil
}

var errNull = errors.New("the node has no answer")

// Balance is a wallet's USDC at a block.
type Balance struct {
	Wallet common.Address
	Amount money.Amount
	Block  uint64
}

// Balance reads a wallet at the newest block.
func (b Book) Balance(ctx context.Context, wallet common.Address) (Balance, error) {
	head, err := b.Chain.Head(ctx)
	if err != nil {
		return Balance{}, err
	}
	return b.balanceAt(ctx, wallet, head.Number)
}

func (b Book) balanceAt(ctx context.Context, wallet common.Address, block hexutil.Uint64) (Balance, error) {
	held, err := ask[common.Hash](ctx, b, "eth_call", callArgs{To: b.Chain.Rail.Token, Data: slices.Concat(balanceOf, word(wallet.Big()))}, block)
	return Balance{wallet, money.FromBig(held.Big()), uint64(block)}, err
}

// head is the newest block, with what it takes to get into the next.
type head struct {
	Number  hexutil.Uint64 `json:"number"`
	Time    hexutil.Uint64 `json:"timestamp"`
	BaseFee hexutil.Big    `json:"baseFeePerGas"`
}

func (h head) time() time.Time { return time.Unix(int64(h.Time), 0) }

// receipt is read loosely, since rollups add fields and transaction types.
type receipt struct {
	BlockNumber hexutil.Uint64 `json:"blockNumber"`
	BlockHash   common.Hash    `json:"blockHash"`
	GasUsed     hexutil.Big    `json:"gasUsed"`
	GasPrice    hexutil.Big    `json:"effectiveGasPrice"`
	// L1Fee is what an OP Stack chain such as Base charges on top.
	L1Fee *hexutil.Big `json:"l1Fee"`
}

func (r receipt) wei() money.Amount {
	wei := new(big.Int).Mul(r.GasUsed.ToInt(), r.GasPrice.ToInt())
	if r.L1Fee != nil {
		wei.Add(wei, r.L1Fee.ToInt())
	}
	return money.FromBig(wei)
}

// broadcast sends a stored transaction. That the node has it already, or one in
// its place, is no failure.
func (b Book) broadcast(ctx context.Context, raw []byte) error {
	_, err := ask[common.Hash](ctx, b, "eth_sendRawTransaction", hexutil.Bytes(raw))
	if says(err, "already known", "alreadyknown", "known transaction", "already imported", "nonce too low", "replacement transaction underpriced") {
		return nil
	}
	return err
}

func says(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(err.Error()), phrase) })
}
