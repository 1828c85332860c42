// Package keyring derives keys from the seed by BIP-32, and for Solana by SLIP-10, so that any
// tool that takes a raw seed finds the same wallets.
package keyring

import (
	"crypto/ecdsa"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/btcsuite/btcd/btcutil/hdkeychain"
	"github.com/btcsuite/btcd/chaincfg"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/solanarail"
)

const hardened = hdkeychain.HardenedKeyStart

// Keyring is everything that follows from one seed. It is safe for concurrent use.
type Keyring struct {
	seed   []byte
	probes *hdkeychain.ExtendedKey
	// Funding is the key at m/44'/60'/1'/0/0.
	Funding *ecdsa.PrivateKey
}

// New derives a keyring.
func New(seed []byte) (Keyring, error) {
	probes, err := derive(seed, hardened+44, hardened+60, hardened, 0)
	if err != nil {
		return Keyring{}, err
	}
	// The library caches the public key on first use without a lock.
	if _, err := probes.ECPubKey(); err != nil {
		return Keyring{}, err
	}
	funding, err := private(derive(seed, hardened+44, hardened+60, hardened+1, 0, 0))
	return Keyring{seed, probes, funding}, err
}

func derive(seed []byte, path ...uint32) (*hdkeychain.ExtendedKey, error) {
	key, err := hdkeychain.NewMaster(seed, &chaincfg.MainNetParams)
	for _, step := range path {
		if err == nil {
			key, err = key.Derive(step)
		}
	}
	return key, err
}

func private(extended *hdkeychain.ExtendedKey, err error) (*ecdsa.PrivateKey, error) {
	if err != nil {
		return nil, err
	}
	key, err := extended.ECPrivKey()
	if err != nil {
		return nil, err
	}
	return crypto.ToECDSA(key.Serialize())
}

// Key returns the key of the probe wallet at m/44'/60'/0'/0/derivation.
func (k Keyring) Key(derivation int) (*ecdsa.PrivateKey, error) {
	return private(k.probes.Derive(uint32(derivation)))
}

// KeyOn is Key for any kind of chain.
func (k Keyring) KeyOn(family rails.Family, derivation int) (pay.Key, error) {
	if family == rails.SolanaFamily {
		return solanarail.ProbeKey(k.seed, derivation)
	}
	key, err := k.Key(derivation)
	if err != nil {
		return pay.Key{}, err
	}
	return pay.Key(crypto.FromECDSA(key)), nil
}

// FundingOn is Funding for any kind of chain.
func (k Keyring) FundingOn(family rails.Family) (pay.Key, error) {
	if family == rails.SolanaFamily {
		return solanarail.FundingKey(k.seed)
	}
	return pay.Key(crypto.FromECDSA(k.Funding)), nil
}

// Addresses returns the addresses of n probe wallets, from a derivation on.
func (k Keyring) Addresses(from, n int) ([]common.Address, error) {
	var addresses []common.Address
	for i := range n {
		key, err := k.Key(from + i)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, crypto.PubkeyToAddress(key.PublicKey))
	}
	return addresses, nil
}

// Contributor is a wallet's public name. Without the seed it can't be matched
// to an address.
func (k Keyring) Contributor(address common.Address) string {
	return "w_" + hex.EncodeToString(k.mac("teppi contributor", address[:])[:8])
}

// Lot is a scheduled probe's own number in [0, 1). Nobody without the seed can foresee it,
// and asking again, for another network or after a crash, gives no second chance.
func (k Keyring) Lot(capabilityID string, drawnAt time.Time) float64 {
	sum := k.mac("teppi lot", binary.BigEndian.AppendUint64([]byte(capabilityID), uint64(drawnAt.UnixMicro())))
	return float64(binary.BigEndian.Uint64(sum)>>11) / (1 << 53)
}

func (k Keyring) mac(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, k.seed)
	mac.Write(append([]byte(purpose), data...))
	return mac.Sum(nil)
}
