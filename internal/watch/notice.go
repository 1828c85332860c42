package watch

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
)

// Snapshot is how an endpoint stood before and after a transaction's work.
type Snapshot struct {
	capabilityID string
	before       endpoint
	after        state
}

type endpoint struct {
	capability.Address
	Private bool
	state
}

const selectState = `
	SELECT (SELECT json_agg(s) FROM (SELECT tier, band, card_hash, leads FROM standings WHERE capability_id = $1) s) AS cards,
	       a.defects, a.defects_elsewhere, a.rails, a.pay_to`

const fromEndpoint = ` FROM capabilities c LEFT JOIN advice a ON a.capability_id = c.id WHERE c.id = $1`

// Before goes into the batch before anything that changes the capability's advice or standings.
func Before(batch *pgx.Batch, capabilityID string) *Snapshot {
	w := &Snapshot{capabilityID: capabilityID}
	postgres.QueueOne(batch, &w.before, selectState+`, c.method, c.url, c.private`+fromEndpoint, capabilityID)
	return w
}

// After goes into a batch after all such work. If nothing changed, these two reads are all the cost.
func (w *Snapshot) After(batch *pgx.Batch) {
	postgres.QueueOne(batch, &w.after, selectState+fromEndpoint, w.capabilityID)
}

// Notify lists each change between Before and After, and queues a notice of it to each watcher. It must be
// called from a River worker. A private endpoint's changes go only to those who watch it by its id.
func (w *Snapshot) Notify(ctx context.Context, tx pgx.Tx, key signing.Key, at time.Time) error {
	all := changes(w.before.state, w.after)
	if len(all) == 0 {
		return nil
	}
	var batch pgx.Batch
	for i := range all {
		n := &all[i]
		n.Schema = scorecard.NoticeSchema
		n.CapabilityID = w.capabilityID
		n.Method = w.before.Method
		n.URL = w.before.URL
		n.ObservedAt = at
		n.SigningKeyID = key.ID
		if !w.before.Private {
			queueChange(&batch, n, w.after.PayTo)
		}
	}
	var watchers []struct{ ID string }
	postgres.QueueAll(&batch, &watchers, `
		SELECT watcher_id AS id FROM watches WHERE capability_id = $1
		UNION SELECT watcher_id FROM watched_places WHERE place = ANY ($2) AND NOT $3
		UNION SELECT id FROM watchers WHERE everything AND NOT $3`, w.capabilityID, placesOf(w.before.Address), w.before.Private)
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	var deliveries []river.JobArgs
	for _, n := range all {
		for _, watcher := range watchers {
			delivery, err := address(n, watcher.ID, key)
			if err != nil {
				return err
			}
			deliveries = append(deliveries, delivery)
		}
	}
	return jobs.Enqueue(ctx, tx, deliveries...)
}

// address makes one watcher's signed copy of a notice.
func address(n scorecard.Notice, watcherID string, key signing.Key) (delivery jobs.Notify, err error) {
	n.NoticeID = "ntc_" + strings.ToLower(rand.Text())
	n.WatcherID = watcherID
	if n.Signature, err = signing.Sign(key, n); err != nil {
		return delivery, err
	}
	document, err := digest.Canonical(n)
	return jobs.Notify{WatcherID: watcherID, Notice: document}, err
}
