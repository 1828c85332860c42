package evmrail

import (
	"context"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

var tokenABI, _ = abi.JSON(strings.NewReader(`[
	{"type": "function", "name": "name", "outputs": [{"type": "string"}]},
	{"type": "function", "name": "version", "outputs": [{"type": "string"}]},
	{"type": "function", "name": "decimals", "outputs": [{"type": "uint8"}]}]`))

// Network returns the CAIP-2 id of the chain that a node serves.
func Network(ctx context.Context, node chain.Caller) (string, error) {
	id, err := chain.Query[hexutil.Uint64](ctx, node, "eth_chainId")
	return fmt.Sprintf("%s:%d", rails.EVMFamily, id), err
}

// Describe asks a token on a network that is not built in what it is.
func Describe(ctx context.Context, url, token string, clk clock.Clock) (rails.Rail, error) {
	if !rails.EVMFamily.IsAddress(token) {
		return rails.Rail{}, fmt.Errorf("%w: a token's address is 0x and 40 hex digits", pay.ErrWrongChain)
	}
	client, err := chain.Dial(0, []string{url}, clk)
	if err != nil {
		return rails.Rail{}, err
	}
	defer client.Close()
	id, err := client.ChainID(ctx)
	if err != nil {
		return rails.Rail{}, err
	}
	r := rails.EVM(rails.Rail{ChainID: int64(id), Asset: token, Described: true})
	r.Name = r.Network
	if r.TokenName, err = askToken[string](ctx, client, r.Token, "name"); err != nil {
		return r, err
	}
	if r.TokenVersion, err = askToken[string](ctx, client, r.Token, "version"); err != nil {
		return r, err
	}
	decimals, err := askToken[uint8](ctx, client, r.Token, "decimals")
	r.Decimals = int(decimals)
	if err == nil && (r.Decimals < money.LeastDecimals || r.Decimals > money.MostDecimals) {
		err = fmt.Errorf("%w: the token has %d decimals, and Teppi takes from 6 to 18", pay.ErrWrongChain, decimals)
	}
	return r, err
}

func askToken[T any](ctx context.Context, node chain.Caller, token common.Address, getter string) (value T, err error) {
	answer, err := chain.Query[hexutil.Bytes](ctx, node, "eth_call", chain.CallArgs{To: token, Data: tokenABI.Methods[getter].ID}, "latest")
	if err == nil {
		err = tokenABI.UnpackIntoInterface(&value, getter, answer)
	}
	if err != nil {
		return value, fmt.Errorf("the token at %s does not give its %s: %w", token, getter, err)
	}
	return value, nil
}

// ParseKey reads 64 hex digits, with or without 0x.
func ParseKey(text string) (key pay.Key, ok bool) {
	private, err := crypto.HexToECDSA(strings.TrimPrefix(text, "0x"))
	if err != nil {
		return key, false
	}
	return pay.Key(crypto.FromECDSA(private)), true
}
