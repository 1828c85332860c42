package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

// row is a probe result as the tables have it, which is what scorecards are made from.
type row struct {
	Hash, ProbeID, CapabilityID string
	Tier                        scoring.Tier
	scoring.Sample
	Transaction, Amount string
}

func (a *audit) allEntries(ctx context.Context) error {
	a.Progress("comparing the probe results with the tables")
	for after, done := "", 0; ; {
		hashes, err := postgres.Column[string](ctx, a.DB, `SELECT hash FROM entries WHERE hash > $1 ORDER BY hash LIMIT $2`, after, page)
		if err != nil || len(hashes) == 0 {
			return err
		}
		if _, err := a.entries(ctx, hashes); err != nil {
			return err
		}
		after, done = hashes[len(hashes)-1], done+len(hashes)
		a.tell("compared %d probe results, %d%% of all", done, percentOf(after))
	}
}

// periodsEntries passes the hashes of the period's probe results to visit, a page at a time.
func (a *audit) periodsEntries(ctx context.Context, visit func(hashes []string) error) error {
	days, err := postgres.Column[time.Time](ctx, a.DB, `
		SELECT DISTINCT greatest(date_trunc('day', at), $1) FROM entries WHERE at >= $1 ORDER BY 1`, replanned, a.Since)
	if err != nil {
		return err
	}
	for i, day := range days {
		hashes, err := postgres.Column[string](ctx, a.DB, `
			SELECT hash FROM entries WHERE at >= $1 AND at < $2`, replanned, day, day.Truncate(oneDay).Add(oneDay))
		if err != nil {
			return err
		}
		slices.Sort(hashes)
		for some := range slices.Chunk(hashes, page) {
			a.tell("reading the probe results of day %d of %d", i+1, len(days))
			if err := visit(some); err != nil {
				return err
			}
		}
	}
	return nil
}

// entries compares each probe result's row, and the settlement behind it, with its stored bytes.
// It returns the hashes that the results cite, their own among them.
func (a *audit) entries(ctx context.Context, hashes []string) ([]string, error) {
	rows, err := postgres.All[row](ctx, a.DB, `
		SELECT hash, r.probe_id, capability_id, tier::text, id, at, contributor, correctness::float8, honesty::float8,
		       schema_conformance::float8, liveness::float8, price_stability::float8, latency_ms, unseen,
		       coalesce(s.transaction, '') AS transaction, coalesce(trim_scale(s.amount)::text, '') AS amount
		FROM entries r `+withSettlement+` AND settlement_tx IS NOT NULL WHERE hash = ANY ($1) ORDER BY hash`, hashes)
	if err != nil {
		return nil, err
	}
	documents := map[string][]byte{}
	err = evidence.Each(ctx, a.DB, hashes, func(hash string, data []byte, err error) {
		if err == nil {
			documents[hash] = data
		}
	})
	if err != nil {
		return nil, err
	}
	citedBy := map[string]string{}
	for _, r := range rows {
		cited := []string{r.Hash}
		if data, whole := documents[r.Hash]; whole {
			e := a.entry(r, data)
			if err := a.entryRefunds(ctx, r.Hash, e); err != nil {
				return nil, err
			}
			cited = append(cited, e.Observed.Evidence()...)
		}
		for _, hash := range cited {
			citedBy[hash] = cmp.Or(citedBy[hash], r.Hash)
		}
	}
	cited := slices.Sorted(maps.Keys(citedBy))
	missing, err := postgres.Column[string](ctx, a.DB, `
		SELECT hash FROM unnest($1::text[]) hash WHERE NOT EXISTS (SELECT FROM evidence WHERE key = hash_key(hash) OFFSET 0)`, cited)
	for _, hash := range missing {
		differ(&a.Differences, EvidenceMissing, hash, "probe result %s cites it, but it is not stored", citedBy[hash])
	}
	return cited, err
}

func (a *audit) entry(r row, data []byte) (e judge.Entry) {
	err := json.Unmarshal(data, &e)
	stated := row{Hash: r.Hash, ProbeID: e.Observed.ProbeID, CapabilityID: e.CapabilityID, Tier: e.Tier, Sample: e.Sample}
	if e.Settlement != nil {
		stated.Transaction, stated.Amount = e.Settlement.Transaction, inUnits(e, e.Settlement.Amount)
	}
	stated.At = stated.At.UTC()
	r.At = r.At.UTC()
	if err != nil || !reflect.DeepEqual(stated, r) {
		differ(&a.Differences, EntryDiffers, r.Hash,
			"the tables' values or payment for probe %s differ from its stored probe result", r.ProbeID)
	}
	return e
}

// inUnits writes an amount of a probe result's token as the tables do. It is empty if that is no amount.
func inUnits(e judge.Entry, atomic string) string {
	amount, err := money.ParseAtomic(atomic, cmp.Or(e.Offer, &judge.Offer{}).Decimals)
	if err != nil {
		return ""
	}
	return amount.String()
}
