// Package vitals reads how an instance is doing, for its operator alone.
//
// The figures come from the database, so every process reports the same ones.
// None of them names a wallet or the time of a probe to come.
package vitals

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/outcomes"
)

// Vitals is the state of an instance at one moment.
type Vitals struct {
	At time.Time
	State
	Draws     Draws
	Queues    []Queue
	Payments  Payments
	Spend     Spend
	Pools     []Pool
	Holds     []outcomes.Hold
	Processes []health.Process
}

// State is whether the instance is working, and the size of what it probes and publishes.
type State struct {
	// Offline means that probes wait because our own network was seen to be down.
	Paused, Offline       bool
	Capabilities, LogSize int
	// Unpublished probe results wait for a scorecard, and Held ones for their wallet to retire.
	Unpublished, Held int
}

// Read takes one consistent reading.
func Read(ctx context.Context, db *pgxpool.Pool, c config.Config, now time.Time) (Vitals, error) {
	v := Vitals{At: now}
	err := pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		if v.State, err = readState(ctx, tx, now); err != nil {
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
		if v.Holds, err = outcomes.Holds(ctx, tx, now); err != nil {
			return err
		}
		if v.Processes, err = health.Processes(ctx, tx); err != nil {
			return err
		}
		v.Pools, err = readPools(ctx, tx, c, now)
		return err
	})
	return v, err
}

func readState(ctx context.Context, q postgres.Querier, now time.Time) (State, error) {
	return postgres.One[State](ctx, q, `
		SELECT paused, offline_until > $1 AS offline, (SELECT count(*) FROM capabilities WHERE status = 'active') AS capabilities,
		       (SELECT coalesce(max(position) + 1, 0) FROM log) AS log_size,
		       ready AS unpublished, (SELECT count(*) FROM unpublished) - ready AS held
		FROM instance, (SELECT count(*) FROM publishable) p (ready)`, now)
}
