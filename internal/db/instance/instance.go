// Package instance writes the one row of state that every process of an installation shares.
package instance

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
)

// SetPaused stores whether signing is stopped, and reports whether that was a change. Package pause explains the promise.
func SetPaused(ctx context.Context, q postgres.Querier, paused bool) (changed bool, err error) {
	tag, err := q.Exec(ctx, `UPDATE instance SET paused = $1 WHERE paused <> $1`, paused)
	return tag.RowsAffected() > 0, err
}

// SetOffline holds back scheduled probes until the given time, because our own network is down.
func SetOffline(ctx context.Context, q postgres.Querier, until time.Time) error {
	_, err := q.Exec(ctx, `UPDATE instance SET offline_until = $1`, until)
	return err
}

// forTest is the database's kind, given that of the configured networks as $1. A database with a priced probe
// result is for real networks unless it says otherwise, since those are read when none is configured.
const forTest = `coalesce(test_networks, $1 AND NOT EXISTS (SELECT FROM entries WHERE price_stability IS NOT NULL))`

// FixNetworks reports whether this database is for test networks. The first caller with a network configured decides that for good.
func FixNetworks(ctx context.Context, q postgres.Querier, configuredTest *bool) (test bool, err error) {
	return postgres.Value[bool](ctx, q, `UPDATE instance SET test_networks = `+forTest+` RETURNING coalesce(test_networks, false)`,
		configuredTest)
}

// Admits reports whether FixNetworks would agree with networks of this kind. It changes nothing.
func Admits(ctx context.Context, q postgres.Querier, test bool) (bool, error) {
	return postgres.Value[bool](ctx, q, `SELECT `+forTest+` = $1 FROM instance`, test)
}

// Mismatch says that the database does not admit networks of this kind.
func Mismatch(configuredTest bool) string {
	if configuredTest {
		return "this database is for real networks, but [rpc] names a test one"
	}
	return "this database is for test networks, but [rpc] names a real one"
}
