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

// FixNetworks reports whether this database is for test networks. The first caller with a network configured decides
// that for good. A database that already holds quotes is for real networks, since those are read when none is configured.
func FixNetworks(ctx context.Context, q postgres.Querier, configuredTest *bool) (test bool, err error) {
	return postgres.Value[bool](ctx, q, `
		UPDATE instance SET test_networks = coalesce(test_networks, $1 AND NOT EXISTS (SELECT FROM advice WHERE amount IS NOT NULL))
		RETURNING coalesce(test_networks, false)`, configuredTest)
}
