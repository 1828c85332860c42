package standings

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scoring"
)

// ErrOtherOrder means that a Query's After or Before is a place in a list that is sorted another way.
var ErrOtherOrder = errors.New("it belongs to a list in another order")

// Query selects a page of endpoints. A field that is left empty selects all.
type Query struct {
	// With a Tier, each row has its scorecard for that kind of evidence. Without one, it has its main scorecard.
	Grade
	// An endpoint has the Filter's words if a search would find them all, or if each is part of its name, URL or category.
	Filter
	// Payee is folded, and may be that of an offer on any rail.
	Origin, Seller, Payee string
	Status                catalog.Status
	// Except has the ids of endpoints to leave out.
	Except []string

	// ByID sorts by capability id. Otherwise the strongest evidence comes first, and each kind is in the Order.
	ByID  bool
	Order Order
	// At most one of these is set. With Before, the page is the rows that come last before it.
	After, Before *Place
	Limit         int

	// few has the ids of all the endpoints that have the words, if findFew found them to be few.
	few []string
}

// Order is how the endpoints with one kind of evidence are sorted. Those that lack the figure come last.
type Order string

// The orders.
const (
	// BestFirst ends with the unrated endpoints that have a defect or have failed a paid call.
	BestFirst     Order = ""
	WorstFirst    Order = "worst"
	CheapestFirst Order = "cheapest"
	DearestFirst  Order = "dearest"
	MostSamples   Order = "samples"
	ByName        Order = "name"
)

// Place is where a page ended. Clients hold it as a cursor, so its field names stay.
type Place struct {
	ID string
	// Rank is nil in a list by id.
	Rank  *float64
	Shelf int    `json:",omitempty"`
	Name  string `json:",omitempty"`
}

// Row is an endpoint with the figures of one scorecard.
type Row struct {
	Endpoint
	Grade
	Composite   *float64
	SampleCount int
	Components  scoring.Components
	Flags       []string
	// PriceUSD is in dollars: its least on the query's network, or on any. With no offer, it is the price in its listing, or nil.
	PriceUSD *string
	// These are the grade on its main scorecard, which may be another than the row's.
	MainTier scoring.Tier
	MainBand scoring.Band
	// These are its sort keys. See Place.
	Shelf    int
	Rank     *float64
	SortName string
}

// Place is the Query.After of the rows that follow this one.
func (r Row) Place() Place { return Place{ID: r.ID, Rank: r.Rank, Shelf: r.Shelf, Name: r.SortName} }

const (
	// rank is the expression that the index of standings is ordered by.
	rank = `(-coalesce(s.composite, -1))`
	// shelf orders the kinds of evidence, with the endpoints that have no scorecard last.
	shelf = `(CASE s.tier WHEN 'OUTCOME_VERIFIED' THEN 0 WHEN 'DELIVERY_VERIFIED' THEN 1 WHEN 'LIVENESS_VERIFIED' THEN 2 ELSE 3 END)`
	// failing is true of the rows that BestFirst puts last. A rank of 1 means unrated, and lets the index skip all that are rated.
	failing = rank + ` = 1 AND EXISTS (SELECT FROM advice WHERE capability_id = c.id AND has_failed(defects, warnings))`
)

// List returns a page, with each row's defects for a buyer on the query's network. It starts from a sort key, so
// a deep page costs what the first does.
func List(ctx context.Context, db postgres.Querier, q Query) ([]Row, error) {
	if from := cmp.Or(q.After, q.Before); from != nil && q.ByID != (from.Rank == nil) {
		return nil, ErrOtherOrder
	}
	if err := q.findFew(ctx, db); err != nil {
		return nil, err
	}
	s := newStatement()
	choosePage := q.pageSQL(s)
	price := q.price(s)
	// The page is chosen first, so that only its own rows have their JSON read.
	rows, err := postgres.All[Row](ctx, db, `
		SELECT `+endpointColumns+`, coalesce(s.tier::text, '') AS tier, coalesce(s.band, 'UNRATED') AS band, s.composite,
		       coalesce(s.sample_count, 0) AS sample_count,
		       coalesce(s.figures -> 'components', '{}') AS components, coalesce(s.figures -> 'flags', '[]') AS flags,
		       coalesce(m.tier::text, '') AS main_tier, coalesce(m.band, '') AS main_band,
		       trim_scale(`+price+`)::text AS price_usd, page.shelf, page.rank, sort_name
		FROM (`+choosePage+`) page JOIN capabilities c USING (id)
		LEFT JOIN standings s ON s.capability_id = c.id AND s.tier = page.tier
		LEFT JOIN standings m ON m.capability_id = c.id AND m.leads
		LEFT JOIN advice a ON a.capability_id = c.id
		LEFT JOIN findable f ON f.capability_id = c.id
		ORDER BY page.shelf, page.rank, sort_name, c.id`, s.args...)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = rows[i].ForBuyerOn(ctx, db, q.Network)
	}
	return rows, err
}

