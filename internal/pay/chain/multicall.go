package chain

import (
	"context"
	"errors"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"
)

// readsPerMulticall keeps a call to a few million gas, and its request to about 100 kB.
const readsPerMulticall = 250

// Multicall3 is a contract that makes many calls in one. It has the same address on every public chain.
var (
	multicall3      = common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")
	multicallABI, _ = abi.JSON(strings.NewReader(`[{"type": "function", "name": "tryAggregate",
		"inputs": [{"type": "bool"},
			{"type": "tuple[]", "components": [{"name": "to", "type": "address"}, {"name": "data", "type": "bytes"}]}],
		"outputs": [{"type": "tuple[]", "components": [{"name": "success", "type": "bool"}, {"name": "data", "type": "bytes"}]}]}]`))
	errNoMulticall = errors.New("there is no Multicall3 contract")
)

// numbers makes calls that each return one number: through Multicall3, or else in batches.
func (s session) numbers(ctx context.Context, reads []CallArgs, block string) ([]*big.Int, error) {
	var results []hexutil.Bytes
	err := errNoMulticall
	if len(reads) > 1 {
		results, err = s.multicall(ctx, reads, block)
	}
	if err != nil && (errors.Is(err, errNoMulticall) || mayBeTooLarge(err)) {
		results = make([]hexutil.Bytes, len(reads))
		calls := make([]rpc.BatchElem, len(reads))
		for i, read := range reads {
			calls[i] = rpc.BatchElem{Method: "eth_call", Args: []any{read, block}, Result: &results[i]}
		}
		err = s.batch(ctx, calls...)
	}
	numbers := make([]*big.Int, len(reads))
	for i := 0; err == nil && i < len(reads); i++ {
		numbers[i], err = number(results[i])
	}
	return numbers, err
}

func (s session) multicall(ctx context.Context, reads []CallArgs, block string) ([]hexutil.Bytes, error) {
	type member struct {
		To   common.Address
		Data []byte
	}
	members := make([]member, len(reads))
	for i, read := range reads {
		members[i] = member{To: read.To, Data: read.Data}
	}
	data, err := multicallABI.Pack("tryAggregate", true, members)
	if err != nil {
		return nil, err
	}
	answer, err := call[hexutil.Bytes](ctx, s, "eth_call", CallArgs{To: multicall3, Data: data}, block)
	if err != nil {
		return nil, err
	}
	var returned []struct {
		Success bool
		Data    []byte
	}
	if multicallABI.UnpackIntoInterface(&returned, "tryAggregate", answer) != nil || len(returned) != len(reads) {
		return nil, errNoMulticall
	}
	results := make([]hexutil.Bytes, len(reads))
	for i, r := range returned {
		results[i] = r.Data
	}
	return results, nil
}
