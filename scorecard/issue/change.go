package issue

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/evidence"
	"github.com/teppi/teppi/internal/ledger"
	"github.com/teppi/teppi/internal/signing"
	"github.com/teppi/teppi/scorecard"
)

// change is a document that lacks only its place in the log and its signature.
type change interface {
	publish(ctx context.Context, tx pgx.Tx, log *ledger.Writer, key signing.Key) error
}

type grade struct {
	card     scorecard.Card
	p95      *float64
	reviewAt time.Time
}

func (g *grade) publish(ctx context.Context, tx pgx.Tx, log *ledger.Writer, key signing.Key) error {
	c := &g.card
	c.LogSize = log.Size
	hash, err := signAndLog(ctx, tx, log, key, c, &c.Signed, c.ClassHash)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH card AS (
			INSERT INTO cards (hash, capability_id, tier, as_of, band, composite, sample_count, settlement_tx, previous)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))
		INSERT INTO standings (capability_id, tier, card_hash, leads, band, composite, p95_ms, figures, review_at)
		VALUES ($2, $3, $1, false, $5, $6, $10, $11, $12)
		ON CONFLICT (capability_id, tier) DO UPDATE SET card_hash = $1, band = $5, composite = $6, p95_ms = $10, figures = $11, review_at = $12`,
		hash, c.CapabilityID, c.Tier, c.AsOf, c.Band, c.Composite, c.SampleCount, c.SettlementTx, c.Previous, g.p95, c.Figures, g.reviewAt)
	return err
}

type withdrawal scorecard.Withdrawal

func (w withdrawal) publish(ctx context.Context, tx pgx.Tx, log *ledger.Writer, key signing.Key) error {
	w.LogSize = log.Size
	hash, err := signAndLog(ctx, tx, log, key, &w, &w.Signed)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH card AS (INSERT INTO cards (hash, capability_id, tier, as_of, sample_count, previous) VALUES ($1, $2, $3, $4, 0, $5))
		DELETE FROM standings WHERE capability_id = $2 AND tier = $3`, hash, w.CapabilityID, w.Tier, w.AsOf, w.Previous)
	return err
}

// signAndLog fills in signed, which is part of the document, and publishes it.
func signAndLog[T any](ctx context.Context, tx pgx.Tx, log *ledger.Writer, key signing.Key, document *T, signed *scorecard.Signed, cites ...string) (hash string, err error) {
	signed.SigningKeyID = key.ID
	if signed.Signature, err = signing.Sign(key, document); err != nil {
		return "", err
	}
	data, err := digest.Canonical(document)
	if err != nil {
		return "", err
	}
	if hash, err = evidence.Put(ctx, tx, data); err != nil {
		return "", err
	}
	return hash, log.Append(ctx, ledger.Card, hash, cites...)
}
