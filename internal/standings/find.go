package standings

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// These are shares of the words' weight. See run.
	closeMatch, looseMatch = 0.6, 1.0 / 3
	// bestRead is how many of the best endpoints are tried in their order before the words are looked up.
	bestRead = 2000
	// mostWeighed is how many untested matches are compared for relevance.
	mostWeighed = 1000
	// mostRounds is how often a search is run, if it keeps finding other spellings of accused endpoints.
	mostRounds = 3
)

// Ranked is an endpoint's place in a search, and the figures that put it there.
type Ranked struct {
	CapabilityID string
	// DeliveryLower and DeliveriesPerDollar are nil if it is untested. PriceUSD is nil if it is unknown.
	DeliveryLower, DeliveriesPerDollar *float64
	PriceUSD                           *string
	Relevance                          float64
}

// Find returns the endpoints that match a filter and are fit to be paid, the best first. docs/method.md has the rules.
func Find(ctx context.Context, db *pgxpool.Pool, f Filter, limit int) (found []Found, err error) {
	// One snapshot serves all the queries. The planner can't tell how words go together, and would sometimes read the whole table.
	begin := pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0`}
	err = pgx.BeginTxFunc(ctx, db, begin, func(tx pgx.Tx) error {
		found, err = (&search{Filter: f, db: tx}).withoutHeirs(ctx, limit)
		return err
	})
	return found, err
}

type search struct {
	Filter
	db    postgres.Querier
	terms terms
	// heirs are the ids of the matches that turned out to inherit a defect.
	heirs []string
}

// withoutHeirs leaves out what inherits a defect from another spelling. That is rare, and is known only once a match has been read.
func (q *search) withoutHeirs(ctx context.Context, limit int) (sound []Found, err error) {
	if q.Words != "" {
		if q.terms, err = readTerms(ctx, q.db, q.Words); err != nil {
			return nil, err
		}
	}
	for range mostRounds {
		ranked, err := q.run(ctx, limit)
		if err != nil {
			return nil, err
		}
		found, err := describe(ctx, q.db, ranked)
		if err != nil {
			return nil, err
		}
		sound = nil
		for _, f := range found {
			if err := f.ForBuyerOn(ctx, q.db, q.Network); err != nil {
				return nil, err
			}
			if len(f.Defects) > 0 {
				q.heirs = append(q.heirs, f.ID)
			} else {
				sound = append(sound, f)
			}
		}
		if len(sound) == len(found) {
			break
		}
	}
	return sound, nil
}

// run asks more of a tested endpoint, which is put first however well it matches: a loose match will do only if nothing
// matches closely. The untested are sorted by relevance, so their loose matches fill what room is left.
func (q *search) run(ctx context.Context, limit int) ([]Ranked, error) {
	whole, near, loose := q.terms.known().matching(1), q.terms.matching(closeMatch), q.terms.matching(looseMatch)
	if q.Words != "" && loose == "" {
		return nil, nil
	}
	near = cmp.Or(near, loose)
	tested, err := q.tested(ctx, near, limit)
	if err != nil {
		return nil, err
	}
	var untested []Ranked
	for _, match := range slices.Compact([]string{whole, near, loose}) {
		if match == loose && loose != near && len(tested)+len(untested) == 0 {
			if tested, err = q.tested(ctx, loose, limit); err != nil {
				return nil, err
			}
		}
		if room := limit - len(tested) - len(untested); room > 0 {
			more, err := q.untested(ctx, match, untested, room)
			if err != nil {
				return nil, err
			}
			untested = append(untested, more...)
		}
	}
	slices.SortFunc(untested, func(a, b Ranked) int {
		return cmp.Or(cmp.Compare(b.Relevance, a.Relevance), cmp.Compare(a.CapabilityID, b.CapabilityID))
	})
	return append(tested, untested...), nil
}

// tested is exact. Words that many endpoints have are soon met among the best, and words that few have are cheap to look up.
func (q *search) tested(ctx context.Context, match string, limit int) ([]Ranked, error) {
	s := newStatement()
	pool := `(SELECT f.* FROM (
		SELECT * FROM findable WHERE fit AND shelf < 2 ORDER BY shelf, rank, capability_id LIMIT ` + s.bind(bestRead) + `) f
		WHERE ` + q.where(s, match) + ` LIMIT ` + s.bind(limit) + `)`
	ranked, err := q.read(ctx, s, pool, limit)
	if err != nil || len(ranked) == limit && q.Network == "" {
		return ranked, err
	}
	s = newStatement()
	if len(ranked) < limit {
		return q.read(ctx, s, `(SELECT * FROM findable f WHERE fit AND shelf < 2 AND `+q.where(s, match)+` OFFSET 0)`, limit)
	}
	// The index has each at its least price on any network. One that it puts after the last of these can't do better on this one.
	last := ranked[limit-1]
	shelf := `(SELECT shelf FROM findable WHERE capability_id = ` + s.bind(last.CapabilityID) + `)`
	pool = `(SELECT f.* FROM (
		SELECT * FROM findable WHERE fit AND shelf < 2 AND (shelf, rank) <= (` + shelf + `, ` + s.bind(-*last.DeliveriesPerDollar) + `::numeric)
		OFFSET 0) f WHERE ` + q.where(s, match) + `)`
	return q.read(ctx, s, pool, limit)
}

// untested compares a bounded number of matches, other than those already taken.
func (q *search) untested(ctx context.Context, match string, taken []Ranked, limit int) ([]Ranked, error) {
	s := newStatement()
	matches := `SELECT * FROM findable f WHERE fit AND shelf = 2 AND ` + q.where(s, match)
	if match == "" {
		return q.read(ctx, s, `(`+matches+` ORDER BY rank, capability_id LIMIT `+s.bind(limit)+`)`, limit)
	}
	for _, r := range taken {
		matches += ` AND f.capability_id <> ` + s.bind(r.CapabilityID)
	}
	return q.read(ctx, s, `(SELECT * FROM (`+matches+` OFFSET 0) matches LIMIT `+s.bind(mostWeighed)+`)`, limit)
}

// where is the SQL for the filter, on findable f. match is a tsquery, or is empty if there are no words.
func (q *search) where(s *statement, match string) string {
	where := append(q.offered(s), s.bind(q.Network)+" <> ALL (f.broken_on)")
	if q.Network != "" && q.MaxPrice != nil {
		// No network that is left has a price below f.price, which has an index.
		where = append(where, "f.price <= "+q.most(s))
	}
	if len(q.heirs) > 0 {
		where = append(where, "f.capability_id <> ALL ("+s.bind(q.heirs)+")")
	}
	if q.Class != "" {
		where = append(where, "f.class = "+s.bind(q.Class))
	}
	if match != "" {
		where = append(where, "f.words @@ "+s.bind(match)+"::text::tsquery")
	}
	return strings.Join(where, " AND ")
}

// read sorts a pool of findable's rows, and returns the best.
func (q *search) read(ctx context.Context, s *statement, pool string, limit int) ([]Ranked, error) {
	price, relevance := q.price(s), q.terms.relevance(s)
	rank := "f.rank"
	if q.Network != "" {
		rank = "find_rank(f.delivery_lower, " + price + ")"
	}
	sql := `
		SELECT f.capability_id, f.delivery_lower::float8, trim_scale(` + price + `)::text AS price_usd, ` + relevance + ` AS relevance,
		       CASE WHEN f.shelf < 2 THEN -` + rank + ` END::float8 AS deliveries_per_dollar
		FROM ` + pool + ` f
		ORDER BY f.shelf, ` + rank + `, CASE WHEN f.shelf = 2 THEN ` + relevance + ` END DESC, f.capability_id LIMIT ` + s.bind(limit)
	return postgres.All[Ranked](ctx, q.db, sql, s.args...)
}
