package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/postgres"
)

const maxDrawsPerDay = 86400

// Addition is a capability as the operator describes it. What is left empty
// stays as it was.
type Addition struct {
	capability.Address
	// MethodAssumed means that the operator named no method, and GET was taken.
	MethodAssumed bool
	// Amend means that an endpoint which the catalog already has stays paused or retired, and that only Pay changes whether it is paid.
	Amend       bool
	Name, Class string
	Pay         *bool
	Price       *money.Amount
	DrawsPerDay *float64
	Inputs      []Input
}

// Add makes a capability active, creating it if need be, and schedules a probe of it at once.
// It is paid unless Pay says, or once said, otherwise. Amend limits both.
func Add(ctx context.Context, q postgres.Querier, a Addition, now time.Time) (Capability, error) {
	if err := a.check(); err != nil {
		return Capability{}, InvalidError{err}
	}
	_, err := q.Exec(ctx, `
		WITH seller AS (INSERT INTO sellers (seller) VALUES ($7) ON CONFLICT DO NOTHING)
		INSERT INTO capabilities AS c (id, method, url, origin, path, templated, seller, name, own_name, own_class, pay, price, own_price,
			draws_per_day, inputs, added_at, next_draw_at, method_assumed)
		VALUES ($1, $2, $3, $4, $5, $6, $7, coalesce($8, $9), $8, $10, coalesce($11, true), $12, $12,
			$13, coalesce($14::json, '[]'), $15, $15, $16)
		ON CONFLICT (id) DO UPDATE SET
			name = coalesce($8, c.name), own_name = coalesce($8, c.own_name), own_class = coalesce($10, c.own_class),
			pay = CASE WHEN $17 THEN coalesce($11, c.pay) ELSE coalesce($11, CASE WHEN NOT c.asked THEN c.pay END, true) END, asked = false,
			price = coalesce($12, c.price), own_price = coalesce($12, c.own_price),
			draws_per_day = coalesce($13, c.draws_per_day), inputs = coalesce($14::json, c.inputs),
			status = CASE WHEN $17 AND c.status <> 'delisted' THEN c.status ELSE 'active' END,
			next_draw_at = $15, method_assumed = c.method_assumed AND $16`,
		a.ID(), a.Method, a.URL, a.Origin(), a.Path(), len(a.Parameters()) > 0, a.Seller(),
		orNull(listing.Name(a.Name)), DefaultName(a.Address), orNull(listing.Class(a.Class)), a.Pay, a.Price, a.DrawsPerDay, a.Inputs, now,
		a.MethodAssumed && len(a.Inputs) == 0, a.Amend)
	if err != nil {
		return Capability{}, err
	}
	return Get(ctx, q, a.ID())
}

func (a Addition) check() error {
	if a.Price != nil && !a.Price.Exceeds(money.Amount{}) {
		return errors.New("the price must be more than zero: to pay nothing, use --free-only")
	}
	if rate := a.DrawsPerDay; rate != nil && !(*rate > 0 && *rate <= maxDrawsPerDay) {
		return fmt.Errorf("the number of scheduled probes a day must be more than 0 and at most %d, not %v", maxDrawsPerDay, *rate)
	}
	for i, in := range a.Inputs {
		if err := in.Check(a.Address); err != nil {
			return fmt.Errorf("input %d: %w", i+1, err)
		}
	}
	return nil
}

// DefaultName is the name of a capability to which nobody has given one.
func DefaultName(a capability.Address) string { return a.Host() + a.Path() }
