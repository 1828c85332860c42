package wallets

import (
	"crypto/ecdsa"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/btcsuite/btcd/btcutil/hdkeychain"
	"github.com/btcsuite/btcd/chaincfg"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// keyring derives wallet i at m/44'/60'/0'/0/i, so the seed alone recovers
// every wallet with any BIP-32 tool.
type keyring struct {
	seed   []byte
	parent *hdkeychain.ExtendedKey
}

func newKeyring(seed []byte) (keyring, error) {
	const hardened = hdkeychain.HardenedKeyStart
	key, err := hdkeychain.NewMaster(seed, &chaincfg.MainNetParams)
	for _, step := range []uint32{hardened + 44, hardened + 60, hardened, 0} {
		if err == nil {
			key, err = key.Derive(step)
		}
	}
	if err != nil {
		return keyring{}, err
	}
	// The library caches the public key on first use without a lock.
	_, err = key.ECPubKey()
	return keyring{seed, key}, err
}

func (k keyring) key(derivation int) (*ecdsa.PrivateKey, error) {
	child, err := k.parent.Derive(uint32(derivation))
	if err != nil {
		return nil, err
	}
	private, err := child.ECPrivKey()
	if err != nil {
		return nil, err
	}
	return crypto.ToECDSA(private.Serialize())
}

func (k keyring) address(derivation int) (common.Address, error) {
	key, err := k.key(derivation)
	if err != nil {
		return common.Address{}, err
	}
	return crypto.PubkeyToAddress(key.PublicKey), nil
}

// contributor is a wallet's public name. Without the seed it can't be matched
// to an address.
func (k keyring) contributor(address common.Address) string {
	mac := hmac.New(sha256.New, k.seed)
	mac.Write(append([]byte("teppi contributor"), address[:]...))
	return "w_" + hex.EncodeToString(mac.Sum(nil)[:8])
}
