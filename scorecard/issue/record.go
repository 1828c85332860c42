package issue

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/scorecard/internal/advice"
	"github.com/teppi/teppi/scoring"
)

// record is what one capability's cards are made from.
type record struct {
	capability catalog.Capability
	asOf       time.Time
	// fresh are the entries that are being published now.
	fresh []freshEntry
	// entries are those of every tier that count at asOf, in scoring order.
	entries []advice.Entry
	last    []lastCard
}

type freshEntry struct {
	Hash  string
	Tier  scoring.Tier
	At    time.Time
	Cites []string
}

// lastCard is a tier's newest card or withdrawal.
type lastCard struct {
	Tier scoring.Tier
	Hash string
	AsOf time.Time
	// Figures and ReviewAt are nil after a withdrawal.
	Figures  *scoring.Figures
	ReviewAt *time.Time
}

func readRecord(ctx context.Context, tx pgx.Tx, id string, now time.Time) (r *record, err error) {
	r = &record{asOf: now.Truncate(time.Second)}
	if r.capability, err = catalog.Get(ctx, tx, id); err != nil {
		return nil, err
	}
	if r.fresh, err = postgres.All[freshEntry](ctx, tx, `
		WITH taken AS (DELETE FROM unpublished WHERE hash IN (SELECT hash FROM publishable WHERE capability_id = $1) RETURNING hash, cites)
		SELECT hash, tier, at, cites FROM taken JOIN entries USING (hash) ORDER BY at, id`, id); err != nil {
		return nil, err
	}
	if r.last, err = postgres.All[lastCard](ctx, tx, `
		SELECT t.tier, c.hash, c.as_of, s.figures, s.review_at FROM unnest(enum_range(NULL::tier)) t (tier)
		JOIN LATERAL (SELECT hash, as_of FROM cards WHERE capability_id = $1 AND tier = t.tier ORDER BY sequence DESC LIMIT 1) c ON true
		LEFT JOIN standings s ON s.capability_id = $1 AND s.tier = t.tier`, id); err != nil {
		return nil, err
	}
	// Another process's clock may be ahead of this one's.
	for _, e := range r.fresh {
		r.asOf = later(r.asOf, e.At)
	}
	for _, c := range r.last {
		r.asOf = later(r.asOf, c.AsOf)
	}
	r.entries, err = postgres.All[advice.Entry](ctx, tx, `
		SELECT hash, tier, id, at, contributor, correctness::float8, honesty::float8, schema_conformance::float8, liveness::float8,
		       price_stability::float8, latency_ms, delivered, settlement_tx IS NOT NULL
		FROM counted WHERE capability_id = $1 AND at > $2 AND at <= $3 ORDER BY at, id COLLATE "C"`, id, r.asOf.Add(-scoring.Span), r.asOf)
	return r, err
}

func (r *record) lastIn(tier scoring.Tier) lastCard {
	if i := slices.IndexFunc(r.last, func(c lastCard) bool { return c.Tier == tier }); i >= 0 {
		return r.last[i]
	}
	return lastCard{}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
