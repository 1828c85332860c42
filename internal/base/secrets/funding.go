package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/text"
)

const (
	fundingPrefix = "funding_"
	// fundingVariable holds private keys in hex, with commas between them.
	fundingVariable = "TEPPI_FUNDING_KEYS"
)

// ErrNotAKey never repeats the text that it refuses, which may be a key mistyped.
var ErrNotAKey = errors.New("a private key is 64 hex digits, with or without 0x")

// ParseKey reads the private key of an Ethereum account.
func ParseKey(written string) ([]byte, error) {
	written = strings.ToLower(strings.TrimSpace(text.TrimBOM(written)))
	key, err := crypto.HexToECDSA(strings.TrimPrefix(written, "0x"))
	if err != nil {
		return nil, ErrNotAKey
	}
	return crypto.FromECDSA(key), nil
}

// Import keeps the private key of a funding wallet. A second time changes nothing.
func (s Store) Import(key []byte) (address common.Address, path string, err error) {
	private, err := crypto.ToECDSA(key)
	if err != nil {
		return address, "", ErrNotAKey
	}
	// Opening the seed proves that the passphrase is the one the daemon has.
	if _, err := s.Load(WalletSeed); err != nil {
		return address, "", err
	}
	address = crypto.PubkeyToAddress(private.PublicKey)
	name := Name(fundingPrefix + strings.ToLower(address.Hex()))
	if err := s.seal(name, key, durable.Create); err != nil && !errors.Is(err, fs.ErrExist) {
		return address, "", err
	}
	return address, s.Path(name), nil
}

// FundingKeys returns the private keys of the imported funding wallets, from
// the environment and from files.
func (s Store) FundingKeys() ([][]byte, error) {
	var keys [][]byte
	for i, written := range strings.FieldsFunc(s.Getenv(fundingVariable), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		key, err := ParseKey(written)
		if err != nil {
			return nil, fmt.Errorf("%s, key %d: %w", fundingVariable, i+1, err)
		}
		keys = append(keys, key)
	}
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".json"); ok && strings.HasPrefix(name, fundingPrefix) {
			key, err := s.Load(Name(name))
			if err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	return keys, nil
}
