// Package eip3009 signs USDC transfer authorizations.
//
// A signature is a bearer cheque until it expires, so the signer trusts none of
// its callers: it signs only for a pinned token, up to a cap, for ten minutes
// at most.
package eip3009

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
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
)

const (
	// MaxValidity is the longest that a signature can be cashed.
	MaxValidity     = 10 * time.Minute
	defaultValidity = time.Minute
)

var types = apitypes.Types{
	"EIP712Domain": {
		{Name: "name", Type: "string"}, {Name: "version", Type: "string"},
		{Name: "chainId", Type: "uint256"}, {Name: "verifyingContract", Type: "address"},
	},
	"TransferWithAuthorization": {
		{Name: "from", Type: "address"}, {Name: "to", Type: "address"}, {Name: "value", Type: "uint256"},
		{Name: "validAfter", Type: "uint256"}, {Name: "validBefore", Type: "uint256"}, {Name: "nonce", Type: "bytes32"},
	},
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
}

// Sign authorizes the transfer from the key's address, with a fresh nonce.
func Sign(key *ecdsa.PrivateKey, t Transfer, limit money.Amount, now time.Time) (Signed, error) {
	if pinned, ok := rails.Find(t.Rail.Network); !ok || pinned != t.Rail {
		return Signed{}, errors.New("refusing to sign for a token or domain that is not pinned")
	}
	if !t.Amount.Exceeds(money.Amount{}) || t.Amount.Exceeds(limit) {
		return Signed{}, fmt.Errorf("refusing to sign for %s: the cap for one call is %s", t.Amount.Dollars(), limit.Dollars())
	}
	s := Signed{
		From: crypto.PubkeyToAddress(key.PublicKey), To: t.To, Amount: t.Amount,
		ValidBefore: now.Add(Lifetime(t.Validity)).Unix(),
	}
	if t.Version == 1 {
		s.ValidAfter = now.Add(-10 * time.Minute).Unix()
	}
	rand.Read(s.Nonce[:]) // it never fails
	hash, err := s.hash(t.Rail)
	if err != nil {
		return Signed{}, err
	}
	if s.Signature, err = crypto.Sign(hash, key); err != nil {
		return Signed{}, err
	}
	s.Signature[crypto.RecoveryIDOffset] += 27
	return s, nil
}

func (s Signed) hash(r rails.Rail) ([]byte, error) {
	hash, _, err := apitypes.TypedDataAndHash(apitypes.TypedData{
		Types: types, PrimaryType: "TransferWithAuthorization", Domain: domain(r),
		Message: apitypes.TypedDataMessage{
			"from": s.From.Hex(), "to": s.To.Hex(), "value": s.Amount.Big(),
			"validAfter": big.NewInt(s.ValidAfter), "validBefore": big.NewInt(s.ValidBefore), "nonce": s.Nonce[:],
		},
	})
	return hash, err
}

// Genuine reports whether the key of From signed this authorization for the rail's token.
// Like USDC, it takes only a v of 27 or 28 and the lower of the two values of s.
func (s Signed) Genuine(r rails.Rail) bool {
	hash, err := s.hash(r)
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

func domain(r rails.Rail) apitypes.TypedDataDomain {
	return apitypes.TypedDataDomain{
		Name: r.TokenName, Version: rails.TokenVersion,
		ChainId: math.NewHexOrDecimal256(r.ChainID), VerifyingContract: r.Token.Hex(),
	}
}

// DomainSeparator is what the rail's token must report if our pin is right.
func DomainSeparator(r rails.Rail) (common.Hash, error) {
	data := apitypes.TypedData{Types: types, Domain: domain(r)}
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
			s.From.Hex(), s.To.Hex(), s.Amount.String(),
			strconv.FormatInt(s.ValidAfter, 10), strconv.FormatInt(s.ValidBefore, 10), s.Nonce.Hex(),
		},
		s.Signature,
	})
}

// Lifetime is how long a signature stays valid when the seller asks for this long.
func Lifetime(asked time.Duration) time.Duration {
	return min(cmp.Or(asked, defaultValidity), MaxValidity)
}