// Count returns how many rows all the pages of a list have.
func Count(ctx context.Context, db postgres.Querier, q Query) (int, error) {
	s := newStatement()
	sql := `SELECT count(*) ` + q.from("") + ` WHERE ` + strings.Join(q.conditions(s), " AND ")
	return postgres.Value[int](ctx, db, sql, s.args...)
}

// pageSQL selects the id, tier and sort keys of a page's rows.
func (q Query) pageSQL(s *statement) string {
	const unknown = "1e300"
	switch {
	case q.ByID:
		return q.rowsSQL(s, "NULL::float8", "true")
	case q.Order == WorstFirst:
		return q.rowsSQL(s, "coalesce(s.composite, 2)", "true")
	case q.Order == CheapestFirst:
		return q.rowsSQL(s, "coalesce("+q.price(s)+"::float8, "+unknown+")", "true")
	case q.Order == DearestFirst:
		return q.rowsSQL(s, "coalesce(-"+q.price(s)+"::float8, "+unknown+")", "true")
	case q.Order == MostSamples:
		return q.rowsSQL(s, "coalesce(-s.sample_count::float8, 1)", "true")
	case q.Order == ByName:
		return q.rowsSQL(s, "0::float8", "true")
	}
	// Each part has an index of its own.
	return `SELECT id, tier, shelf, rank, sort_name FROM (
		(` + q.rowsSQL(s, rank, "("+failing+") IS NOT TRUE") + `) UNION ALL (` + q.rowsSQL(s, "2::float8", failing) + `)) parts
		` + q.orderSQL(s, []string{"shelf", "rank", "id"})
}

// rowsSQL is pageSQL for one sort key, and the rows that meet one more condition.
func (q Query) rowsSQL(s *statement, rank, only string) string {
	where := append(q.conditions(s), only)
	// Where every row has a scorecard, the indexes of standings give the order.
	id := "c.id"
	if q.Tier != "" || q.Band != "" && q.Band != scoring.Unrated {
		id = "s.capability_id"
	}
	place := cmp.Or(q.After, q.Before)
	var keys, values []string
	sortBy := func(key string, value func() string) {
		keys = append(keys, key)
		if place != nil {
			values = append(values, value())
		}
	}
	onShelf, name := "0", "''"
	if !q.ByID {
		onShelf = shelf
		if q.Tier == "" {
			sortBy(shelf, func() string { return s.bind(place.Shelf) })
		}
		sortBy(rank, func() string { return s.bind(*place.Rank) })
	}
	if q.Order == ByName {
		name = "lower(c.name)"
		sortBy(name, func() string { return s.bind(place.Name) })
	}
	sortBy(id, func() string { return s.bind(place.ID) })

	beyond, joined := " > ", ""
	if q.Before != nil {
		beyond = " < "
	}
	switch {
	case place == nil:
	case q.ByID:
		// On both sides, or a merge join would walk one of them from its start.
		joined = " AND s.capability_id" + beyond + values[0]
		where = append(where, "c.id"+beyond+values[0])
	default:
		where = append(where, "("+strings.Join(keys, ", ")+")"+beyond+"("+strings.Join(values, ", ")+")")
	}
	return `SELECT c.id, s.tier, ` + onShelf + ` AS shelf, ` + rank + ` AS rank, ` + name + ` AS sort_name ` + q.from(joined) + `
		WHERE ` + strings.Join(where, " AND ") + ` ` + q.orderSQL(s, keys)
}

func (q Query) orderSQL(s *statement, keys []string) string {
	direction := ""
	if q.Before != nil {
		direction = " DESC"
	}
	return "ORDER BY " + strings.Join(keys, direction+", ") + direction + " LIMIT " + s.bind(q.Limit)
}

