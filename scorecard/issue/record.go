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
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/scorecard/internal/advice"
	"github.com/teppi/teppi/scoring"
)

// history is what one capability's cards are made from.
type history struct {
	capability catalog.Capability
	asOf       time.Time
	// fresh are the entries, then the corrections, that are being published now.
	fresh []record.Unpublished
	// entries are those of every tier that count at asOf, in scoring order.
	entries []advice.Entry
	last    []lastCard
	medians []median
	boosts  []draws.Boost
	quotes  advice.Quotes
	read    bool
}

// lastCard is a tier's newest card or withdrawal.
type lastCard struct {
	Tier scoring.Tier
	Hash string
	AsOf time.Time
	// Sequence is nil if the tier has had no card.
	Sequence *int64
	// Figures and ReviewAt are nil after a withdrawal.
	Figures  *scoring.Figures
	ReviewAt *time.Time
}

// readHistories locks the capabilities' cards, in one order, and takes what waits to
// be published.
func readHistories(ctx context.Context, tx pgx.Tx, ids []string, clk clock.Clock) (histories []*history, err error) {
	var batch pgx.Batch
	for _, id := range slices.Sorted(slices.Values(ids)) {
		r := &history{asOf: clk.Now().Truncate(time.Second)}
		r.queueRead(&batch, id)
		histories = append(histories, r)
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("read the probe results of %s: %w", strings.Join(ids, ", "), err)
	}
	var withNews []*history
	for _, r := range histories {
		r.catchUp()
		if len(r.fresh) > 0 {
			withNews = append(withNews, r)
		}
	}
	return histories, readWhole(ctx, tx, withNews...)
}

func (r *history) queueRead(batch *pgx.Batch, id string) {
	postgres.QueueLock(batch, postgres.LockCards.For(id))
	batch.Queue(`SELECT id, method, url, name, class, price, draws_per_day, added_at FROM capabilities WHERE id = $1`, id).
		Query(func(rows pgx.Rows) (err error) {
			r.capability, err = pgx.CollectOneRow(rows, pgx.RowToStructByNameLax[catalog.Capability])
			return err
		})
	record.QueueTake(batch, id, &r.fresh)
	postgres.QueueAll(batch, &r.last, `
		SELECT t.tier, c.hash, c.as_of, c.sequence, s.figures, s.review_at FROM unnest(enum_range(NULL::tier)) t (tier)
		JOIN LATERAL (SELECT hash, as_of, sequence FROM cards WHERE capability_id = $1 AND tier = t.tier ORDER BY sequence DESC LIMIT 1) c ON true
		LEFT JOIN standings s ON s.capability_id = $1 AND s.tier = t.tier`, id)
	postgres.QueueAll(batch, &r.entries, `
		SELECT hash, tier, id, at, contributor, correctness::float8, honesty::float8, schema_conformance::float8, liveness::float8,
		       price_stability::float8, latency_ms, delivered, settlement_tx, unseen, trigger, NULL::json AS whole,
		       coalesce(paid_on, '') AS paid_on, coalesce(paid_by, '') AS paid_by, coalesce(pay_to, '') AS pay_to,
		       coalesce(no_account, '') AS no_account, share_taken
		FROM counted WHERE capability_id = $1 AND at > $2 ORDER BY at, id COLLATE "C"`, id, r.asOf.Add(-scoring.Span))
	batch.Queue(`SELECT coalesce((SELECT quotes FROM advice WHERE capability_id = $1), '[]')`, id).
		QueryRow(func(row pgx.Row) error { return row.Scan(&r.quotes) })
	postgres.QueueAll(batch, &r.boosts, `SELECT day, per_day FROM boosts WHERE capability_id = $1 ORDER BY day`, id)
	postgres.QueueAll(batch, &r.medians, selectMedians, dayOf(r.asOf), id)
}

// catchUp moves asOf past all that is on record, since another process's clock may
// be ahead of this one's.
func (r *history) catchUp() {
	if n := len(r.entries); n > 0 {
		r.asOf = later(r.asOf, r.entries[n-1].At)
	}
	for _, c := range r.last {
		r.asOf = later(r.asOf, c.AsOf)
	}
	r.entries = slices.DeleteFunc(r.entries, func(e advice.Entry) bool { return !e.At.After(r.asOf.Add(-scoring.Span)) })
}

// readWhole reads, once, the entries that cards cite and advice looks into.
func readWhole(ctx context.Context, tx pgx.Tx, histories ...*history) error {
	var wanted, unquoted []*advice.Entry
	for _, r := range histories {
		if r.read {
			continue
		}
		r.read, wanted = true, append(wanted, advice.Wanted(r.entries)...)
		unquoted = append(unquoted, r.quotes.Recall(r.entries)...)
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
	if err != nil {
		return err
	}
	return advice.ReadOffers(ctx, tx, unquoted)
}

// cited returns a tier's newest settled entry or, on the free tier, its newest.
// Without one, the tier can have no card.
func (r *history) cited(tier scoring.Tier) *advice.Entry {
	for n, e := range slices.Backward(r.entries) {
		if e.Tier == tier && e.Trigger.Graded() && (e.SettlementTx != nil || tier == scoring.Liveness) {
			return &r.entries[n]
		}
	}
	return nil
}

// current returns the figures of the cards that are in force.
func (r *history) current() standings {
	cards := standings{}
	for _, c := range r.last {
		if c.Figures != nil {
			cards[c.Tier] = *c.Figures
		}
	}
	return cards
}

func (r *history) lastIn(tier scoring.Tier) lastCard {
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
