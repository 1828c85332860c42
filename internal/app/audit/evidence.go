package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

const page = 1000

func damaged(err error) bool { return errors.Is(err, evidence.ErrDamaged) }

// withheld bytes are absent for a reason that is on record.
func withheld(err error) bool {
	_, gone := errors.AsType[*evidence.GoneError](err)
	return gone
}

func (a *audit) evidence(ctx context.Context) error {
	a.Progress("reading the evidence")
	for after := ""; ; {
		hashes, err := postgres.Column[string](ctx, a.DB, `
			SELECT hash FROM evidence WHERE hash > $1 AND (gone IS NULL OR needed_at IS NOT NULL) ORDER BY hash LIMIT $2`, after, page)
		if err != nil || len(hashes) == 0 {
			return err
		}
		for _, after = range hashes {
			if _, err := evidence.Get(ctx, a.DB, after); damaged(err) {
				a.differs(EvidenceDamaged, after, "the stored bytes are lost, or do not match their hash")
			} else if err != nil && !withheld(err) {
				return err
			}
			a.Evidence++
		}
	}
}

// row is a probe result as the tables have it, which is what scorecards are made from.
type row struct {
	Hash, ProbeID, CapabilityID string
	Tier                        scoring.Tier
	scoring.Sample
	Transaction, Amount string
}

// entries compares each probe result's row, and the settlement behind it, with its stored bytes.
func (a *audit) entries(ctx context.Context) error {
	for after := ""; ; {
		rows, err := postgres.All[row](ctx, a.DB, `
			SELECT hash, e.probe_id, capability_id, tier::text, id, at, contributor, correctness::float8, honesty::float8,
			       schema_conformance::float8, liveness::float8, price_stability::float8, latency_ms, unseen,
			       coalesce(s.transaction, '') AS transaction, coalesce(trim_scale(s.amount)::text, '') AS amount
			FROM entries e LEFT JOIN settlements s ON s.probe_id = e.probe_id AND settlement_tx IS NOT NULL
			WHERE hash > $1 ORDER BY hash LIMIT $2`, after, page)
		if err != nil || len(rows) == 0 {
			return err
		}
		var cited, citing []string
		for _, r := range rows {
			hashes, err := a.entry(ctx, r)
			if err != nil {
				return err
			}
			for _, hash := range hashes {
				cited = append(cited, hash)
				citing = append(citing, r.Hash)
			}
			after = r.Hash
		}
		missing, err := postgres.All[struct{ Hash, Entry string }](ctx, a.DB, `
			SELECT hash, min(entry) AS entry FROM unnest($1::text[], $2::text[]) c (hash, entry)
			WHERE NOT EXISTS (SELECT FROM evidence e WHERE e.hash = c.hash) GROUP BY hash ORDER BY hash`, cited, citing)
		if err != nil {
			return err
		}
		for _, m := range missing {
			a.differs(EvidenceMissing, m.Hash, "probe result %s cites it, but it is not stored", m.Entry)
		}
	}
}

// entry returns the hashes that a probe result cites, its own among them.
func (a *audit) entry(ctx context.Context, r row) ([]string, error) {
	data, err := evidence.Get(ctx, a.DB, r.Hash)
	if errors.Is(err, evidence.ErrUnknown) || damaged(err) || withheld(err) {
		return []string{r.Hash}, nil
	} else if err != nil {
		return nil, err
	}
	var e judge.Entry
	err = json.Unmarshal(data, &e)
	stated := row{Hash: r.Hash, ProbeID: e.Observed.ProbeID, CapabilityID: e.CapabilityID, Tier: e.Tier, Sample: e.Sample}
	if e.Settlement != nil {
		stated.Transaction, stated.Amount = e.Settlement.Transaction, inUnits(e, e.Settlement.Amount)
	}
	stated.At = stated.At.UTC()
	r.At = r.At.UTC()
	if err != nil || !reflect.DeepEqual(stated, r) {
		a.differs(EntryDiffers, r.Hash, "the tables' values or payment for probe %s differ from its stored probe result", r.ProbeID)
	}
	return e.Observed.Evidence(), a.entryRefunds(ctx, r.Hash, e)
}

// inUnits writes an amount of a probe result's token as the tables do. It is empty if that is no amount.
func inUnits(e judge.Entry, atomic string) string {
	amount, err := money.ParseAtomic(atomic, cmp.Or(e.Offer, &judge.Offer{}).Decimals)
	if err != nil {
		return ""
	}
	return amount.String()
}
