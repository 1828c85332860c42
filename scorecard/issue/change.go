package issue

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// standings are the figures of one capability's current cards.
type standings map[scoring.Tier]scoring.Figures

// change is a card or a withdrawal that is to be published.
type change interface {
	// draft does what can be done before the log is locked.
	draft(signing.Key) (draft, error)
	publish(log *ledger.Writer, data []byte, current standings)
}

type grade struct {
	card     scorecard.Card
	revision evidence.Revision
	reviewAt time.Time
	// follows is the sequence number of the row of card.Previous.
	follows *int64
}

func (g *grade) draft(key signing.Key) (draft, error) {
	g.card.SigningKeyID = key.ID
	return digest.Canonical(g.card)
}

func (g *grade) publish(log *ledger.Writer, data []byte, current standings) {
	c := &g.card
	hash := g.revision.Queue(&log.Batch, data)
	log.Append(logdoc.Leaf{Kind: logdoc.KindCard, CapabilityID: c.CapabilityID, Tier: c.Tier, Hash: hash})
	log.Batch.Queue(`
		WITH card AS (
			INSERT INTO cards (hash, capability_id, tier, as_of, band, composite, sample_count, settlement_tx, follows)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))
		INSERT INTO standings (capability_id, tier, card_hash, leads, band, composite, p95_ms, figures, review_at, card_class)
		VALUES ($2, $3, $1, false, $5, $6, $10, $11, $12, $13)
		ON CONFLICT (capability_id, tier) DO UPDATE
		SET card_hash = $1, band = $5, composite = $6, p95_ms = $10, figures = $11, review_at = $12, card_class = $13`,
		hash, c.CapabilityID, c.Tier, c.AsOf, c.Band, c.Composite, c.SampleCount, c.SettlementTx, g.follows,
		c.P95MS, c.Figures, g.reviewAt, c.Class)
	current[c.Tier] = c.Figures
}

type withdrawal struct {
	scorecard.Withdrawal
	follows *int64
}

func (w withdrawal) draft(key signing.Key) (draft, error) {
	w.SigningKeyID = key.ID
	return digest.Canonical(w.Withdrawal)
}

func (w withdrawal) publish(log *ledger.Writer, data []byte, current standings) {
	hash := evidence.Revision{}.Queue(&log.Batch, data)
	log.Append(logdoc.Leaf{Kind: logdoc.KindWithdrawal, CapabilityID: w.CapabilityID, Tier: w.Tier, Hash: hash})
	log.Batch.Queue(`
		WITH card AS (INSERT INTO cards (hash, capability_id, tier, as_of, sample_count, follows) VALUES ($1, $2, $3, $4, 0, $5))
		DELETE FROM standings WHERE capability_id = $2 AND tier = $3`, hash, w.CapabilityID, w.Tier, w.AsOf, w.follows)
	delete(current, w.Tier)
}

// draft is a document in RFC 8785 form, with a log_size of 0 and no signature.
type draft []byte

// sign returns the bytes to publish. It writes the last two fields into the text, where signing.Sign would encode
// the document twice under the log's lock. In `bench --quick cards`, that saves the worker 15% to 18% of its
// processor time. Neither name can be found inside a string, where quotes are escaped.
func (d draft) sign(key signing.Key, logSize int64) []byte {
	const keyField = `,"signing_key_id":`
	message := bytes.Replace(d, []byte(`,"log_size":0,`), fmt.Appendf(nil, `,"log_size":%d,`, logSize), 1)
	signature := signing.Prefix + base64.StdEncoding.EncodeToString(ed25519.Sign(key.Private, message))
	return bytes.Replace(message, []byte(keyField), []byte(`,"signature":"`+signature+`"`+keyField), 1)
}
