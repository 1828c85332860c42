// Package eip3009 signs USDC transfer authorizations.
//
// A signature is a bearer cheque until it expires, so the signer trusts none of
// its callers: it signs only for a pinned token, up to a cap, for ten minutes
// at most.
package eip3009

import (
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
)

var domainFields = []apitypes.Type{
	{Name: "name", Type: "string"}, {Name: "version", Type: "string"},
	{Name: "chainId", Type: "uint256"}, {Name: "verifyingContract", Type: "address"},
}

// Transfer is what a seller asks for.
type Transfer struct {
	Rail   rails.Rail
	To     common.Address
	Amount money.Amount
	// Validity is the seller's maxTimeoutSeconds, or zero if it gave none.
	Validity time.Duration
	// Version is the x402 version, whose usual client is imitated.
	Version int
}

// Signed is a signed authorization.
type Signed struct {
	From, To                common.Address
	Amount                  money.Amount
	ValidAfter, ValidBefore int64
	Nonce                   common.Hash
	Signature               []byte
	// Decimals are the token's.
	Decimals int
}

// Value is the amount in the token's atomic units.
func (s Signed) Value() *big.Int { return s.Amount.Atomic(s.Decimals) }

// Sign authorizes the transfer from the key's address, with a fresh nonce.
func Sign(key *ecdsa.PrivateKey, t Transfer, limit money.Amount, now time.Time) (Signed, error) {
	if err := pay.MaySign(t.Rail, t.Amount, limit); err != nil {
		return Signed{}, err
	}
	s := Signed{
		From: crypto.PubkeyToAddress(key.PublicKey), To: t.To, Amount: t.Amount, Decimals: t.Rail.Decimals,
		ValidBefore: now.Add(pay.Lifetime(t.Validity)).Unix(),
	}
	if t.Version == 1 {
		s.ValidAfter = now.Add(-10 * time.Minute).Unix()
	}
	rand.Read(s.Nonce[:]) // it never fails
	var err error
	s.Signature, err = SignTyped(key, s.typed(t.Rail))
	return s, err
}

// SignTyped makes an EIP-712 signature.
func SignTyped(key *ecdsa.PrivateKey, data apitypes.TypedData) ([]byte, error) {
	hash, _, err := apitypes.TypedDataAndHash(data)
	if err != nil {
		return nil, err
	}
	signature, err := crypto.Sign(hash, key)
	if err != nil {
		return nil, err
	}
	signature[crypto.RecoveryIDOffset] += 27
	return signature, nil
}

func (s Signed) typed(r rails.Rail) apitypes.TypedData {
	fields := []apitypes.Type{
		{Name: "from", Type: "address"}, {Name: "to", Type: "address"}, {Name: "value", Type: "uint256"},
		{Name: "validAfter", Type: "uint256"}, {Name: "validBefore", Type: "uint256"}, {Name: "nonce", Type: "bytes32"},
	}
	return ForToken(r, "TransferWithAuthorization", fields, apitypes.TypedDataMessage{
		"from": s.From.Hex(), "to": s.To.Hex(), "value": s.Value(),
		"validAfter": big.NewInt(s.ValidAfter), "validBefore": big.NewInt(s.ValidBefore), "nonce": s.Nonce[:],
	})
}

// Genuine reports whether the key of From signed this authorization for the rail's token.
// Like USDC, it takes only a v of 27 or 28 and the lower of the two values of s.
func (s Signed) Genuine(r rails.Rail) bool {
	hash, _, err := apitypes.TypedDataAndHash(s.typed(r))
	if err != nil || len(s.Signature) != crypto.SignatureLength {
		return false
	}
	signature := slices.Clone(s.Signature)
	signature[crypto.RecoveryIDOffset] -= 27
	sigR, sigS := new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:64])
	if !crypto.ValidateSignatureValues(signature[crypto.RecoveryIDOffset], sigR, sigS, true) {
		return false
	}
	signer, err := crypto.SigToPub(hash, signature)
	return err == nil && crypto.PubkeyToAddress(*signer) == s.From
}

// ForToken puts a message into the EIP-712 domain of the rail's token.
func ForToken(r rails.Rail, name string, fields []apitypes.Type, message apitypes.TypedDataMessage) apitypes.TypedData {
	return apitypes.TypedData{
		Types: apitypes.Types{"EIP712Domain": domainFields, name: fields}, PrimaryType: name, Message: message,
		Domain: apitypes.TypedDataDomain{
			Name: r.TokenName, Version: r.TokenVersion, ChainId: math.NewHexOrDecimal256(r.ChainID), VerifyingContract: r.Token.Hex(),
		},
	}
}

// DomainSeparator is what the rail's token must report if our pin is right.
func DomainSeparator(r rails.Rail) (common.Hash, error) {
	data := Signed{}.typed(r)
	hash, err := data.HashStruct("EIP712Domain", data.Domain.Map())
	return common.BytesToHash(hash), err
}

// Payload is the authorization as the exact scheme of x402 carries it.
func (s Signed) Payload() (json.RawMessage, error) {
	type authorization struct {
		From        string `json:"from"`
		To          string `json:"to"`
		Value       string `json:"value"`
		ValidAfter  string `json:"validAfter"`
		ValidBefore string `json:"validBefore"`
		Nonce       string `json:"nonce"`
	}
	return json.Marshal(struct {
		Authorization authorization `json:"authorization"`
		Signature     hexutil.Bytes `json:"signature"`
	}{
		authorization{
			s.From.Hex(), s.To.Hex(), s.Value().String(),
			strconv.FormatInt(s.ValidAfter, 10), strconv.FormatInt(s.ValidBefore, 10), s.Nonce.Hex(),
		},
		s.Signature,
	})
}
