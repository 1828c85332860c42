// Package migrations holds the database schema, where the invariants live.
//
// A released migration is never edited; a change is a new file.
package migrations

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/teppi/teppi/internal/db/postgres"
)

//go:embed *.sql
var files embed.FS

// Up brings Teppi's tables and River's to the current version. Any number of
// processes may call it at once.
func Up(ctx context.Context, db *pgxpool.Pool) error {
	// The lock has a connection of its own, so that closing releases it and
	// waiting for it cannot drain the pool.
	lock, err := pgx.ConnectConfig(ctx, db.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer lock.Close(context.WithoutCancel(ctx))
	if err := postgres.LockMigrations(ctx, lock); err != nil {
		return err
	}

	// The constraint on reusing a wallet needs the first, and a search with a misspelt word the second.
	if err := errors.Join(needExtension(ctx, lock, "btree_gist"), needExtension(ctx, lock, "pg_trgm")); err != nil {
		return err
	}

	queue, err := rivermigrate.New(riverpgxv5.New(db), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}

	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(db), files)
	if err != nil {
		return err
	}
	defer provider.Close()
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// needExtension creates an extension, or says how to get it. Both of ours are trusted, so the database's owner may create them.
func needExtension(ctx context.Context, db *pgx.Conn, name string) error {
	var created bool
	if err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_extension WHERE extname = $1)`, name).Scan(&created); err != nil || created {
		return err
	}
	if _, err := db.Exec(ctx, `CREATE EXTENSION IF NOT EXISTS `+name); err != nil {
		return fmt.Errorf("the Postgres extension %s is needed, and could not be created. If the server lacks it, install "+
			"Postgres's contrib package. Then have an administrator run `CREATE EXTENSION %[1]s` in this database: %w", name, err)
	}
	return nil
}
