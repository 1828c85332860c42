package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
)

// A host that quotes a price for any path must not be able to fill the catalog.
const (
	mostDiscoveredOfOneSeller = 100
	mostDiscovered            = 20_000
)

// AddDiscovered adds an endpoint that a buyer looked up and whose 402 declares it for discovery, if there is room.
// It is never paid until the operator adds or imports it.
func AddDiscovered(ctx context.Context, tx pgx.Tx, a capability.Address, now time.Time) error {
	if err := postgres.Lock(ctx, tx, postgres.LockLookups); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		WITH room AS (
			SELECT FROM capabilities WHERE asked AND status = 'active' HAVING count(*) < $10 AND count(*) FILTER (WHERE seller = $7) < $11),
		seller AS (INSERT INTO sellers (seller) SELECT $7 FROM room ON CONFLICT DO NOTHING)
		INSERT INTO capabilities AS c (id, method, url, origin, path, templated, seller, name, pay, asked, added_at, next_draw_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, false, true, $9, $9 FROM room
		ON CONFLICT (id) DO UPDATE SET undeclared = false, next_draw_at = $9,
			status = CASE c.status WHEN 'delisted' THEN 'active' ELSE c.status END WHERE c.private`,
		a.ID(), a.Method, a.URL, a.Origin(), a.Path(), len(a.Parameters()) > 0, a.Seller(), DefaultName(a), now,
		mostDiscovered, mostDiscoveredOfOneSeller)
	return err
}

// DelistSilent delists the discovered endpoints that have been probed since the given time, and have not answered.
// Our own downtime therefore delists none.
func DelistSilent(ctx context.Context, q postgres.Querier, since time.Time) error {
	_, err := q.Exec(ctx, `
		UPDATE capabilities c SET status = 'delisted' WHERE asked AND status = 'active' AND added_at < $1
		AND EXISTS (SELECT FROM probes WHERE capability_id = c.id AND drawn_at > $1 AND outcome <> 'missed')
		AND NOT EXISTS (SELECT FROM entries WHERE capability_id = c.id AND tier = 'LIVENESS_VERIFIED' AND at > $1 AND liveness = 1)`, since)
	return err
}
