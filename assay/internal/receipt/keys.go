package receipt

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
)

// KeySet is a host's /.well-known/jwks.json.
type KeySet struct {
	Keys []Key `json:"keys"`
}

// Key is a public key as a JWK.
type Key struct {
	Kty    string `json:"kty"`
	Crv    string `json:"crv"`
	X      string `json:"x"`
	Y      string `json:"y"`
	Kid    string `json:"kid"`
	Alg    string `json:"alg"`
	Use    string `json:"use"`
	Status string `json:"status,omitempty"` // "retired" once it signs no more
}

// Find returns the P-256 key with this id, retired or not.
func (s KeySet) Find(kid string) (*ecdsa.PublicKey, error) {
	i := slices.IndexFunc(s.Keys, func(k Key) bool { return k.Kid == kid })
	if i < 0 {
		return nil, fmt.Errorf("the JWKS has no key %q", kid)
	}
	k := s.Keys[i]
	x, errX := base64.RawURLEncoding.Strict().DecodeString(k.X)
	y, errY := base64.RawURLEncoding.Strict().DecodeString(k.Y)
	key, errPoint := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), slices.Concat([]byte{4}, x, y))
	if errors.Join(errX, errY, errPoint) != nil || k.Kty != "EC" || k.Crv != "P-256" || len(x) != len(y) {
		return nil, fmt.Errorf("key %q of the JWKS is not a P-256 public key", kid)
	}
	return key, nil
}
