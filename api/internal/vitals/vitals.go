// Package vitals reads how an instance is doing, for its operator alone.
//
// The figures come from the database, so every process reports the same ones.
// None of them names a wallet or the time of a draw to come.
package vitals

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Vitals is the state of an instance at one moment.
type Vitals struct {
	At     time.Time
	Paused bool
	// Offline means that draws wait because our own network was seen to be down.
	Offline bool

	Record   Record
	Draws    Draws
	Queues   []Queue
	Payments Payments
	Spend    Spend
	Pools    []Pool
}

// Record is the size of what is probed and published.
type Record struct {
	Capabilities, LogSize int
	// Unpublished entries wait for a card, and Held ones for their wallet to retire.
	Unpublished, Held int
}

// Read takes one consistent reading.
func Read(ctx context.Context, db *pgxpool.Pool, c config.Config, now time.Time) (Vitals, error) {
	v := Vitals{At: now}
	err := pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		if err = tx.QueryRow(ctx, `SELECT paused, offline_until > $1 FROM instance`, now).Scan(&v.Paused, &v.Offline); err != nil {
			return err
		}
		if v.Record, err = readRecord(ctx, tx); err != nil {
			return err
		}
		if v.Draws, err = readDraws(ctx, tx, c.Probe, now); err != nil {
			return err
		}
		if v.Queues, err = readQueues(ctx, tx); err != nil {
			return err
		}
		if v.Payments, err = readPayments(ctx, tx, now); err != nil {
			return err
		}
		if v.Spend, err = readSpend(ctx, tx, c, now); err != nil {
			return err
		}
		v.Pools, err = readPools(ctx, tx, c, now)
		return err
	})
	return v, err
}

func readRecord(ctx context.Context, q postgres.Querier) (Record, error) {
	return postgres.OneByPosition[Record](ctx, q, `
		SELECT (SELECT count(*) FROM capabilities WHERE status = 'active'), (SELECT coalesce(max(position) + 1, 0) FROM log),
		       ready, (SELECT count(*) FROM unpublished) - ready
		FROM (SELECT count(*) FROM publishable) p (ready)`)
}
