package catalog

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/capability"
	"github.com/teppi/teppi/internal/money"
	"github.com/teppi/teppi/internal/postgres"
)

// Addition is a capability as the operator describes it. What is left empty
// stays as it was.
type Addition struct {
	capability.Address
	Name, Class string
	Pay         *bool
	Price       *money.Amount
	DrawsPerDay *float64
	Inputs      []Input
}

// Add makes a capability active, creating it if need be, and draws it at once.
// A new one is paid unless Pay says otherwise.
func Add(ctx context.Context, q postgres.Querier, a Addition, now time.Time) (Capability, error) {
	for _, in := range a.Inputs {
		if err := in.check(a.Address); err != nil {
			return Capability{}, err
		}
	}
	_, err := q.Exec(ctx, `
		WITH seller AS (INSERT INTO sellers (seller) VALUES ($7) ON CONFLICT DO NOTHING)
		INSERT INTO capabilities AS c (id, method, url, origin, path, templated, seller, name, own_class, pay, price, draws_per_day, inputs, added_at, next_draw_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, coalesce(nullif($8, ''), $9), nullif($10, ''), coalesce($11, true), $12, $13, coalesce($14::json, '[]'), $15, $15)
		ON CONFLICT (id) DO UPDATE SET
			name = coalesce(nullif($8, ''), c.name), own_class = coalesce(EXCLUDED.own_class, c.own_class),
			pay = coalesce($11, c.pay, true), price = coalesce($12, c.price), draws_per_day = coalesce($13, c.draws_per_day),
			inputs = coalesce($14::json, c.inputs), status = 'active', next_draw_at = $15`,
		a.ID(), a.Method, a.URL, a.Origin(), a.Path(), len(a.Parameters()) > 0, a.Seller(),
		a.Name, defaultName(a.Address), a.Class, a.Pay, a.Price, a.DrawsPerDay, a.Inputs, now)
	if err != nil {
		return Capability{}, err
	}
	return Get(ctx, q, a.ID())
}

func defaultName(a capability.Address) string { return a.Host() + a.Path() }
