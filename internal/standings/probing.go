package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// Probing says how an endpoint is probed.
type Probing struct {
	// Paid means that the operator chose to pay it, or that a pay rule has selected it at a probe.
	Active, Paid bool
}

// HowProbed returns that for a known endpoint.
func HowProbed(ctx context.Context, db postgres.Querier, id string) (Probing, error) {
	return postgres.One[Probing](ctx, db, `
		SELECT status = 'active' AS active, coalesce(pay, EXISTS (SELECT FROM demand WHERE capability_id = $1)) AS paid
		FROM capabilities WHERE id = $1`, id)
}
