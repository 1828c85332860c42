// Package hostkey keeps the P-256 keys that sign receipts and anchors.
package hostkey

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"

	"github.com/ethereum/go-ethereum/common"
	ethcrypto "github.com/ethereum/go-ethereum/crypto"
	"github.com/go-jose/go-jose/v4"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/text"
)

// Public is a public key as the contracts see it, with its name in a JWKS.
type Public struct {
	ID string      `json:"kid"`
	Qx common.Hash `json:"qx"`
	Qy common.Hash `json:"qy"`
}

// Key is a key that can sign.
type Key struct {
	Public
	Private *ecdsa.PrivateKey `json:"-"`
}

// PublicOf describes a P-256 key, naming it by its RFC 7638 thumbprint.
func PublicOf(key *ecdsa.PublicKey) (Public, error) {
	point, err := key.Bytes()
	if err != nil || key.Curve != elliptic.P256() {
		return Public{}, errors.New("not a P-256 key")
	}
	thumbprint, err := (&jose.JSONWebKey{Key: key}).Thumbprint(crypto.SHA256)
	return Public{base64.RawURLEncoding.EncodeToString(thumbprint), common.Hash(point[1:33]), common.Hash(point[33:])}, err
}

// Hash is how the contracts name the key.
func (p Public) Hash() common.Hash { return ethcrypto.Keccak256Hash(p.Qx[:], p.Qy[:]) }

// JWK is the key as a JWKS lists it.
func (p Public) JWK() receipt.Key {
	encode := base64.RawURLEncoding.EncodeToString
	return receipt.Key{Kty: "EC", Crv: "P-256", X: encode(p.Qx[:]), Y: encode(p.Qy[:]), Kid: p.ID, Alg: receipt.Algorithm, Use: "sig"}
}

// Generate makes a new key.
func Generate() (Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Key{}, err
	}
	public, err := PublicOf(&private.PublicKey)
	return Key{public, private}, err
}

// Save writes the key as a private JWK. If the file exists, the error is fs.ErrExist.
func (k Key) Save(path string) error {
	data, err := json.MarshalIndent(jose.JSONWebKey{Key: k.Private, KeyID: k.ID, Algorithm: receipt.Algorithm}, "", "  ")
	if err != nil {
		return err
	}
	return durable.Create(path, append(data, '\n'))
}

// Load reads a private JWK.
func Load(path string) (Key, error) {
	key, err := load(path)
	if err == nil && key.Private == nil {
		return Key{}, fmt.Errorf("%s holds only a public key", path)
	}
	return key, err
}

// LoadPublic reads a JWK whose private part may have been removed.
func LoadPublic(path string) (Public, error) {
	key, err := load(path)
	return key.Public, err
}

func load(path string) (key Key, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Key{}, err
	}
	var jwk jose.JSONWebKey
	if err := jwk.UnmarshalJSON(text.TrimBOM(data)); err != nil {
		return Key{}, fmt.Errorf("%s is not a JWK: %w", path, err)
	}
	public, ok := jwk.Public().Key.(*ecdsa.PublicKey)
	if !ok {
		return Key{}, fmt.Errorf("%s is not a P-256 key", path)
	}
	if key.Public, err = PublicOf(public); err != nil {
		return Key{}, fmt.Errorf("%s is %w", path, err)
	}
	if jwk.KeyID != "" {
		key.ID = jwk.KeyID
	}
	if key.Private, ok = jwk.Key.(*ecdsa.PrivateKey); ok && !matches(key.Private) {
		return Key{}, fmt.Errorf("%s is damaged: its private part does not belong to its public part", path)
	}
	return key, nil
}

func matches(key *ecdsa.PrivateKey) bool {
	scalar, err := key.Bytes()
	if err != nil {
		return false
	}
	derived, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar)
	return err == nil && derived.PublicKey.Equal(&key.PublicKey)
}

// Sign signs the SHA-256 of a message. Of the two values of s that would be
// valid it gives the lower, since the contracts take no other.
func (k Key) Sign(message []byte) (r, s common.Hash, err error) {
	sum := sha256.Sum256(message)
	bigR, bigS, err := ecdsa.Sign(rand.Reader, k.Private, sum[:])
	if err != nil {
		return r, s, err
	}
	if other := new(big.Int).Sub(elliptic.P256().Params().N, bigS); other.Cmp(bigS) < 0 {
		bigS = other
	}
	return common.BigToHash(bigR), common.BigToHash(bigS), nil
}
