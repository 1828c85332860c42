// Package passkey holds the WebAuthn assertion that co-signs a receipt, and
// makes one in software for those who have no browser at hand.
package passkey

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
)

const userPresentAndVerified = 0x01 | 0x04

// Cosignature is the body of POST /v1/cosign.
type Cosignature struct {
	ReceiptHash common.Hash `json:"receiptHash"`
	Qx          common.Hash `json:"qx"`
	Qy          common.Hash `json:"qy"`
	Auth        Assertion   `json:"auth"`
}

// Assertion is what an authenticator returned. The indexes are byte offsets in
// ClientDataJSON, and are read from numbers or from strings of digits.
type Assertion struct {
	R                 common.Hash   `json:"r"`
	S                 common.Hash   `json:"s"`
	ChallengeIndex    Index         `json:"challengeIndex"`
	TypeIndex         Index         `json:"typeIndex"`
	AuthenticatorData hexutil.Bytes `json:"authenticatorData"`
	ClientDataJSON    string        `json:"clientDataJSON"`
}

// Index is a byte offset.
type Index uint32

// UnmarshalJSON reads 23 or "23".
func (i *Index) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseUint(strings.Trim(string(data), `"`), 10, 32)
	*i = Index(n)
	return err
}

// Parse reads a co-signature, of which every member is required.
func Parse(data []byte) (Cosignature, error) {
	var c Cosignature
	var given struct {
		Auth struct{ ChallengeIndex, TypeIndex *Index }
	}
	if err := errors.Join(json.Unmarshal(data, &c), json.Unmarshal(data, &given)); err != nil {
		return c, err
	}
	if slices.Contains([]common.Hash{c.ReceiptHash, c.Qx, c.Qy, c.Auth.R, c.Auth.S}, common.Hash{}) ||
		given.Auth.ChallengeIndex == nil || given.Auth.TypeIndex == nil || c.Auth.AuthenticatorData == nil || c.Auth.ClientDataJSON == "" {
		return c, errors.New("a member is missing")
	}
	return c, nil
}

// Call is the calldata of ReceiptAnchor.cosign.
func (c Cosignature) Call(agent uint64, proof []common.Hash, root common.Hash) []byte {
	siblings := make([][32]byte, len(proof))
	for i, sibling := range proof {
		siblings[i] = sibling
	}
	return contracts.Anchor.PackCosign(onchain.ID(agent), c.ReceiptHash, siblings, root, contracts.WebAuthnWebAuthnAuth{
		R: c.Auth.R, S: c.Auth.S,
		ChallengeIndex: big.NewInt(int64(c.Auth.ChallengeIndex)), TypeIndex: big.NewInt(int64(c.Auth.TypeIndex)),
		AuthenticatorData: c.Auth.AuthenticatorData, ClientDataJSON: c.Auth.ClientDataJSON,
	}, c.Qx, c.Qy)
}

// Sign co-signs a receipt as an authenticator that holds this key would. It
// claims to have verified its user, which shows only that it holds the key.
func Sign(key hostkey.Key, receiptHash common.Hash) (Cosignature, error) {
	party := sha256.Sum256([]byte("localhost"))
	client := fmt.Sprintf(`{"type":"webauthn.get","challenge":"%s","origin":"http://localhost","crossOrigin":false}`,
		base64.RawURLEncoding.EncodeToString(receiptHash[:]))
	auth := Assertion{
		ChallengeIndex:    Index(strings.Index(client, `"challenge"`)),
		TypeIndex:         Index(strings.Index(client, `"type"`)),
		AuthenticatorData: append(party[:], userPresentAndVerified, 0, 0, 0, 0), // and no signature counter
		ClientDataJSON:    client,
	}
	var err error
	auth.R, auth.S, err = key.Sign(auth.Message())
	return Cosignature{receiptHash, key.Qx, key.Qy, auth}, err
}

// Message is what an authenticator signs.
func (a Assertion) Message() []byte {
	client := sha256.Sum256([]byte(a.ClientDataJSON))
	return slices.Concat(a.AuthenticatorData, client[:])
}
