package issue

import (
	"time"

	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/evidence"
	"github.com/teppi/teppi/internal/ledger"
	"github.com/teppi/teppi/internal/ledger/logdoc"
	"github.com/teppi/teppi/internal/signing"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// standings are the figures of one capability's current cards.
type standings map[scoring.Tier]scoring.Figures

// change is a document that lacks only its place in the log and its signature.
type change interface {
	publish(log *ledger.Writer, key signing.Key, current standings) error
}

type grade struct {
	card     scorecard.Card
	revision evidence.Revision
	reviewAt time.Time
}

func (g *grade) publish(log *ledger.Writer, key signing.Key, current standings) error {
	c := &g.card
	c.LogSize = log.Size()
	data, err := sign(key, c, &c.Signed)
	if err != nil {
		return err
	}
	hash := g.revision.Queue(&log.Batch, data)
	log.Append(logdoc.Leaf{Kind: logdoc.KindCard, CapabilityID: c.CapabilityID, Tier: c.Tier, Hash: hash})
	log.Batch.Queue(`
		WITH card AS (
			INSERT INTO cards (hash, capability_id, tier, as_of, band, composite, sample_count, settlement_tx, previous)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))
		INSERT INTO standings (capability_id, tier, card_hash, leads, band, composite, p95_ms, figures, review_at, card_class)
		VALUES ($2, $3, $1, false, $5, $6, $10, $11, $12, $13)
		ON CONFLICT (capability_id, tier) DO UPDATE
		SET card_hash = $1, band = $5, composite = $6, p95_ms = $10, figures = $11, review_at = $12, card_class = $13`,
		hash, c.CapabilityID, c.Tier, c.AsOf, c.Band, c.Composite, c.SampleCount, c.SettlementTx, c.Previous, c.P95MS, c.Figures, g.reviewAt, c.Class)
	current[c.Tier] = c.Figures
	return nil
}

type withdrawal scorecard.Withdrawal

func (w withdrawal) publish(log *ledger.Writer, key signing.Key, current standings) error {
	w.LogSize = log.Size()
	data, err := sign(key, &w, &w.Signed)
	if err != nil {
		return err
	}
	hash := evidence.Revision{}.Queue(&log.Batch, data)
	log.Append(logdoc.Leaf{Kind: logdoc.KindWithdrawal, CapabilityID: w.CapabilityID, Tier: w.Tier, Hash: hash})
	log.Batch.Queue(`
		WITH card AS (INSERT INTO cards (hash, capability_id, tier, as_of, sample_count, previous) VALUES ($1, $2, $3, $4, 0, $5))
		DELETE FROM standings WHERE capability_id = $2 AND tier = $3`, hash, w.CapabilityID, w.Tier, w.AsOf, w.Previous)
	delete(current, w.Tier)
	return nil
}

// sign fills in signed, which is part of the document, and returns the bytes to publish.
func sign[T any](key signing.Key, document *T, signed *scorecard.Signed) (data []byte, err error) {
	signed.SigningKeyID = key.ID
	if signed.Signature, err = signing.Sign(key, document); err != nil {
		return nil, err
	}
	return digest.Canonical(document)
}
