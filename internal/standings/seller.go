package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// SellerCounts sums up a seller's endpoints.
type SellerCounts struct {
	Listed, Graded, WithDefects, PayeeCount int
	// Payees are the most used few.
	Payees []string
	// Rails has the most offered first.
	Rails []SellerRail
}

// SellerRail sums up the endpoints of a seller that can be paid one way, or lately were.
type SellerRail struct {
	Network, Method                     string
	Offered, WithDefects, Calls, Passed int
}

// CountSeller counts no more than limit of a seller's endpoints.
func CountSeller(ctx context.Context, db postgres.Querier, seller string, limit int) (SellerCounts, error) {
	return postgres.One[SellerCounts](ctx, db, `
		WITH sold AS (
			SELECT c.id, s.composite, a.rails, f.payees, f.broken_on
			FROM (SELECT id FROM capabilities WHERE seller = $1 AND NOT private LIMIT $2) c
			LEFT JOIN standings s ON s.capability_id = c.id AND s.leads LEFT JOIN advice a ON a.capability_id = c.id
			LEFT JOIN findable f ON f.capability_id = c.id
		), paid AS (
			SELECT pay_to, count(*) AS uses FROM sold, unnest(payees) pay_to GROUP BY pay_to
		), by_rail AS (
			SELECT network, method, count(pay_to) AS offered, count(*) FILTER (WHERE defects <> '[]') AS "WithDefects",
			       sum(calls) AS calls, sum(passed) AS passed
			FROM sold, jsonb_to_recordset(rails) r (network text, method text, pay_to text, defects jsonb, calls int, passed int)
			GROUP BY network, method)
		SELECT count(*) AS listed, count(composite) AS graded, count(*) FILTER (WHERE broken_on <> '{}') AS with_defects,
		       (SELECT count(*) FROM paid) AS payee_count, ARRAY(SELECT pay_to FROM paid ORDER BY uses DESC, pay_to LIMIT 3) AS payees,
		       (SELECT coalesce(json_agg(r ORDER BY offered DESC, network, method), '[]') FROM by_rail r) AS rails
		FROM sold`, seller, limit)
}

// HasSeller reports whether the catalog lists an endpoint of a seller.
func HasSeller(ctx context.Context, db postgres.Querier, seller string) (bool, error) {
	return postgres.Value[bool](ctx, db, `SELECT EXISTS (SELECT FROM capabilities WHERE seller = $1 AND NOT private)`, seller)
}
