package standings

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

// Probe sums up a published probe result.
type Probe struct {
	Hash                                       string
	At                                         time.Time
	Delivered                                  *bool
	Charged, Unseen                            bool
	Honesty, SchemaConformance, PriceStability *float64
	// Corrected means that a correction has set it aside, and Answered that it has a counter-probe.
	Corrected, Answered bool
	Trigger             judge.Trigger
}

// probeColumns are those of a Probe, from published e.
const probeColumns = `
	e.hash, e.at, e.delivered, e.settlement_tx IS NOT NULL AS charged, e.unseen, e.trigger,
	e.honesty::float8, e.schema_conformance::float8, e.price_stability::float8,
	NOT EXISTS (SELECT FROM counted c WHERE c.hash = e.hash) AS corrected,
	EXISTS (SELECT FROM counter_probes p WHERE p.answers = e.hash) AS answered`

// ProbePlace is where a page of probes ended. The zero value is before the first page.
type ProbePlace struct {
	At   *time.Time
	Hash string
}

// Probes lists an endpoint's probe results for one kind of evidence, the newest first.
func Probes(ctx context.Context, db postgres.Querier, id string, tier scoring.Tier, before ProbePlace, limit int) ([]Probe, error) {
	return postgres.All[Probe](ctx, db, `
		SELECT `+probeColumns+` FROM published e
		WHERE capability_id = $1 AND tier = $2 AND at <= coalesce($3::timestamptz, 'infinity') AND ($3 IS NULL OR (at, hash) < ($3, $4))
		ORDER BY at DESC, hash DESC LIMIT $5`, id, tier, before.At, before.Hash, limit)
}

// ProbeDetail is a probe result and where it lies among the others.
type ProbeDetail struct {
	Probe
	CapabilityID string
	Tier         scoring.Tier
	// These are the hashes of its neighbours and of its correction. Each may be empty.
	Earlier, Later, Correction string
	WhyCorrected               string
}

// GetProbe returns the published probe result with this hash, or ErrNotFound.
func GetProbe(ctx context.Context, db postgres.Querier, hash string) (ProbeDetail, error) {
	const neighbour = `SELECT n.hash FROM published n WHERE n.capability_id = e.capability_id AND n.tier = e.tier AND `
	return postgres.One[ProbeDetail](ctx, db, `
		SELECT `+probeColumns+`, e.capability_id, e.tier, coalesce(s.hash, '') AS correction, coalesce(s.reason, '') AS why_corrected,
			coalesce((`+neighbour+`n.at <= e.at AND (n.at, n.hash) < (e.at, e.hash) ORDER BY n.at DESC, n.hash DESC LIMIT 1), '') AS earlier,
			coalesce((`+neighbour+`n.at >= e.at AND (n.at, n.hash) > (e.at, e.hash) ORDER BY n.at, n.hash LIMIT 1), '') AS later
		FROM published e LEFT JOIN set_aside s ON s.entry = e.hash WHERE e.hash = $1`, hash)
}

// TierOfLastFailure is that of an endpoint's last failed paid call, and is empty if none failed.
func TierOfLastFailure(ctx context.Context, db postgres.Querier, id string) (scoring.Tier, error) {
	return postgres.Value[scoring.Tier](ctx, db, `
		SELECT coalesce((SELECT tier::text FROM counted WHERE capability_id = $1 AND NOT delivered ORDER BY at DESC LIMIT 1), '')`, id)
}

// Refund is money that a payee sent back.
type Refund struct {
	Transaction string
	LogIndex    uint64
	Amount      money.Amount
}

// Refunds lists those of one probe, in the chain's order.
func Refunds(ctx context.Context, db postgres.Querier, probeID string) ([]Refund, error) {
	return postgres.All[Refund](ctx, db, `
		SELECT transaction, log_index, amount FROM refunds WHERE probe_id = $1 ORDER BY block_number, log_index`, probeID)
}

// PaidProbe is a paid probe result in the public log.
type PaidProbe struct {
	Position                 int64
	Hash, CapabilityID, Tier string
	At                       time.Time
	Corrected                bool
	Trigger                  judge.Trigger
}

// PaidProbes lists them for all sellers, in the log's order from a position. With asOf, it
// leaves out the probes and the corrections that came later.
func PaidProbes(ctx context.Context, db postgres.Querier, from int64, asOf *time.Time, limit int) ([]PaidProbe, error) {
	return postgres.All[PaidProbe](ctx, db, `
		SELECT l.position, l.hash, l.capability_id, l.tier, l.at, l.trigger,
		       EXISTS (SELECT FROM set_aside c WHERE c.entry = l.hash AND (c.at > $2) IS NOT TRUE) AS corrected
		FROM log_stretches s, LATERAL (
			SELECT position, hash, e.capability_id, e.tier, e.at, e.trigger
			FROM log, LATERAL (SELECT at, capability_id, tier, trigger FROM published WHERE hash = log.hash OFFSET 0) e
			WHERE position >= greatest(s.start, $1) AND position < s.stop AND kind IN ('entry', 'extra_entry')
			  AND log.tier <> 'LIVENESS_VERIFIED' AND (e.at > $2) IS NOT TRUE
			ORDER BY position LIMIT $3) l
		WHERE s.stop > $1 AND (s.earliest > $2) IS NOT TRUE
		ORDER BY s.stop, l.position LIMIT $3`, from, asOf, limit)
}

const (
	// fewestFailures keeps one bad hour from listing a payee.
	fewestFailures = 3
	// mostEvidence may be no more than the table payee_records keeps.
	mostEvidence = 10
)

// FailingPayee is an address whose settled calls mostly failed.
type FailingPayee struct {
	Address string
	// Why holds "kept", "wrong" or both. Evidence has the hashes of the newest failures.
	Why, Evidence []string
}

// FailingPayees clears a payee if any one endpoint delivers half of its last 30 calls,
// however long ago those were: a thief can name an honest seller's address, but
// can't undo that seller's deliveries. A failure that was refunded is left out.
func FailingPayees(ctx context.Context, db postgres.Querier, now time.Time) ([]FailingPayee, error) {
	return postgres.All[FailingPayee](ctx, db, `
		SELECT pay_to AS address, array_agg(DISTINCT f.why) AS why, (array_agg(f.hash ORDER BY f.at DESC, f.hash))[:$3] AS evidence
		FROM payee_records r, unnest(failures) f
		WHERE NOT delivers AND f.at > $1 AND NOT EXISTS (SELECT FROM payee_records WHERE pay_to = r.pay_to AND delivers)
		GROUP BY pay_to HAVING count(*) >= $2 ORDER BY pay_to`, now.Add(-scoring.Span), fewestFailures, mostEvidence)
}
