package chain

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/pay/permit2"
)

var (
	domainSeparator    = selector("DOMAIN_SEPARATOR()")
	decimals           = selector("decimals()")
	balanceOf          = selector("balanceOf(address)")
	allowance          = selector("allowance(address,address)")
	nonces             = selector("nonces(address)")
	nonceBitmap        = selector("nonceBitmap(address,uint256)")
	authorizationState = selector("authorizationState(address,bytes32)")
	transferWithAuth   = selector("transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)")
)

func selector(signature string) []byte { return crypto.Keccak256([]byte(signature))[:4] }

// AddressWord is an address as the ABI encodes it.
func AddressWord(a common.Address) common.Hash { return common.BytesToHash(a[:]) }

// NumberWord is a number as the ABI encodes it.
func NumberWord(n uint64) common.Hash { return common.BigToHash(new(big.Int).SetUint64(n)) }

// Pack appends ABI words to a selector, or to any other prefix.
func Pack(prefix []byte, words ...common.Hash) []byte {
	data := slices.Clone(prefix)
	for _, word := range words {
		data = append(data, word[:]...)
	}
	return data
}

// TransferData is the call that has the token carry out an authorization.
func TransferData(s eip3009.Signed) []byte {
	return Pack(transferWithAuth,
		AddressWord(s.From), AddressWord(s.To), common.BigToHash(s.Value()),
		NumberWord(uint64(s.ValidAfter)), NumberWord(uint64(s.ValidBefore)), s.Nonce,
		NumberWord(uint64(s.Signature[64])), common.Hash(s.Signature[:32]), common.Hash(s.Signature[32:64]))
}

// CallArgs is the argument of eth_call and eth_estimateGas.
type CallArgs struct {
	From common.Address `json:"from,omitzero"`
	To   common.Address `json:"to"`
	Data hexutil.Bytes  `json:"data"`
}

func (e *endpoint) tokenCall(selector []byte, words ...common.Hash) CallArgs {
	return CallArgs{To: e.rail.Token, Data: Pack(selector, words...)}
}

var errNoState = errors.New("the token gave no answer")

// number reads one word. An empty result, as from a node that lacks the state,
// must not read as zero.
func number(result []byte) (*big.Int, error) {
	if len(result) != common.HashLength {
		return nil, fmt.Errorf("%w: %d bytes instead of 32", errNoState, len(result))
	}
	return new(big.Int).SetBytes(result), nil
}

// verifyDecimals checks a described token. With too many decimals on record, every price would look smaller than it is.
func verifyDecimals(ctx context.Context, node Caller, rail rails.Rail) error {
	answer, err := Query[hexutil.Bytes](ctx, node, "eth_call", CallArgs{To: rail.Token, Data: decimals}, "latest")
	if err != nil {
		return err
	}
	got, err := number(answer)
	if err == nil && got.Cmp(big.NewInt(int64(rail.Decimals))) != 0 {
		return fmt.Errorf("%w: the token at %s has %s decimals, and is described with %d", pay.ErrWrongChain, rail.Token, got, rail.Decimals)
	}
	return err
}

// Balances returns the USDC of each address at the newest block.
func (r *Reader) Balances(ctx context.Context, addresses ...common.Address) ([]money.Amount, error) {
	return r.balances(ctx, addresses, "latest")
}

// BalancesAt returns the USDC of each address at a block.
func (r *Reader) BalancesAt(ctx context.Context, addresses []common.Address, at Block) ([]money.Amount, error) {
	return r.balances(ctx, addresses, at.Number.String())
}

func (r *Reader) balances(ctx context.Context, addresses []common.Address, block string) ([]money.Amount, error) {
	var all []money.Amount
	for group := range slices.Chunk(addresses, readsPerMulticall) {
		some, err := ask(ctx, r.Client, func(s session) ([]money.Amount, error) { return s.balances(ctx, group, block) })
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (s session) balances(ctx context.Context, addresses []common.Address, block string) ([]money.Amount, error) {
	reads := make([]CallArgs, len(addresses))
	for i, address := range addresses {
		reads[i] = s.tokenCall(balanceOf, AddressWord(address))
	}
	numbers, err := s.numbers(ctx, reads, block)
	if err != nil {
		return nil, err
	}
	amounts := make([]money.Amount, len(numbers))
	for i, n := range numbers {
		amounts[i] = money.FromAtomic(n, s.rail.Decimals)
	}
	return amounts, nil
}

// used reports, for each authorization, whether it was spent or cancelled by this block.
func (s session) used(ctx context.Context, block uint64, all ...Authorization) ([]bool, error) {
	reads := make([]CallArgs, len(all))
	for i, a := range all {
		reads[i] = s.tokenCall(authorizationState, AddressWord(a.Payer), a.Nonce)
		if a.Permit2 {
			// The last byte of a nonce picks a bit, in the word that the rest picks.
			reads[i] = CallArgs{To: permit2.Contract, Data: Pack(nonceBitmap, AddressWord(a.Payer), common.BytesToHash(a.Nonce[:31]))}
		}
	}
	states, err := s.numbers(ctx, reads, hexutil.EncodeUint64(block))
	used := make([]bool, len(all))
	for i := 0; err == nil && i < len(all); i++ {
		used[i] = states[i].Sign() != 0 && (!all[i].Permit2 || states[i].Bit(int(all[i].Nonce[31])) == 1)
	}
	return used, err
}

// Used reports, for each authorization, whether it is spent or cancelled in a block no lower than least.
func (r *Reader) Used(ctx context.Context, least Block, all ...Authorization) ([]bool, error) {
	var used []bool
	for group := range slices.Chunk(all, readsPerMulticall) {
		some, err := persist(ctx, r.Client, func(s session) ([]bool, error) {
			head, err := s.blockFrom(ctx, "latest", least.Number)
			if err != nil {
				return nil, err
			}
			return s.used(ctx, uint64(head.Number), group...)
		})
		if err != nil {
			return nil, err
		}
		used = append(used, some...)
	}
	return used, nil
}

// Honours reports whether the token would accept the authorization now. It moves nothing.
func (r *Reader) Honours(ctx context.Context, s eip3009.Signed) (bool, error) {
	return r.Succeeds(ctx, CallArgs{To: r.Rail.Token, Data: TransferData(s)})
}

// TakesPermits reports whether the token counts EIP-2612 permits.
func (r *Reader) TakesPermits(ctx context.Context) (bool, error) {
	return r.Succeeds(ctx, CallArgs{To: r.Rail.Token, Data: Pack(nonces, common.Hash{})})
}

// Succeeds tries a call on the newest block.
func (r *Reader) Succeeds(ctx context.Context, args CallArgs) (bool, error) {
	return ask(ctx, r.Client, func(via session) (bool, error) {
		_, err := call[hexutil.Bytes](ctx, via, "eth_call", args, "latest")
		if _, answered := errors.AsType[rpc.Error](err); answered && Reverted(err) {
			return false, nil
		}
		return err == nil, err
	})
}

// Reverted reports whether a node says that a contract refused a call.
func Reverted(err error) bool { return Says(err, "revert") }
