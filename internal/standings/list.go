package standings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scoring"
)

// ErrOtherOrder means that Query.After is a place in a list that is sorted another way.
var ErrOtherOrder = errors.New("it belongs to a list in another order")

// Query selects a page of endpoints. A field that is left empty selects all.
type Query struct {
	// With a Tier, each row has its scorecard for that kind of evidence. Without one, it has its main scorecard.
	Grade
	// Class is a category in any spelling. Payee is in lower case.
	Class, Origin, Seller, Payee string
	// Rail is the payment method of the last offer.
	Rail rails.Rail
	// Words must all be in the name, the URL or the category.
	Words []string

	// ByID sorts by capability id. Otherwise the strongest evidence comes first, and within it the best score.
	ByID  bool
	After *Place
	Limit int
}

// Place is where a page ended. Clients hold it as a cursor, so its field names stay.
type Place struct {
	ID string
	// Rank is nil in a list by id.
	Rank  *float64
	Shelf int `json:",omitempty"`
}

// Row is an endpoint with the figures of one scorecard.
type Row struct {
	Endpoint
	Grade
	Composite   *float64
	SampleCount int
	Components  scoring.Components
	Flags       []string
	// These are the grade on its main scorecard, which may be another than the row's.
	MainTier scoring.Tier
	MainBand scoring.Band
	// These are its sort keys. See Place.
	Shelf int
	Rank  *float64
}

// Place is the Query.After of the rows that follow this one.
func (r Row) Place() Place { return Place{ID: r.ID, Rank: r.Rank, Shelf: r.Shelf} }

const (
	// rank is the expression that the index of standings is ordered by.
	rank = `(-coalesce(s.composite, -1))`
	// shelf orders the kinds of evidence, with the endpoints that have no scorecard last.
	shelf = `(CASE s.tier WHEN 'OUTCOME_VERIFIED' THEN 0 WHEN 'DELIVERY_VERIFIED' THEN 1 WHEN 'LIVENESS_VERIFIED' THEN 2 ELSE 3 END)`
)

// List returns a page. It starts from a sort key, so a deep page costs what the first does.
func List(ctx context.Context, db postgres.Querier, q Query) ([]Row, error) {
	if q.After != nil && q.ByID != (q.After.Rank == nil) {
		return nil, ErrOtherOrder
	}
	// Each page is planned for its own values: a rare category and a common one want different indexes.
	args := []any{pgx.QueryExecModeCacheDescribe}
	choosePage := q.pageSQL(func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args)-1)
	})
	// The page is chosen first, so that only its own rows have their JSON read.
	return postgres.All[Row](ctx, db, `
		SELECT `+endpointColumns+`, coalesce(s.tier::text, '') AS tier, coalesce(s.band, 'UNRATED') AS band, s.composite,
		       coalesce((s.figures ->> 'sample_count')::int, 0) AS sample_count,
		       coalesce(s.figures -> 'components', '{}') AS components, coalesce(s.figures -> 'flags', '[]') AS flags,
		       coalesce(m.tier::text, '') AS main_tier, coalesce(m.band, '') AS main_band, shelf, rank
		FROM (`+choosePage+`) page JOIN capabilities c USING (id)
		LEFT JOIN standings s ON s.capability_id = c.id AND s.tier = page.tier
		LEFT JOIN standings m ON m.capability_id = c.id AND m.leads
		LEFT JOIN advice a ON a.capability_id = c.id
		ORDER BY shelf, rank, c.id`, args...)
}

// pageSQL selects the id, tier and sort keys of a page's rows. bind makes a parameter of a value.
func (q Query) pageSQL(bind func(any) string) string {
	where := q.conditions(bind)
	shown := "s.leads"
	if q.Tier != "" {
		shown = "true"
	}
	// Where every row has a scorecard, the indexes of standings give the order.
	id := "c.id"
	if q.Tier != "" || q.Band != "" && q.Band != scoring.Unrated {
		id = "s.capability_id"
	}
	keys := shelf + " AS shelf, " + rank + " AS rank"
	order := rank + ", " + id
	switch {
	case q.ByID:
		keys, order = "0 AS shelf, NULL::float8 AS rank", id
	case q.Tier == "":
		order = shelf + ", " + order
	}
	switch {
	case q.After == nil:
	case q.ByID:
		// On both sides, or a merge join would walk one of them from its start.
		from := bind(q.After.ID)
		shown += " AND s.capability_id > " + from
		where = append(where, "c.id > "+from)
	case q.Tier == "":
		where = append(where, fmt.Sprintf("(%s) > (%s, %s, %s)", order, bind(q.After.Shelf), bind(*q.After.Rank), bind(q.After.ID)))
	default:
		where = append(where, fmt.Sprintf("(%s) > (%s, %s)", order, bind(*q.After.Rank), bind(q.After.ID)))
	}
	return `
		SELECT c.id, s.tier, ` + keys + ` FROM capabilities c
		LEFT JOIN standings s ON s.capability_id = c.id AND ` + shown + ` LEFT JOIN advice a ON a.capability_id = c.id
		WHERE ` + strings.Join(where, " AND ") + ` ORDER BY ` + order + ` LIMIT ` + bind(q.Limit)
}

