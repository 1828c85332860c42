package signing

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Rotate puts a new key in force, and retires the one before it. It replaces the key's
// file. If the key comes from the environment, the operator must have put a new one there.
func Rotate(ctx context.Context, db *pgxpool.Pool, store secrets.Store, purpose Purpose, clk clock.Clock) (Key, error) {
	s := &Signer{store: store, purpose: purpose}
	variable := purpose.Secret().Variable()
	inFile := store.Getenv(variable) == ""
	err := postgres.Locked(ctx, db, postgres.LockSigningKeys, func(tx pgx.Tx) error {
		// The old key's file stays until the database has answered.
		if inFile {
			if err := store.Replace(purpose.Secret()); err != nil {
				return err
			}
		}
		if err := s.load(); err != nil {
			return err
		}
		listed, err := s.listed(ctx, tx)
		if err != nil {
			return err
		}
		if slices.Contains(listed, s.key.ID) {
			return fmt.Errorf("the key comes from %s, and is not new: set that to 64 new hex digits, and run this again", variable)
		}
		if inFile {
			if err := durable.Replace(s.historyPath(), []byte(strings.Join(append(listed, s.key.ID), "\n")+"\n")); err != nil {
				return err
			}
		}
		return s.putInForce(ctx, tx, clk)
	})
	return s.key, err
}

// listed returns the ids of this purpose's keys, with the one in force last.
func (s *Signer) listed(ctx context.Context, tx pgx.Tx) ([]string, error) {
	return postgres.Column[string](ctx, tx, `SELECT id FROM signing_keys WHERE purpose = $1 ORDER BY retired_at NULLS LAST, id`, s.purpose)
}

// historyPath is the file in which Rotate lists the ids of the keys so far, the newest last.
func (s *Signer) historyPath() string {
	return strings.TrimSuffix(s.store.Path(s.purpose.Secret()), ".json") + ".history"
}

// succeeds reports whether Rotate made this key to follow the given one. The database has then lost that rotation in a restore.
func (s *Signer) succeeds(id string) (bool, error) {
	data, err := os.ReadFile(s.historyPath())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	history := strings.Fields(string(data))
	return slices.Contains(history, id) && history[len(history)-1] == s.key.ID, err
}

func (s *Signer) putInForce(ctx context.Context, tx pgx.Tx, clk clock.Clock) error {
	now := clk.Now()
	var batch pgx.Batch
	batch.Queue(`UPDATE signing_keys SET retired_at = $2 WHERE purpose = $1 AND retired_at IS NULL`, s.purpose, now)
	batch.Queue(`INSERT INTO signing_keys (id, purpose, public_key, created_at) VALUES ($1, $2, $3, $4)`,
		s.key.ID, s.purpose, []byte(s.key.Private[ed25519.SeedSize:]), now)
	return tx.SendBatch(ctx, &batch).Close()
}
