// Package signing holds the Ed25519 keys that sign cards and check answers.
//
// The database lists every public key and says which is in force. A signer
// follows a rotation without a restart, and never signs with a retired key.
package signing

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// Purpose is what a key signs.
type Purpose string

// The purposes of keys.
const (
	Cards  Purpose = "card" // cards and notices
	Checks Purpose = "check"
)

// Prefix starts every signature.
const Prefix = "ed25519:"

// Secret names the private key for this purpose.
func (p Purpose) Secret() secrets.Name { return secrets.Name(p + "_key") }

// Key is a private key with its public name.
type Key struct {
	ID      string
	Private ed25519.PrivateKey
}

// Sign returns the signature of a document's RFC 8785 form. The document must
// already hold the key's id, and must leave its signature field out.
func Sign[T any](key Key, document T) (string, error) {
	message, err := digest.Canonical(document)
	if err != nil {
		return "", err
	}
	return Prefix + base64.StdEncoding.EncodeToString(ed25519.Sign(key.Private, message)), nil
}

// Signer supplies the key in force for one purpose.
type Signer struct {
	store   secrets.Store
	purpose Purpose

	mu  sync.Mutex
	key Key
	log ed25519.PrivateKey
}

// NewSigner loads the key for a purpose. It puts that key in force only if the database has
// none for the purpose, or has lost the Rotate that made it. Any other key is refused.
func NewSigner(ctx context.Context, db *pgxpool.Pool, store secrets.Store, purpose Purpose, clk clock.Clock) (*Signer, error) {
	s := &Signer{store: store, purpose: purpose}
	if err := s.load(); err != nil {
		return nil, err
	}
	err := postgres.Locked(ctx, db, postgres.LockSigningKeys, func(tx pgx.Tx) error {
		listed, err := s.listed(ctx, tx)
		if err != nil || slices.Contains(listed, s.key.ID) {
			return err
		}
		if len(listed) > 0 {
			if rotated, err := s.succeeds(listed[len(listed)-1]); err != nil || !rotated {
				return err
			}
		}
		return s.putInForce(ctx, tx, clk)
	})
	if err != nil {
		return nil, err
	}
	_, err = s.Key(ctx, db)
	return s, err
}

func (s *Signer) load() error {
	seed, err := s.store.Load(s.purpose.Secret())
	if err != nil {
		return err
	}
	private := ed25519.NewKeyFromSeed(seed)
	sum := sha256.Sum256(private[ed25519.SeedSize:])
	s.key = Key{"key_" + hex.EncodeToString(sum[:8]), private}
	return nil
}

// Key returns the key in force, reading it again if it has been rotated.
func (s *Signer) Key(ctx context.Context, q postgres.Querier) (Key, error) {
	inForce, err := postgres.Value[string](ctx, q, `SELECT id FROM signing_keys WHERE purpose = $1 AND retired_at IS NULL`, s.purpose)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return Key{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.key.ID != inForce {
		if err := s.load(); err != nil {
			return Key{}, err
		}
	}
	if name := s.purpose.Secret(); s.key.ID != inForce {
		return Key{}, fmt.Errorf("the %s key here is %s, but %q is in force: bring %s or %s up to date, "+
			"or put a new key in force with `teppi keys rotate --purpose %[1]s`",
			s.purpose, s.key.ID, inForce, s.store.Path(name), name.Variable())
	}
	return s.key, nil
}

// CheckpointKeys returns the keys that sign a checkpoint: this signer's, and the log's own.
//
// The log's key is derived from the wallet seed, which every worker holds and which is never
// rotated. So witnesses can keep it for good, and it needs no file of its own.
func (s *Signer) CheckpointKeys(ctx context.Context, q postgres.Querier) (logdoc.Keys, error) {
	card, err := s.Key(ctx, q)
	if err != nil {
		return logdoc.Keys{}, err
	}
	log, err := s.LogKey()
	return logdoc.Keys{Card: card.Private, Log: log}, err
}

// LogKey returns the log's own key.
func (s *Signer) LogKey() (ed25519.PrivateKey, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log != nil {
		return s.log, nil
	}
	seed, err := s.store.Load(secrets.WalletSeed)
	if err != nil {
		return nil, err
	}
	derived, err := hkdf.Key(sha256.New, seed, nil, "teppi log key", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	s.log = ed25519.NewKeyFromSeed(derived)
	return s.log, nil
}
