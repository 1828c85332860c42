// Package record appends entries.
package record

import (
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Queue adds an entry to a batch. It is not public until a jobs.Issue has put it in the log.
//
// If its probe was paid by a wallet that is to retire, it is held until then. So
// is that probe's free entry, whose time would point at the payer on the chain.
func Queue(batch *pgx.Batch, e judge.Entry) error {
	document, err := digest.Canonical(e)
	if err != nil {
		return err
	}
	hash := evidence.QueueResident(batch, document)
	var transaction, payTo *string
	if e.Settlement != nil {
		transaction, payTo = &e.Settlement.Transaction, new(strings.ToLower(e.Settlement.PayTo))
	}
	batch.Queue(`
		WITH entry AS (
			INSERT INTO entries (hash, id, probe_id, capability_id, tier, at, contributor, correctness, honesty,
			                     schema_conformance, liveness, price_stability, latency_ms, delivered, settlement_tx, verifier_version, pay_to, unseen)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8::float8, $9::float8, $10::float8, $11::float8, $12::float8, $13, $14, $15, $17, $18, $19))
		INSERT INTO unpublished (hash, capability_id, cites, held_by) VALUES ($1, $4, $16, (
			SELECT w.address FROM receipts r JOIN wallets w ON w.address = r.wallet WHERE r.probe_id = $3 AND w.serves_until IS NOT NULL))`,
		hash, e.ID, e.Observed.ProbeID, e.CapabilityID, e.Tier, e.At, e.Contributor, e.Correctness, e.Honesty,
		e.SchemaConformance, e.Liveness, e.PriceStability, e.LatencyMS, e.Delivered, transaction, e.Observed.Evidence(),
		e.VerifierVersion, payTo, e.Unseen)
	return nil
}