func (q Query) conditions(bind func(any) string) []string {
	where := []string{"NOT c.private"}
	equal := func(column, value string) {
		if value != "" {
			where = append(where, column+" = "+bind(value))
		}
	}
	equal("s.tier", string(q.Tier))
	equal("c.origin", q.Origin)
	equal("c.seller", q.Seller)
	equal("a.pay_to", q.Payee)
	if q.Band == scoring.Unrated && q.Tier == "" {
		where = append(where, "(s.band <> 'UNRATED') IS NOT TRUE") // those with no scorecard too
	} else {
		equal("s.band", string(q.Band))
	}
	if q.Class != "" {
		where = append(where, "c.class = "+bind(listing.Class(q.Class)))
	}
	if q.Rail.Name != "" {
		equal("lower(a.asset)", strings.ToLower(q.Rail.Token.Hex()))
	}
	for _, word := range q.Words {
		where = append(where, "strpos(lower(c.name || ' ' || c.url || ' ' || c.class), lower("+bind(word)+")) > 0")
	}
	return where
}

// mostClasses bounds the menu of categories, since sellers name them.
const mostClasses = 100

// Choices are the values that a list can be filtered by.
type Choices struct {
	// Strongest is the strongest kind of evidence that has a scorecard.
	Strongest       scoring.Tier
	Classes, Assets []string
	// ChosenClass is the reader's category as the catalog spells it. Classes includes it.
	ChosenClass string `db:"-"`
}

// ReadChoices hops along indexes from one value to the next, so its cost does not grow with the catalog.
func ReadChoices(ctx context.Context, db postgres.Querier, chosenClass string) (Choices, error) {
	c, err := postgres.One[Choices](ctx, db, `
		WITH RECURSIVE classes (v) AS (
			SELECT min(class) FROM capabilities
			UNION ALL SELECT (SELECT min(class) FROM capabilities WHERE class > v) FROM classes WHERE v IS NOT NULL
		), assets (v) AS (
			SELECT min(lower(asset)) FROM advice
			UNION ALL SELECT (SELECT min(lower(asset)) FROM advice WHERE lower(asset) > v) FROM assets WHERE v IS NOT NULL)
		SELECT coalesce((SELECT max(tier) FROM standings), 'OUTCOME_VERIFIED') AS strongest,
		       ARRAY(SELECT v FROM classes WHERE v IS NOT NULL LIMIT $1) AS classes,
		       ARRAY(SELECT v FROM assets WHERE v IS NOT NULL) AS assets`, mostClasses)
	c.ChosenClass = listing.Class(chosenClass)
	if c.ChosenClass != "" && !slices.Contains(c.Classes, c.ChosenClass) {
		c.Classes = append(c.Classes, c.ChosenClass)
	}
	return c, err
}

// SellerCounts sums up a seller's endpoints.
type SellerCounts struct {
	Listed, Graded, WithDefects, PayeeCount int
	// Payees are the most used few.
	Payees []string
}

// CountSeller counts no more than limit of a seller's endpoints.
func CountSeller(ctx context.Context, db postgres.Querier, seller string, limit int) (SellerCounts, error) {
	return postgres.One[SellerCounts](ctx, db, `
		WITH sold AS (
			SELECT s.composite, a.pay_to, json_array_length(a.defects) AS defects
			FROM (SELECT id FROM capabilities WHERE seller = $1 AND NOT private LIMIT $2) c
			LEFT JOIN standings s ON s.capability_id = c.id AND s.leads LEFT JOIN advice a ON a.capability_id = c.id)
		SELECT count(*) AS listed, count(composite) AS graded, count(*) FILTER (WHERE defects > 0) AS with_defects,
		       count(DISTINCT pay_to) AS payee_count,
		       ARRAY(SELECT pay_to FROM sold WHERE pay_to IS NOT NULL GROUP BY pay_to ORDER BY count(*) DESC, pay_to LIMIT 3) AS payees
		FROM sold`, seller, limit)
}

// HasSeller reports whether the catalog lists an endpoint of a seller.
func HasSeller(ctx context.Context, db postgres.Querier, seller string) (bool, error) {
	return postgres.Value[bool](ctx, db, `SELECT EXISTS (SELECT FROM capabilities WHERE seller = $1 AND NOT private)`, seller)
}
