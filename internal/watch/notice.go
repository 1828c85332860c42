package watch

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Snapshot is how an endpoint stood before a change, and who is watching it.
type Snapshot struct {
	capabilityID string
	// rows is empty if nobody watches, and otherwise holds one.
	rows []watched
}

type watched struct {
	Watchers []string
	state
}

type state struct {
	Cards   []card
	Defects []scorecard.Finding
	PayTo   *string
}

type card struct {
	Tier  scoring.Tier `json:"tier"`
	Band  scoring.Band `json:"band"`
	Hash  string       `json:"card_hash"`
	Leads bool         `json:"leads"`
}

const stateColumns = `
	(SELECT json_agg(s ORDER BY tier) FROM (SELECT tier, band, card_hash, leads FROM standings WHERE capability_id = $1) s) AS cards,
	(SELECT defects FROM advice WHERE capability_id = $1) AS defects, (SELECT pay_to FROM advice WHERE capability_id = $1) AS pay_to`

// Before goes into the batch before anything that changes the capability's advice
// or standings. If nobody watches, that is all the cost.
func Before(batch *pgx.Batch, capabilityID string) *Snapshot {
	w := &Snapshot{capabilityID: capabilityID}
	postgres.QueueAll(batch, &w.rows, `
		SELECT array_agg(id) AS watchers, `+stateColumns+`
		FROM (SELECT watcher_id AS id FROM watches WHERE capability_id = $1 UNION ALL SELECT id FROM watchers WHERE everything) w
		HAVING count(*) > 0`, capabilityID)
	return w
}

// Notify queues a notice to each watcher of each change since Before. It must be
// called from a River worker.
func (w *Snapshot) Notify(ctx context.Context, tx pgx.Tx, key signing.Key, at time.Time) error {
	if len(w.rows) == 0 {
		return nil
	}
	after, err := postgres.One[state](ctx, tx, `SELECT `+stateColumns, w.capabilityID)
	if err != nil {
		return err
	}
	var deliveries []river.JobArgs
	for _, change := range changes(w.rows[0].state, after) {
		change.Schema = scorecard.NoticeSchema
		change.CapabilityID = w.capabilityID
		change.ObservedAt = at
		change.SigningKeyID = key.ID
		for _, watcher := range w.rows[0].Watchers {
			n := change
			n.NoticeID, n.WatcherID = "ntc_"+strings.ToLower(rand.Text()), watcher
			if n.Signature, err = signing.Sign(key, n); err != nil {
				return err
			}
			document, err := digest.Canonical(n)
			if err != nil {
				return err
			}
			deliveries = append(deliveries, jobs.Notify{WatcherID: watcher, Notice: document})
		}
	}
	return jobs.Enqueue(ctx, tx, deliveries...)
}

func changes(before, after state) (all []scorecard.Notice) {
	var leading scorecard.Notice
	for _, c := range after.Cards {
		n := scorecard.Notice{Tier: &c.Tier, Scorecard: &c.Hash}
		if c.Leads {
			leading = n
		}
		if was := before.band(c.Tier); fell(was, c.Band) {
			n.Change = scorecard.BandFell
			n.From = new(string(was))
			n.To = string(c.Band)
			all = append(all, n)
		}
	}
	for _, d := range after.Defects {
		if !slices.ContainsFunc(before.Defects, func(old scorecard.Finding) bool { return old.Defect == d.Defect }) {
			n := leading
			n.Change, n.To = scorecard.DefectAppeared, d.Defect
			all = append(all, n)
		}
	}
	if before.PayTo != nil && after.PayTo != nil && *before.PayTo != *after.PayTo {
		n := leading
		n.Change, n.From, n.To = scorecard.PayeeChanged, before.PayTo, *after.PayTo
		all = append(all, n)
	}
	return all
}

func (s state) band(tier scoring.Tier) scoring.Band {
	if i := slices.IndexFunc(s.Cards, func(c card) bool { return c.Tier == tier }); i >= 0 {
		return s.Cards[i].Band
	}
	return scoring.Unrated
}

// fell counts a first grade of D or F, since buyers who paid while it was
// unrated will now refuse. Losing a grade for lack of evidence is no fall.
func fell(from, to scoring.Band) bool {
	if from == scoring.Unrated {
		from = scoring.C
	}
	// The letters sort from best to worst.
	return to != scoring.Unrated && to > from
}
