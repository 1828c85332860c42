package sandbox_test

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"

	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

var usdcDomain = apitypes.TypedData{
	Types: apitypes.Types{
		"EIP712Domain": {
			{Name: "name", Type: "string"}, {Name: "version", Type: "string"},
			{Name: "chainId", Type: "uint256"}, {Name: "verifyingContract", Type: "address"},
		},
		"CancelAuthorization": {{Name: "authorizer", Type: "address"}, {Name: "nonce", Type: "bytes32"}},
	},
	Domain: apitypes.TypedDataDomain{
		Name: "USDC", Version: "2", ChainId: math.NewHexOrDecimal256(84532),
		VerifyingContract: "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
	},
}

func (w world) pack(method string, args ...any) []byte {
	w.t.Helper()
	data, err := contracts.Token.ABI.Pack(contracts.Token.Overload(method, len(args)), args...)
	check(w.t, err)
	return data
}

func (w world) try(data []byte) ([]byte, error) {
	return w.Chain.Client().CallContract(w.t.Context(), ethereum.CallMsg{To: &evm.Rail.Token, Data: data}, nil)
}

// bothForms packs a call with its signature as bytes, and as v, r and s.
func (w world) bothForms(method string, signature []byte, args ...any) [][]byte {
	r, s := [32]byte(signature), [32]byte(signature[32:])
	return [][]byte{w.pack(method, append(args, signature)...), w.pack(method, append(args, signature[64], r, s)...)}
}

func (w world) transferCalls(a evm.Authorization) [][]byte {
	return w.bothForms("transferWithAuthorization", a.Signature, a.From, a.To, a.Value, a.ValidAfter, a.ValidBefore, a.Nonce)
}

func (w world) signed(by evm.Account, a evm.Authorization) evm.Authorization {
	w.t.Helper()
	a, err := by.Sign(a)
	check(w.t, err)
	return a
}

// mirrored is the other signature that recovers to the same key.
func mirrored(signature []byte) []byte {
	s := new(big.Int).Sub(crypto.S256().Params().N, new(big.Int).SetBytes(signature[32:64]))
	return slices.Concat(signature[:32], common.BigToHash(s).Bytes(), []byte{27 + 28 - signature[64]})
}

func TestTokenLooksLikeUSDC(t *testing.T) {
	w := newWorld(t)
	separator, err := usdcDomain.HashStruct("EIP712Domain", usdcDomain.Domain.Map())
	check(t, err)
	for method, want := range map[string]any{
		"name": "USDC", "version": "2", "decimals": uint8(6), "DOMAIN_SEPARATOR": [32]byte(separator),
	} {
		result, err := w.try(w.pack(method))
		check(t, err)
		got, err := contracts.Token.ABI.Unpack(method, result)
		check(t, err)
		equal(t, method, got[0], want)
	}
	for form := range 2 {
		auth := w.authorize(bob.Address, 5)
		receipt, err := w.Chain.Transact(evm.Treasury, evm.Call{To: &evm.Rail.Token, Data: w.transferCalls(auth)[form]})
		check(t, err)
		equal(t, "logs", len(receipt.Logs), 2)
		equal(t, "first log", fmt.Sprint(receipt.Logs[0].Topics), fmt.Sprint([]common.Hash{
			common.HexToHash("0x98de503528ee59b575ef0c0a2576a82497bfc029a5685b209e9ec333479b10a5"),
			common.BytesToHash(alice.Address[:]), auth.Nonce,
		}))
		equal(t, "second log", receipt.Logs[1].Topics[0].Hex(), "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef")
	}
	equal(t, "balance", w.balance(bob.Address), 10)
}

func TestTokenReverts(t *testing.T) {
	w := newWorld(t)
	used := w.authorize(bob.Address, 5)
	_, err := w.Chain.Settle(used)
	check(t, err)
	now := w.Chain.HeadTime().Unix()
	type auth = evm.Authorization
	tests := []struct {
		name   string
		change func(auth) auth
		want   string // empty if it succeeds
	}{
		{"narrowest window", func(a auth) auth {
			a.ValidAfter, a.ValidBefore = big.NewInt(now-1), big.NewInt(now+1)
			return w.signed(alice, a)
		}, ""},
		{"at validAfter", func(a auth) auth { a.ValidAfter = big.NewInt(now); return w.signed(alice, a) }, "not yet valid"},
		{"at validBefore", func(a auth) auth { a.ValidBefore = big.NewInt(now); return w.signed(alice, a) }, "expired"},
		{"used nonce", func(auth) auth { return used }, "used or canceled"},
		{"another's signature", func(a auth) auth { return w.signed(bob, a) }, "invalid signature"},
		{"altered amount", func(a auth) auth { a.Value = big.NewInt(6); return a }, "invalid signature"},
		{"mirrored signature", func(a auth) auth { a.Signature = mirrored(a.Signature); return a }, "invalid signature"},
		{"more than the balance", func(a auth) auth { a.Value = big.NewInt(funds); return w.signed(alice, a) }, "exceeds balance"},
	}
	for _, tt := range tests {
		for form, data := range w.transferCalls(tt.change(w.authorize(bob.Address, 5))) {
			if _, err := w.try(data); (err == nil) != (tt.want == "") || !strings.Contains(fmt.Sprint(err), tt.want) {
				t.Errorf("%s, form %d: got %v, want %q", tt.name, form, err, tt.want)
			}
		}
	}
	_, err = w.Chain.Settle(w.authorize(bob.Address, 7), used)
	equal(t, "a batch with one bad payment reverts", errors.Is(err, evm.ErrReverted), true)
	equal(t, "balance", w.balance(bob.Address), 5)
}

func TestCancelling(t *testing.T) {
	w := newWorld(t)
	for form := range 2 {
		auth := w.authorize(bob.Address, 5)
		message := usdcDomain
		message.PrimaryType = "CancelAuthorization"
		message.Message = apitypes.TypedDataMessage{"authorizer": alice.Address.Hex(), "nonce": auth.Nonce.Hex()}
		digest, _, err := apitypes.TypedDataAndHash(message)
		check(t, err)
		for _, by := range []evm.Account{bob, alice} {
			signature, err := crypto.Sign(digest, by.Key)
			check(t, err)
			signature[64] += 27
			data := w.bothForms("cancelAuthorization", signature, alice.Address, auth.Nonce)[form]
			_, err = w.Chain.Transact(evm.Treasury, evm.Call{To: &evm.Rail.Token, Data: data})
			equal(t, "cancelling reverts", errors.Is(err, evm.ErrReverted), by == bob)
			spent, err := w.Chain.Spent(alice.Address, auth.Nonce)
			check(t, err)
			equal(t, "spent", spent, by == alice)
		}
		_, err = w.Chain.Settle(auth)
		equal(t, "a cancelled payment reverts", errors.Is(err, evm.ErrReverted), true)
	}
}