// from has the tables that conditions refers to. Postgres leaves out those that a query does not use.
func (q Query) from(joined string) string {
	if q.Tier == "" {
		joined += " AND s.leads"
	}
	return `FROM capabilities c LEFT JOIN standings s ON s.capability_id = c.id` + joined + `
		LEFT JOIN findable f ON f.capability_id = c.id`
}

func (q Query) conditions(s *statement) []string {
	where := append(q.offered(s), "NOT c.private")
	equal := func(column, value string) {
		if value != "" {
			where = append(where, column+" = "+s.bind(value))
		}
	}
	equal("s.tier", string(q.Tier))
	equal("c.origin", q.Origin)
	equal("c.seller", q.Seller)
	equal("c.class", q.Class)
	equal("c.status", string(q.Status))
	if q.Payee != "" {
		where = append(where, "f.payees @> ARRAY["+s.bind(q.Payee)+"::text]")
	}
	if q.Band == scoring.Unrated && q.Tier == "" {
		where = append(where, "(s.band <> 'UNRATED') IS NOT TRUE") // those with no scorecard too
	} else {
		equal("s.band", string(q.Band))
	}
	if len(q.Except) > 0 {
		where = append(where, "c.id <> ALL ("+s.bind(q.Except)+")")
	}
	if q.few != nil {
		where = append(where, "c.id = ANY ("+s.bind(q.few)+")")
	} else if q.Words != "" {
		inText, inStems := q.hasWords(s)
		where = append(where, "("+inText+" OR EXISTS (SELECT FROM findable WHERE capability_id = c.id AND "+inStems+"))")
	}
	return where
}

// hasWords is the SQL for the two ways in which an endpoint can have the words: on capabilities c, and on findable.
func (q Query) hasWords(s *statement) (inText, inStems string) {
	var parts []string
	for word := range strings.FieldsSeq(q.Words) {
		parts = append(parts, "strpos(lower(c.name || ' ' || c.url || ' ' || c.class), lower("+s.bind(word)+")) > 0")
	}
	stems := "tsvector_to_array(search_words(" + s.bind(q.Words) + "))"
	return strings.Join(parts, " AND "), "words @@ (SELECT string_agg(quote_literal(stem), ' & ')::tsquery FROM unnest(" + stems + ") stem)"
}

// findFew looks the words up ahead of the list. Postgres can't tell how rare they are, and for rare ones it would walk the whole ranking.
func (q *Query) findFew(ctx context.Context, db postgres.Querier) error {
	const most = 2000
	if q.Words == "" {
		return nil
	}
	s := newStatement()
	inText, inStems := q.hasWords(s)
	sql := `SELECT capability_id FROM findable WHERE ` + inStems + ` UNION ALL SELECT id FROM capabilities c WHERE ` + inText
	sql += ` LIMIT ` + s.bind(most+1)
	ids, err := postgres.Column[string](ctx, db, sql, s.args...)
	if len(ids) <= most {
		q.few = ids
	}
	return err
}

// These bound the work for the menus, since sellers name the categories and choose which networks to offer together.
const mostClasses, mostNetworkSets = 100, 1000

// Choices are the values that a list can be filtered by.
type Choices struct {
	// Strongest is the strongest kind of evidence that has a scorecard.
	Strongest scoring.Tier
	// Networks has CAIP-2 ids.
	Classes, Networks []string
}

// ReadChoices hops along indexes from one value to the next, so its cost does not grow with the catalog.
func ReadChoices(ctx context.Context, db postgres.Querier) (Choices, error) {
	return postgres.One[Choices](ctx, db, `
		WITH RECURSIVE classes (v) AS (
			SELECT min(class) FROM capabilities
			UNION ALL SELECT (SELECT min(class) FROM capabilities WHERE class > v) FROM classes WHERE v IS NOT NULL
		), sets (v) AS (
			SELECT '[]'::jsonb
			UNION ALL SELECT (SELECT networks FROM findable WHERE listed AND networks > v ORDER BY networks LIMIT 1)
			FROM sets WHERE v IS NOT NULL)
		SELECT coalesce((SELECT max(tier) FROM standings), 'OUTCOME_VERIFIED') AS strongest,
		       ARRAY(SELECT v FROM classes WHERE v IS NOT NULL LIMIT $1) AS classes,
		       ARRAY(SELECT DISTINCT jsonb_array_elements_text(v) FROM (SELECT v FROM sets LIMIT $2) few ORDER BY 1) AS networks`,
		mostClasses, mostNetworkSets)
}
