// Package secrets keeps the wallet seed and the signing keys.
//
// Each is 32 bytes, and comes from the environment or from a file encrypted as
// Ethereum keystores are. None is ever written to the database or a log.
package secrets

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/keystore"

	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/text"
)

// Name identifies a secret. Its file is <name>.json, and its variable is
// TEPPI_<NAME>.
type Name string

// The secrets of an installation.
const (
	WalletSeed Name = "wallet_seed"
	CardKey    Name = "card_key"
	CheckKey   Name = "check_key"
)

const (
	size = 32
	// A generated passphrase can't be guessed, so only a chosen one needs the
	// slow derivation.
	generatedPrefix = "teppi-"
	generatedLength = len(generatedPrefix) + 26
)

// Variable is the environment variable that holds the secret in hex.
func (n Name) Variable() string { return "TEPPI_" + strings.ToUpper(string(n)) }

// Store is a folder of encrypted secrets, overridden by the environment.
type Store struct {
	Dir            string
	PassphraseFile string
	Getenv         func(string) string
}

// Path is the secret's file.
func (s Store) Path(name Name) string { return filepath.Join(s.Dir, string(name)+".json") }

// Init makes whatever is missing, and returns the files that it wrote. It never
// replaces one.
func (s Store) Init() (created []string, err error) {
	var missing []Name
	var kept Name
	for _, name := range []Name{WalletSeed, CardKey, CheckKey} {
		if _, err := os.Stat(s.Path(name)); err == nil {
			kept = name
		} else if s.Getenv(name.Variable()) == "" {
			missing = append(missing, name)
		}
	}
	if _, err := s.passphrase(); errors.Is(err, fs.ErrNotExist) && len(missing) > 0 && kept == "" {
		if err := durable.Create(s.PassphraseFile, []byte(generatedPrefix+rand.Text()+"\n")); err != nil {
			return nil, err
		}
		created = append(created, s.PassphraseFile)
	}
	if kept != "" && len(missing) > 0 {
		// Keys under two passphrases could never be opened together.
		if _, err := s.Load(kept); err != nil {
			return nil, err
		}
	}
	for _, name := range missing {
		if err := s.generate(name, durable.Create); err != nil {
			return created, err
		}
		created = append(created, s.Path(name))
	}
	return created, nil
}

// Replace swaps a signing key for a new one. The seed can't be replaced: funds
// rest on it.
func (s Store) Replace(name Name) error {
	if name == WalletSeed {
		return errors.New("the wallet seed is never replaced")
	}
	if s.Getenv(name.Variable()) != "" {
		return fmt.Errorf("the key comes from %s: set that to 64 new hex digits, and run `teppi keys rotate`", name.Variable())
	}
	// Opening the old key proves that the passphrase is the one the daemon has.
	if _, err := s.Load(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.generate(name, durable.Replace)
}

// Load returns a secret.
func (s Store) Load(name Name) ([]byte, error) {
	if text := strings.TrimSpace(s.Getenv(name.Variable())); text != "" {
		secret, err := hex.DecodeString(strings.TrimPrefix(text, "0x"))
		if err != nil || len(secret) != size {
			return nil, fmt.Errorf("%s must be %d hex digits", name.Variable(), 2*size)
		}
		return secret, nil
	}
	data, err := os.ReadFile(s.Path(name))
	if err != nil {
		return nil, fmt.Errorf("%w: run `teppi init`, or set %s", err, name.Variable())
	}
	var file sealed
	if err := json.Unmarshal(data, &file); err != nil || file.Crypto.KDFParams["salt"] == nil {
		return nil, fmt.Errorf("%s is not a keystore file: restore it from a backup", s.Path(name))
	}
	passphrase, err := s.passphrase()
	if err != nil {
		return nil, err
	}
	secret, err := keystore.DecryptDataV3(file.Crypto, passphrase)
	if err != nil || len(secret) != size {
		return nil, fmt.Errorf("the passphrase does not open %s: check TEPPI_PASSPHRASE and passphrase_file", s.Path(name))
	}
	return secret, nil
}

type sealed struct {
	Version int                 `json:"version"`
	Crypto  keystore.CryptoJSON `json:"crypto"`
}

func (s Store) generate(name Name, write func(path string, data []byte) error) error {
	secret := make([]byte, size)
	rand.Read(secret) // It never fails.
	return s.seal(name, secret, write)
}

func (s Store) seal(name Name, secret []byte, write func(path string, data []byte) error) error {
	passphrase, err := s.passphrase()
	if err != nil {
		return err
	}
	cost := keystore.StandardScryptN
	if strings.HasPrefix(passphrase, generatedPrefix) && len(passphrase) == generatedLength {
		cost = keystore.LightScryptN
	}
	crypto, err := keystore.EncryptDataV3(secret, []byte(passphrase), cost, keystore.StandardScryptP)
	if err != nil {
		return err
	}
	data, err := json.Marshal(sealed{3, crypto})
	if err != nil {
		return err
	}
	return write(s.Path(name), data)
}

func (s Store) passphrase() (string, error) {
	if passphrase := s.Getenv("TEPPI_PASSPHRASE"); passphrase != "" {
		return passphrase, nil
	}
	data, err := os.ReadFile(s.PassphraseFile)
	if err != nil {
		return "", fmt.Errorf("no passphrase for the keys (set TEPPI_PASSPHRASE or passphrase_file): %w", err)
	}
	passphrase := strings.TrimRight(text.TrimBOM(string(data)), "\r\n")
	if passphrase == "" {
		return "", fmt.Errorf("%s is empty: put the passphrase for the keys in it", s.PassphraseFile)
	}
	return passphrase, nil
}
