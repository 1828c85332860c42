package chain

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/eip3009"
	"github.com/teppi/teppi/internal/money"
)

// balanceBatch is the most calls that the strictest public endpoints take at once.
const balanceBatch = 10

var (
	domainSeparator    = selector("DOMAIN_SEPARATOR()")
	balanceOf          = selector("balanceOf(address)")
	authorizationState = selector("authorizationState(address,bytes32)")
	transferWithAuth   = selector("transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)")
)

func selector(signature string) []byte { return crypto.Keccak256([]byte(signature))[:4] }

func addressWord(a common.Address) common.Hash { return common.BytesToHash(a[:]) }
func numberWord(n int64) common.Hash           { return common.BigToHash(big.NewInt(n)) }

type callArgs struct {
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data"`
}

func (e *endpoint) tokenCall(selector []byte, words ...common.Hash) callArgs {
	data := slices.Clone(selector)
	for _, word := range words {
		data = append(data, word[:]...)
	}
	return callArgs{e.rail.Token, data}
}

// number reads one word. An empty result, as from a node that lacks the state,
// must not read as zero.
func number(result []byte) (money.Amount, error) {
	if len(result) != common.HashLength {
		return money.Amount{}, fmt.Errorf("the token answered with %d bytes instead of 32", len(result))
	}
	return money.FromBig(new(big.Int).SetBytes(result)), nil
}

// Balances returns the USDC of each address at the newest block.
func (r *Reader) Balances(ctx context.Context, addresses ...common.Address) ([]money.Amount, error) {
	var all []money.Amount
	for batch := range slices.Chunk(addresses, balanceBatch) {
		some, err := ask(ctx, r, func(e *endpoint) ([]money.Amount, error) { return e.balances(ctx, batch) })
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (e *endpoint) balances(ctx context.Context, addresses []common.Address) ([]money.Amount, error) {
	results := make([]hexutil.Bytes, len(addresses))
	calls := make([]rpc.BatchElem, len(addresses))
	for i, address := range addresses {
		calls[i] = rpc.BatchElem{Method: "eth_call", Args: []any{e.tokenCall(balanceOf, addressWord(address)), "latest"}, Result: &results[i]}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := e.client.BatchCallContext(ctx, calls); err != nil {
		return nil, withoutURL(err)
	}
	amounts := make([]money.Amount, len(addresses))
	for i, result := range results {
		err := calls[i].Error
		if err == nil {
			amounts[i], err = number(result)
		}
		if err != nil {
			return nil, err
		}
	}
	return amounts, nil
}

// Honours reports whether the token would accept the authorization now. It
// moves nothing.
func (r *Reader) Honours(ctx context.Context, s eip3009.Signed) (bool, error) {
	return ask(ctx, r, func(e *endpoint) (bool, error) {
		_, err := call[hexutil.Bytes](ctx, e, "eth_call", e.tokenCall(transferWithAuth,
			addressWord(s.From), addressWord(s.To), common.BigToHash(s.Amount.Big()),
			numberWord(s.ValidAfter), numberWord(s.ValidBefore), s.Nonce,
			numberWord(int64(s.Signature[64])), common.Hash(s.Signature[:32]), common.Hash(s.Signature[32:64]),
		), "latest")
		if refusal, ok := errors.AsType[rpc.Error](err); ok && strings.Contains(strings.ToLower(refusal.Error()), "revert") {
			return false, nil
		}
		return err == nil, err
	})
}
