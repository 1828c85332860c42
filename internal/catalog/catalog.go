// Package catalog keeps the list of endpoints to probe, and the operator's choice of which ones are paid.
//
// The code calls an endpoint, which is a method and a URL, a capability. None is ever deleted, since its probe results and
// scorecards outlive its probing. Only this package writes the tables that say what is probed, and when.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/postgres"
)

// ErrUnknown means that no capability has this id.
var ErrUnknown = errors.New("no such endpoint: `teppi catalog list` shows them")

// InvalidError marks a request that was refused, as against one that failed.
type InvalidError struct{ error }

// Status says whether an endpoint is probed.
type Status string

// The statuses.
const (
	Active  Status = "active"
	Paused  Status = "paused"
	Retired Status = "retired"
	// Delisted is set by an import, and a later import may undo it.
	Delisted Status = "delisted"
)

// Capability is one row of the catalog.
type Capability struct {
	ID string `json:"id"`
	capability.Address
	// MethodAssumed means that nobody named a method, and GET was taken.
	MethodAssumed bool   `json:"method_assumed"`
	Name          string `json:"name"`
	Class         string `json:"class"`
	Status        Status `json:"status"`
	// Pay is the operator's own word; null leaves it to the rules.
	Pay         *bool               `json:"pay"`
	Price       *money.Amount       `json:"price"`
	DrawsPerDay *float64            `json:"draws_per_day"`
	Inputs      []Input             `json:"inputs"`
	AddedAt     time.Time           `json:"added_at"`
	Declared    capability.Declared `json:"-"`
	// ListedAt is when a listing last said all of Declared, or nil if none says any of it.
	ListedAt *time.Time `json:"-"`
	// ByHand means that the operator added it, and not only a listing or a lookup.
	ByHand bool `json:"-"`
}

const (
	shownColumns = `id, method, url, method_assumed, name, class, status, pay, price, draws_per_day, inputs, added_at,
		pay IS NOT NULL AND NOT asked AS by_hand`
	columns = shownColumns + `, declared, (
		SELECT least(max(seen_at) FILTER (WHERE input IS NOT NULL), max(seen_at) FILTER (WHERE output_schema IS NOT NULL))
		FROM listings WHERE capability_id = id) AS listed_at`
)

// Get returns one capability.
func Get(ctx context.Context, q postgres.Querier, id string) (Capability, error) {
	c, err := postgres.One[Capability](ctx, q, `SELECT `+columns+` FROM capabilities WHERE id = $1`, id)
	if errors.Is(err, pgx.ErrNoRows) {
		err = fmt.Errorf("%q: %w", id, ErrUnknown)
	}
	return c, err
}

// Filter narrows a list. What is left empty matches everything.
type Filter struct {
	Status Status
	Class  string
	// Text is looked for in the URL and the name, in any letter case.
	Text string
}

// List returns capabilities by URL, without what their listings declare.
func List(ctx context.Context, q postgres.Querier, f Filter) ([]Capability, error) {
	return postgres.All[Capability](ctx, q, `
		SELECT `+shownColumns+`, '{}'::json AS declared, NULL::timestamptz AS listed_at FROM capabilities
		WHERE $1 IN ('', status) AND $2 IN ('', class) AND strpos(lower(url || ' ' || name), lower($3)) > 0
		ORDER BY url, method`, f.Status, f.Class, listing.Name(f.Text))
}

// SetStatus pauses, retires or resumes a capability. The probes that a pause skips are
// not made up afterwards.
func SetStatus(ctx context.Context, q postgres.Querier, id string, status Status, now time.Time) error {
	tag, err := q.Exec(ctx, `
		UPDATE capabilities SET status = $2, next_draw_at = CASE WHEN status = $2 THEN next_draw_at ELSE greatest(next_draw_at, $3) END
		WHERE id = $1`, id, status, now)
	if err == nil && tag.RowsAffected() == 0 {
		err = fmt.Errorf("%q: %w", id, ErrUnknown)
	}
	return err
}
