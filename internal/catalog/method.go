package catalog

import (
	"context"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
)

func asPost(a capability.Address) capability.Address {
	return capability.Address{Method: http.MethodPost, URL: a.URL}
}

// UsePost replaces a capability whose GET was only assumed by the POST of the
// same URL, which is probed at once and takes over its listings and the operator's
// settings. It does nothing to any other capability. Call it before any other write
// of the transaction, since it waits for a running import.
func UsePost(ctx context.Context, tx pgx.Tx, id string, now time.Time) error {
	if err := postgres.Lock(ctx, tx, postgres.LockListings); err != nil {
		return err
	}
	c, err := Get(ctx, tx, id)
	if err != nil || !c.MethodAssumed || c.Status != Active {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH get AS (
			UPDATE capabilities SET status = 'delisted' WHERE id = $1
			RETURNING url, origin, path, templated, seller, name, own_name, own_class, listed_class, pay, price, own_price, draws_per_day,
				description, tags),
		moved AS (DELETE FROM listings WHERE capability_id = $1 RETURNING source, seen_at, name, class, price, description, tags),
		listed AS (
			INSERT INTO listings (source, capability_id, seen_at, name, class, price, description, tags)
			SELECT source, $2, seen_at, name, class, price, description, tags FROM moved ON CONFLICT DO NOTHING)
		INSERT INTO capabilities AS c (id, method, url, origin, path, templated, seller, name, own_name, own_class, listed_class,
			pay, price, own_price, draws_per_day, description, tags, added_at, next_draw_at)
		SELECT $2, 'POST', url, origin, path, templated, seller, name, own_name, own_class, listed_class,
			pay, price, own_price, draws_per_day, description, tags, $3, $3 FROM get
		ON CONFLICT (id) DO UPDATE SET
			name = coalesce(c.own_name, EXCLUDED.own_name, c.name), own_name = coalesce(c.own_name, EXCLUDED.own_name),
			price = coalesce(c.own_price, EXCLUDED.own_price, c.price), own_price = coalesce(c.own_price, EXCLUDED.own_price),
			own_class = coalesce(c.own_class, EXCLUDED.own_class), pay = coalesce(CASE WHEN NOT c.asked THEN c.pay END, EXCLUDED.pay), asked = false,
			draws_per_day = coalesce(c.draws_per_day, EXCLUDED.draws_per_day),
			status = CASE c.status WHEN 'delisted' THEN 'active' ELSE c.status END,
			next_draw_at = CASE c.status WHEN 'delisted' THEN $3 ELSE c.next_draw_at END`,
		id, asPost(c.Address).ID(), now)
	return err
}
