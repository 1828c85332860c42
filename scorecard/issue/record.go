package issue

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/scorecard/internal/advice"
	"github.com/teppi/teppi/scoring"
)

// record is what one capability's cards are made from.
type record struct {
	capability catalog.Capability
	asOf       time.Time
	// fresh are the entries, then the corrections, that are being published now.
	fresh []fresh
	// entries are those of every tier that count at asOf, in scoring order.
	entries []advice.Entry
	last    []lastCard
	medians []median
	read    bool
}

type fresh struct {
	Kind  logdoc.Kind
	Hash  string
	Tier  scoring.Tier
	Cites []string
}

func (f fresh) leaf(capabilityID string) logdoc.Leaf {
	return logdoc.Leaf{Kind: f.Kind, CapabilityID: capabilityID, Tier: f.Tier, Hash: f.Hash}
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

// readRecords locks the capabilities' cards, in one order, and takes what waits to
// be published.
func readRecords(ctx context.Context, tx pgx.Tx, ids []string, clk clock.Clock) (records []*record, err error) {
	var batch pgx.Batch
	for _, id := range slices.Sorted(slices.Values(ids)) {
		r := &record{asOf: clk.Now().Truncate(time.Second)}
		r.queueRead(&batch, id)
		records = append(records, r)
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("read the record of %s: %w", strings.Join(ids, ", "), err)
	}
	var withNews []*record
	for _, r := range records {
		if r.catchUp(); len(r.fresh) > 0 {
			withNews = append(withNews, r)
		}
	}
	return records, readWhole(ctx, tx, withNews...)
}

func (r *record) queueRead(batch *pgx.Batch, id string) {
	c := &r.capability
	batch.Queue(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, "cards of "+id)
	batch.Queue(`SELECT id, method, url, name, class, price, draws_per_day, added_at FROM capabilities WHERE id = $1`, id).QueryRow(func(row pgx.Row) error {
		return row.Scan(&c.ID, &c.Method, &c.URL, &c.Name, &c.Class, &c.Price, &c.DrawsPerDay, &c.AddedAt)
	})
	batch.Queue(`
		WITH taken AS (DELETE FROM unpublished WHERE hash = ANY (ARRAY(SELECT hash FROM publishable WHERE capability_id = $1)) RETURNING hash, cites)
		SELECT $2::text, hash, tier, cites FROM taken JOIN entries USING (hash) ORDER BY at, id`, id, logdoc.KindEntry).Query(into(&r.fresh))
	batch.Queue(`
		WITH taken AS (
			DELETE FROM unpublished_corrections WHERE hash = ANY (ARRAY(SELECT hash FROM publishable_corrections WHERE capability_id = $1)) RETURNING hash)
		SELECT $2::text, c.hash, e.tier, NULL::text[] FROM taken JOIN corrections c USING (hash) JOIN entries e ON e.hash = c.entry ORDER BY e.at, e.id`,
		id, logdoc.KindCorrection).Query(into(&r.fresh))
	batch.Queue(`
		SELECT t.tier, c.hash, c.as_of, s.figures, s.review_at FROM unnest(enum_range(NULL::tier)) t (tier)
		JOIN LATERAL (SELECT hash, as_of FROM cards WHERE capability_id = $1 AND tier = t.tier ORDER BY sequence DESC LIMIT 1) c ON true
		LEFT JOIN standings s ON s.capability_id = $1 AND s.tier = t.tier`, id).Query(into(&r.last))
	batch.Queue(`
		SELECT hash, tier, id, at, contributor, correctness::float8, honesty::float8, schema_conformance::float8, liveness::float8,
		       price_stability::float8, latency_ms, delivered, settlement_tx, unseen
		FROM counted WHERE capability_id = $1 AND at > $2 ORDER BY at, id COLLATE "C"`, id, r.asOf.Add(-scoring.Span)).Query(r.scanEntries)
	batch.Queue(selectMedians, dayOf(r.asOf), id).Query(into(&r.medians))
}

// catchUp moves asOf past all that is on record, since another process's clock may
// be ahead of this one's.
func (r *record) catchUp() {
	if n := len(r.entries); n > 0 {
		r.asOf = later(r.asOf, r.entries[n-1].At)
	}
	for _, c := range r.last {
		r.asOf = later(r.asOf, c.AsOf)
	}
	r.entries = slices.DeleteFunc(r.entries, func(e advice.Entry) bool { return !e.At.After(r.asOf.Add(-scoring.Span)) })
}

func into[T any](all *[]T) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*all, err = pgx.AppendRows(*all, rows, pgx.RowToStructByPos[T])
		return err
	}
}

func (r *record) scanEntries(rows pgx.Rows) (err error) {
	r.entries, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (e advice.Entry, err error) {
		err = row.Scan(&e.Hash, (*string)(&e.Tier), &e.ID, &e.At, &e.Contributor, &e.Correctness, &e.Honesty, &e.SchemaConformance,
			&e.Liveness, &e.PriceStability, &e.LatencyMS, &e.Delivered, &e.SettlementTx, &e.Unseen)
		return e, err
	})
	return err
}

// readWhole reads, once, the entries that cards cite and advice looks into.
func readWhole(ctx context.Context, tx pgx.Tx, records ...*record) error {
	var wanted []*advice.Entry
	for _, r := range records {
		if r.read {
			continue
		}
		r.read, wanted = true, append(wanted, advice.Wanted(r.entries)...)
		for _, tier := range []scoring.Tier{scoring.Delivery, scoring.Outcome} {
			if e := r.cited(tier); e != nil {
				wanted = append(wanted, e)
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	hashes := make([]string, len(wanted))
	for n, e := range wanted {
		hashes[n] = e.Hash
	}
	documents, err := evidence.GetAll(ctx, tx, hashes)
	for _, e := range wanted {
		if document := documents[e.Hash]; err == nil && document != nil && e.Whole == nil {
			err = json.Unmarshal(document, &e.Whole)
		}
	}
	return err
}

// cited returns a tier's newest settled entry or, on the free tier, its newest.
// Without one, the tier can have no card.
func (r *record) cited(tier scoring.Tier) *advice.Entry {
	for n, e := range slices.Backward(r.entries) {
		if e.Tier == tier && (e.SettlementTx != nil || tier == scoring.Liveness) {
			return &r.entries[n]
		}
	}
	return nil
}

// current returns the figures of the cards that are in force.
func (r *record) current() standings {
	cards := standings{}
	for _, c := range r.last {
		if c.Figures != nil {
			cards[c.Tier] = *c.Figures
		}
	}
	return cards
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
