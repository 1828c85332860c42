// Package record keeps probe results, which the code calls entries, and their corrections, from the time
// that they are made until they are published. Its subfolders hold everything else that is kept for ever.
package record

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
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
		transaction, payTo = &e.Settlement.Transaction, new(rails.Fold(e.Settlement.PayTo))
	}
	var rail judge.Offer
	if e.Tier != scoring.Liveness && e.Offer != nil {
		rail = *e.Offer
	}
	batch.Queue(`
		WITH entry AS (
			INSERT INTO entries (hash, id, probe_id, capability_id, tier, at, contributor, correctness, honesty, schema_conformance,
				liveness, price_stability, latency_ms, delivered, settlement_tx, verifier_version, pay_to, unseen, trigger,
				paid_on, paid_by, no_account, share_taken)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8::float8, $9::float8, $10::float8, $11::float8, $12::float8, $13, $14, $15, $17, $18, $19, $20,
				nullif($21, ''), nullif($22, ''), nullif($23, ''), $24))
		INSERT INTO unpublished (hash, capability_id, cites, held_by) VALUES ($1, $4, $16, (
			SELECT w.address FROM receipts r JOIN wallets w ON w.address = r.wallet WHERE r.probe_id = $3 AND w.serves_until IS NOT NULL))`,
		hash, e.ID, e.Observed.ProbeID, e.CapabilityID, e.Tier, e.At, e.Contributor, e.Correctness, e.Honesty,
		e.SchemaConformance, e.Liveness, e.PriceStability, e.LatencyMS, e.Delivered, transaction, e.Observed.Evidence(),
		e.VerifierVersion, payTo, e.Unseen, cmp.Or(e.Trigger, judge.Scheduled), rail.Network, rail.Method, e.PayeeWithoutAccount(), e.ShareTaken)
	return nil
}

// AddCorrections stores the corrections with these hashes, each of which sets aside the entry at the same index.
func AddCorrections(ctx context.Context, q postgres.Querier, hashes, entries []string, reason string, at time.Time) error {
	_, err := q.Exec(ctx, `
		WITH added AS (
			INSERT INTO corrections (hash, entry, capability_id, reason, at) SELECT n.hash, e.hash, e.capability_id, $3, $4
			FROM unnest($1::text[], $2::text[]) n (hash, entry) JOIN entries e ON e.hash = n.entry RETURNING hash, capability_id)
		INSERT INTO unpublished_corrections (hash, capability_id) SELECT hash, capability_id FROM added`, hashes, entries, reason, at)
	return err
}

// Unpublished is an entry or a correction that is not in the public log yet.
type Unpublished struct {
	Kind logdoc.Kind
	Hash string
	Tier scoring.Tier
	// Cites names the evidence that becomes public with it.
	Cites []string
}

// QueueTake takes an endpoint's entries, and then its corrections, that may be published now.
// The caller must put them in the public log in the same transaction.
func QueueTake(batch *pgx.Batch, capabilityID string, into *[]Unpublished) {
	postgres.QueueAll(batch, into, `
		WITH taken AS (
			DELETE FROM unpublished WHERE hash = ANY (ARRAY(SELECT hash FROM publishable WHERE capability_id = $1)) RETURNING hash, cites)
		SELECT CASE WHEN trigger IN ($2, $3) THEN $4::text ELSE $5::text END AS kind, hash, tier, cites
		FROM taken JOIN entries USING (hash) ORDER BY at, id`,
		capabilityID, judge.Scheduled, judge.ByOperator, logdoc.KindEntry, logdoc.KindExtraEntry)
	postgres.QueueAll(batch, into, `
		WITH taken AS (
			DELETE FROM unpublished_corrections WHERE hash = ANY (ARRAY(SELECT hash FROM publishable_corrections WHERE capability_id = $1))
			RETURNING hash)
		SELECT $2::text AS kind, c.hash, e.tier, NULL::text[] AS cites
		FROM taken JOIN corrections c USING (hash) JOIN entries e ON e.hash = c.entry ORDER BY e.at, e.id`, capabilityID, logdoc.KindCorrection)
}

// Awaited lists the evidence on which the probes under way will be judged.
func Awaited(ctx context.Context, q postgres.Querier) (hashes []string, err error) {
	all, err := postgres.Column[judge.Observation](ctx, q, `SELECT observation FROM probes WHERE state <> 'done' AND observation IS NOT NULL`)
	for _, o := range all {
		hashes = append(hashes, o.Evidence()...)
	}
	return hashes, err
}
