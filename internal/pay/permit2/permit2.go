// Package permit2 signs payments that go through Uniswap's Permit2 contract: exact ones, and upto ones, whose amount is a ceiling.
//
// The spender is always one of x402's two proxies, which holds the payment to its payee. It never comes from a seller.
package permit2

import (
	"crypto/ecdsa"
	"crypto/rand"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

// Contract is Permit2. Like the proxies, it has the same address on every chain that has it.
var Contract = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")

// Proxies are the spenders, by method.
var Proxies = map[string]common.Address{
	rails.Permit2: common.HexToAddress("0x402085c248EeA27D92E8b30b2C58ed07f9E20001"),
	rails.Upto:    common.HexToAddress("0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002"),
}

// IsProxy reports whether an address is one of the spenders.
func IsProxy(a common.Address) bool { return a == Proxies[rails.Permit2] || a == Proxies[rails.Upto] }

// Signed is a signed permit.
type Signed struct {
	Rail   rails.Rail
	Method string
	// Facilitator is the only account that may settle an upto payment.
	From, To, Facilitator common.Address
	Value                 *big.Int
	Nonce                 common.Hash
	// Deadline is the last second in which it can be cashed.
	Deadline  int64
	Signature []byte
	// Approval is nil if the token lets Permit2 spend enough already.
	Approval *Approval
}

// Approval is an EIP-2612 permit, by which the token lets Permit2 spend the payment's own value until its deadline.
type Approval struct {
	Nonce     *big.Int
	Signature []byte
}

// Sign permits the payment, with a fresh nonce. Given the token's next permit nonce for the wallet, it signs an approval too.
func Sign(key *ecdsa.PrivateKey, r rails.Rail, t pay.Terms, approvalNonce *big.Int, limit money.Amount, now time.Time) (Signed, error) {
	if err := pay.MaySign(r, t.Amount, limit); err != nil {
		return Signed{}, err
	}
	s := Signed{
		Rail: r, Method: t.Method, To: common.HexToAddress(t.Payee), Facilitator: common.HexToAddress(t.Facilitator),
		Value: t.Amount.Atomic(r.Decimals), Deadline: now.Add(pay.Lifetime(t.Validity)).Unix(),
	}
	rand.Read(s.Nonce[:]) // it never fails
	if approvalNonce != nil {
		s.Approval = &Approval{Nonce: approvalNonce}
	}
	return s.signedBy(key)
}

func (s Signed) signedBy(key *ecdsa.PrivateKey) (_ Signed, err error) {
	s.From = crypto.PubkeyToAddress(key.PublicKey)
	if s.Signature, err = eip3009.SignTyped(key, s.permit()); err == nil && s.Approval != nil {
		s.Approval.Signature, err = eip3009.SignTyped(key, s.approval())
	}
	return s, err
}

func (s Signed) permit() apitypes.TypedData {
	fields := []apitypes.Type{{Name: "to", Type: "address"}}
	witness := apitypes.TypedDataMessage{"to": s.To.Hex(), "validAfter": new(big.Int)}
	if s.Method == rails.Upto {
		fields = append(fields, apitypes.Type{Name: "facilitator", Type: "address"})
		witness["facilitator"] = s.Facilitator.Hex()
	}
	return apitypes.TypedData{
		Types: apitypes.Types{
			"EIP712Domain": {{Name: "name", Type: "string"}, {Name: "chainId", Type: "uint256"}, {Name: "verifyingContract", Type: "address"}},
			"PermitWitnessTransferFrom": {
				{Name: "permitted", Type: "TokenPermissions"}, {Name: "spender", Type: "address"},
				{Name: "nonce", Type: "uint256"}, {Name: "deadline", Type: "uint256"}, {Name: "witness", Type: "Witness"},
			},
			"TokenPermissions": {{Name: "token", Type: "address"}, {Name: "amount", Type: "uint256"}},
			"Witness":          append(fields, apitypes.Type{Name: "validAfter", Type: "uint256"}),
		},
		PrimaryType: "PermitWitnessTransferFrom",
		Domain: apitypes.TypedDataDomain{
			Name: "Permit2", ChainId: math.NewHexOrDecimal256(s.Rail.ChainID), VerifyingContract: Contract.Hex(),
		},
		Message: apitypes.TypedDataMessage{
			"permitted": apitypes.TypedDataMessage{"token": s.Rail.Token.Hex(), "amount": s.Value},
			"spender":   Proxies[s.Method].Hex(), "nonce": s.Nonce.Big(), "deadline": big.NewInt(s.Deadline), "witness": witness,
		},
	}
}

func (s Signed) approval() apitypes.TypedData {
	fields := []apitypes.Type{
		{Name: "owner", Type: "address"}, {Name: "spender", Type: "address"}, {Name: "value", Type: "uint256"},
		{Name: "nonce", Type: "uint256"}, {Name: "deadline", Type: "uint256"},
	}
	return eip3009.ForToken(s.Rail, "Permit", fields, apitypes.TypedDataMessage{
		"owner": s.From.Hex(), "spender": Contract.Hex(), "value": s.Value, "nonce": s.Approval.Nonce, "deadline": big.NewInt(s.Deadline),
	})
}
