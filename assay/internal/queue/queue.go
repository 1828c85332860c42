// Package queue gives the host and the verifier each a River queue of its own.
//
// A River leader runs only its own periodic jobs, and discards stuck jobs of
// kinds that it does not know. So programs that share a database are kept
// apart by schema, and not only by queue name.
package queue

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
)

// New brings River's tables in config.Schema up to date, and returns a client
// that is ready to start.
func New(ctx context.Context, db *pgxpool.Pool, config *river.Config) (*jobs.Client, error) {
	driver := riverpgxv5.New(db)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Schema: config.Schema, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	err = pgx.BeginFunc(ctx, db, func(lock pgx.Tx) error {
		if err := postgres.Lock(ctx, lock, postgres.LockAssayQueue.For(config.Schema)); err != nil {
			return err
		}
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("migrate the job queue %s: %w", config.Schema, err)
	}
	return river.NewClient(driver, config)
}
