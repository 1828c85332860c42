// Package install opens an installation: its settings, its keys and its database.
package install

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/migrations"
)

// Installation is what the daemon and every command start from. It loads no
// secret until one is asked for, so a role holds only the keys that it needs.
type Installation struct {
	Config  config.Config
	Secrets secrets.Store
	DB      *pgxpool.Pool
	// Bucket is nil if all evidence stays in the database.
	Bucket *evidence.Bucket
	// Chains has a reader for each configured network. None has been asked anything yet.
	Chains pay.Readers
	// Queue inserts jobs and works none.
	Queue *jobs.Client
	// Dial is the way to every stranger's URL.
	Dial  *dial.Guard
	Clock clock.Clock
	Log   *slog.Logger
	// Stalls is nil unless this process watches for its own stalls.
	Stalls *clock.Stalls
	// Health holds the problems that this process has noticed.
	Health *health.Board
	// Restore notices that the database is behind what was signed. Whatever signs needs it in its context.
	Restore *restore.Guard

	db *postgres.DB
}

// Secrets returns the key store that the settings name.
func Secrets(c config.Config, getenv func(string) string) secrets.Store {
	return secrets.Store{Dir: c.KeyDir(), PassphraseFile: c.PassphraseFile, Getenv: getenv}
}

// Open connects to the database, starting the private one if need be, and
// migrates it.
func Open(ctx context.Context, c config.Config, getenv func(string) string, clk clock.Clock, log *slog.Logger) (*Installation, error) {
	bucket, err := evidence.OpenBucket(c.Evidence)
	if err != nil {
		return nil, err
	}
	db, err := postgres.Open(ctx, c.DatabaseURL, c.PostgresDir())
	if err != nil {
		return nil, err
	}
	in := &Installation{
		Config: c, Secrets: Secrets(c, getenv), DB: db.Pool, Bucket: bucket, Chains: pay.Readers{},
		Dial: dial.New(c.Probe.AllowAddresses), Clock: clk, Log: log, Health: health.NewBoard(log), db: db,
	}
	in.Restore = restore.NewGuard(in.DB, c.DataDir, clk, in.Health)
	if err := in.prepare(ctx); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Installation) prepare(ctx context.Context) (err error) {
	if err := in.Dial.Through(in.Config.Probe.Proxy); err != nil {
		return err
	}
	if err := migrations.Up(ctx, in.DB); err != nil {
		return err
	}
	if needs, err := evidence.NeedsBucket(ctx, in.DB); err != nil {
		return err
	} else if needs && in.Bucket == nil {
		return fmt.Errorf("this database keeps evidence in a bucket, but %w", evidence.ErrNoBucket)
	}
	for _, n := range in.Config.Networks() {
		reader, err := connect.Open(n.Rail, n.URLs, in.Clock)
		if err != nil {
			return fmt.Errorf("%s: %w", n.Key, err)
		}
		in.Chains[n.Rail.Network] = reader
	}
	in.Queue, err = river.NewClient(riverpgxv5.New(in.DB), &river.Config{Logger: in.Log})
	return err
}

// Close closes the database, and stops it if it is the private one.
func (in *Installation) Close() error {
	in.Chains.Close()
	return in.db.Close()
}

// Signer loads the signing key for one purpose.
func (in *Installation) Signer(ctx context.Context, purpose signing.Purpose) (*signing.Signer, error) {
	return signing.NewSigner(ctx, in.DB, in.Secrets, purpose, in.Clock)
}

// Rates are the configured rates of probing.
func (in *Installation) Rates() draws.Rates {
	return draws.Rates{New: in.Config.Probe.DrawsPerDayNew, Established: in.Config.Probe.DrawsPerDay}
}
