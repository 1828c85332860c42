package standings

import (
	"context"
	"slices"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scoring"
)

// Found is an endpoint that a search has found, with what a buyer needs to call it.
type Found struct {
	Rank Ranked `db:"-"`
	Endpoint
	Tags []string
	// These are from its main scorecard, and are nil if it has none.
	CardHash *string
	Tier     *scoring.Tier
	Figures  *scoring.Figures
	P95MS    *float64
	// PaidCalls is read only while it has no grade.
	PaidCalls

	// Listed is what its listings declare, and Learned what its last 402 did.
	Listed  capability.Declared
	Learned struct {
		Declared   capability.Declared `json:"declared"`
		SchemaHash string              `json:"schema_hash"`
	}
}

// describe keeps the order of its argument.
func describe(ctx context.Context, db postgres.Querier, ranked []Ranked) ([]Found, error) {
	ids := make([]string, len(ranked))
	for i, r := range ranked {
		ids[i] = r.CapabilityID
	}
	found, err := postgres.All[Found](ctx, db, `
		SELECT `+endpointColumns+`, c.tags, s.card_hash, s.tier::text, s.figures, s.p95_ms, paid.calls, paid.passed, paid.last_call,
		       c.declared AS listed, coalesce(c.learned, '{}') AS learned
		FROM unnest((SELECT $1::text[])) WITH ORDINALITY q (id, position) JOIN capabilities c USING (id)
		LEFT JOIN standings s ON s.capability_id = c.id AND s.leads LEFT JOIN advice a ON a.capability_id = c.id
		CROSS JOIN LATERAL (`+selectPaidCalls+`c.id AND s.band = 'UNRATED') paid
		ORDER BY q.position`, ids)
	for i := range found {
		found[i].Rank = ranked[slices.Index(ids, found[i].ID)]
	}
	return found, err
}

// Example is a whole request that its 402 or a listing has published, or nil. It is never the operator's, which may hold a secret.
func (f Found) Example() *capability.Input {
	for _, d := range []capability.Declared{inputs.Stored(f.Learned.Declared), inputs.Stored(f.Listed)} {
		if d.Input != nil && len(d.Missing) == 0 && (d.Input.HasFields() || len(d.Input.Path) > 0) {
			return d.Input
		}
	}
	return nil
}

// SchemaHash names the output schema in its 402 or, failing that, in its listing. It is nil if neither has one.
func (f Found) SchemaHash() *string {
	switch {
	case f.Learned.SchemaHash != "":
		return &f.Learned.SchemaHash
	case len(f.Listed.OutputSchema) > 0:
		return new(digest.Of(f.Listed.OutputSchema))
	}
	return nil
}
