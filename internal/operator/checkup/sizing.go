package checkup

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// Sizing is what the catalog asks of the budget and the pool of wallets.
type Sizing struct {
	checks []Check
	needed need
}

// Sizing reads the whole catalog, which takes about a second for the whole market.
func (c Checker) Sizing(ctx context.Context, db postgres.Querier) (*Sizing, error) {
	d := &run{Checker: c}
	needed, err := d.poolSize(ctx, db)
	if err != nil {
		return nil, err
	}
	return &Sizing{checks: d.checks, needed: needed}, nil
}
