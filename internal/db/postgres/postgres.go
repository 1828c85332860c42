// Package postgres connects to the database, running a private server when
// the operator has named none.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

const defaultConnections = 20

// Querier is a pool or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// DB is a pool, and the private server behind it if there is one.
type DB struct {
	*pgxpool.Pool
	cluster *Cluster
}

// Open connects to url or, if that is empty, to the private cluster in dir.
func Open(ctx context.Context, url, dir string) (*DB, error) {
	db := new(DB)
	var err error
	if url == "" {
		if db.cluster, err = StartCluster(ctx, dir); err != nil {
			return nil, err
		}
		url = db.cluster.URL("postgres")
	}
	if db.Pool, err = Connect(ctx, url); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close closes the pool and leaves the private server, which stops if nobody else uses it.
func (db *DB) Close() error {
	if db.Pool != nil {
		db.Pool.Close()
	}
	if db.cluster != nil {
		return db.cluster.Stop()
	}
	return nil
}

// Connect opens a pool on a server that is already running.
func Connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// A commit must be on disk before money moves, whatever the server's
		// default, and every lock in this code assumes read committed.
		// No query here is long enough to repay compiling it.
		_, err := conn.Exec(ctx, `
			SET TIME ZONE 'UTC';
			SET jit = off;
			SET default_transaction_isolation = 'read committed';
			SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
		scanInUTC(conn.TypeMap())
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot reach Postgres (check DATABASE_URL): %w", err)
	}
	return pool, nil
}

// All runs a query and returns its rows as structs. Each column goes to the field of the
// same name, whatever its letter case and underscores, or to the field with that db tag.
func All[T any](ctx context.Context, q Querier, sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByName[T])
}

// One is All for the first row. With none, the error is pgx.ErrNoRows.
func One[T any](ctx context.Context, q Querier, sql string, args ...any) (T, error) {
	rows, _ := q.Query(ctx, sql, args...)
	return pgx.CollectOneRow(rows, pgx.RowToStructByName[T])
}

// Value runs a query of one column and returns its first value. With no row, the error is pgx.ErrNoRows.
func Value[T any](ctx context.Context, q Querier, sql string, args ...any) (T, error) {
	rows, _ := q.Query(ctx, sql, args...)
	return pgx.CollectOneRow(rows, pgx.RowTo[T])
}

// QueueAll is All for a statement in a batch. The rows are appended when the batch is sent.
func QueueAll[T any](batch *pgx.Batch, into *[]T, sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.AppendRows(*into, rows, pgx.RowToStructByName[T])
		return err
	})
}

// QueueOne is One for a statement in a batch.
func QueueOne[T any](batch *pgx.Batch, into *T, sql string, args ...any) {
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		*into, err = pgx.CollectOneRow(rows, pgx.RowToStructByName[T])
		return err
	})
}

// Column runs a query of one column and returns its values.
func Column[T any](ctx context.Context, q Querier, sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

// IsOutage reports whether an error means that the server is away or out of room, and not that the statement is wrong.
func IsOutage(err error) bool {
	if refusal, answered := errors.AsType[*pgconn.PgError](err); answered {
		// These classes are a failed connection, a lack of resources, a shutdown and an I/O error.
		return slices.Contains([]string{"08", "53", "57", "58"}, refusal.Code[:2])
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	return unreachable
}

func scanInUTC(types *pgtype.Map) {
	types.RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
}
