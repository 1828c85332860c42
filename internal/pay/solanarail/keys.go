package solanarail

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"fmt"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/base58"

	"github.com/teppi/teppi/internal/pay"
)

// ProbeKey derives the key at m/44'/501'/n'/0' by SLIP-10, which is where Solana's usual wallets have their accounts.
func ProbeKey(seed []byte, n int) (pay.Key, error) {
	return derive(seed, fmt.Sprintf("m/44'/501'/%d'/0'", n))
}

// FundingKey derives the key at m/44'/501'/0'/1'.
func FundingKey(seed []byte) (pay.Key, error) { return derive(seed, "m/44'/501'/0'/1'") }

func derive(seed []byte, path string) (pay.Key, error) {
	key, err := solana.PrivateKeyFromSeedAtPath(seed, path)
	if err != nil {
		return pay.Key{}, err
	}
	return pay.Key(key[:ed25519.SeedSize]), nil
}

// Address returns the address of a key.
func Address(key pay.Key) string { return publicKey(key).String() }

func privateKey(key pay.Key) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(key[:]) }

func publicKey(key pay.Key) solana.PublicKey {
	return solana.PublicKey(privateKey(key)[ed25519.SeedSize:])
}

// ParseKey reads a key pair in base58, as wallets export it, or as the JSON list that solana-keygen writes.
func ParseKey(text string) (key pay.Key, ok bool) {
	pair, err := base58.Decode(text)
	if err != nil && json.Unmarshal([]byte(text), &pair) != nil || len(pair) != ed25519.PrivateKeySize {
		return key, false
	}
	key = pay.Key(pair[:ed25519.SeedSize])
	return key, bytes.Equal(privateKey(key), pair)
}
