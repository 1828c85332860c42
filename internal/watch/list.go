package watch

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Change is one item of the public list. Its fields mean what those of a scorecard.Notice do.
type Change struct {
	ID           int64            `json:"change_id"`
	CapabilityID string           `json:"capability_id"`
	Method       string           `json:"method"`
	URL          string           `json:"url"`
	Change       scorecard.Change `json:"change"`
	Code         string           `json:"code" doc:"The defect's code, or else the same as change."`
	Says         string           `json:"says"`
	Network      string           `json:"network,omitempty" doc:"Set if a check shows the change only when it names this network."`
	From         *string          `json:"from"`
	To           string           `json:"to"`
	Tier         *scoring.Tier    `json:"tier"`
	Scorecard    *string          `json:"scorecard"`
	ObservedAt   time.Time        `json:"observed_at"`
}

// queueChange adds a notice's change to the list, and gives the notice its ChangeID.
func queueChange(batch *pgx.Batch, n *scorecard.Notice, payTo *string) {
	var formerPayTo *string
	if n.Change == scorecard.PayeeChanged {
		formerPayTo, payTo = n.From, &n.To
	}
	a := capability.Address{Method: n.Method, URL: n.URL}
	// No later id can be taken until this one has committed, so a cursor skips nothing. The issuer holds this lock already.
	postgres.QueueLock(batch, postgres.LockLog)
	batch.Queue(`
		INSERT INTO changes (capability_id, change, code, says, was, became, tier, card_hash, observed_at,
			host, authority, pay_to, former_pay_to, network)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, nullif($14, '')) RETURNING id`,
		n.CapabilityID, n.Change, n.Code, n.Says, n.From, n.To, n.Tier, n.Scorecard, n.ObservedAt, a.Host(), authority(a), payTo, formerPayTo,
		n.Network,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&n.ChangeID) })
}

// Filter chooses changes. A field that is empty lets all through.
type Filter struct {
	CapabilityID string
	Host         Host
	// Payee is the endpoint's payee at the time or, for a change of payee, either address.
	Payee string
	// Past is the id at which the page before ended.
	Past        int64
	NewestFirst bool
}

// List returns changes in the order in which they were committed, or in its reverse.
func List(ctx context.Context, db postgres.Querier, f Filter, limit int) ([]Change, error) {
	order := `h.id > $5 ORDER BY h.id`
	if f.NewestFirst {
		order = `($5::bigint = 0 OR h.id < $5) ORDER BY h.id DESC`
	}
	// The statement is planned for each call, so that the filters that were given choose the index.
	return postgres.All[Change](ctx, db, `
		SELECT h.id, h.capability_id, c.method, c.url, h.change, h.code, h.says, h.was AS "from", h.became AS "to", h.tier::text,
		       h.card_hash AS scorecard, h.observed_at, coalesce(h.network, '') AS network
		FROM changes h JOIN capabilities c ON c.id = h.capability_id AND NOT c.private
		WHERE ($1 = '' OR h.capability_id = $1) AND ($2 = '' OR h.host = $2) AND ($3 = '' OR h.authority = $3)
		  AND ($4 = '' OR h.pay_to = $4 OR h.former_pay_to = $4) AND `+order+` LIMIT $6`,
		pgx.QueryExecModeCacheDescribe, f.CapabilityID, f.Host.name, f.Host.withPort, rails.Fold(f.Payee), f.Past, limit)
}
