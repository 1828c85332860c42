// Package lookups follows up the unknown URLs that buyers ask about.
//
// Such a URL may tell what a buyer is doing, so it is private. It is kept in the table lookups, which only this package
// writes, and which is read only to answer a question about that very URL. It gets at most one unpaid request an hour, of
// which no transcript is kept. It enters the catalog only if its own 402 declares it for discovery, and even there it is
// never paid until the operator adds or imports it.
package lookups

import (
	"context"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
)

// oncePer is how often one URL can be tried, whatever the method.
const oncePer = time.Hour

type lookup struct {
	capability.Address
	// OrPost is set when the buyer named no method.
	OrPost bool `json:"or_post"`
}

func (lookup) Kind() string { return "asked_handshake" }

func (lookup) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: jobs.OutboundQueue, MaxAttempts: 3}
}

// Record is what is kept of a URL that has been asked about.
type Record struct {
	AskedAt time.Time `json:"asked_at"`
	TriedAt time.Time `json:"tried_at"`
	Waiting bool      `json:"waiting"`
	// Quotes holds its last terms, by HTTP method.
	Quotes map[string]Quote `json:"quotes"`
}

// RecordSQL is the Record of the URL $url as JSON, or null.
const RecordSQL = `(
	SELECT json_build_object('asked_at', asked_at, 'tried_at', tried_at, 'waiting', waiting, 'quotes', quotes) FROM lookups WHERE url = $url)`

// Quote returns the terms for an address, and the method that they are for. The record may be nil.
func (r *Record) Quote(address capability.Address, anyMethod bool) (method string, q Quote, found bool) {
	if r == nil {
		return "", q, false
	}
	method = address.Method
	if _, found := r.Quotes[method]; !found && anyMethod {
		method = http.MethodPost
	}
	q, found = r.Quotes[method]
	return method, q, found
}

// Queue takes URLs under a rate limit.
type Queue struct {
	db    *pgxpool.Pool
	jobs  *jobs.Client
	clock clock.Clock
	limit func(context.Context) time.Duration
}

// NewQueue returns a queue that calls limit for each URL that is due a request, and makes none if it is told to wait.
func NewQueue(db *pgxpool.Pool, client *jobs.Client, clk clock.Clock, limit func(context.Context) time.Duration) *Queue {
	return &Queue{db, client, clk, limit}
}

// Add reports whether an unpaid request to the address, which has no query, is now waiting. known is nil for a URL with no record.
func (q *Queue) Add(ctx context.Context, address capability.Address, anyMethod bool, known *Record) (waiting bool, err error) {
	// No stranger may have us send a DELETE, a PUT or a PATCH, and a template is no URL.
	if address.Method != http.MethodGet && address.Method != http.MethodPost || len(address.Parameters()) > 0 {
		return false, nil
	}
	now := q.clock.Now()
	if known != nil && now.Sub(known.AskedAt) >= oncePer {
		if _, err := q.db.Exec(ctx, `UPDATE lookups SET asked_at = $2 WHERE url = $1`, address.URL, now); err != nil {
			return false, err
		}
	}
	if known != nil && now.Sub(known.TriedAt) < oncePer {
		return known.Waiting, nil
	}
	if q.limit(ctx) > 0 {
		return false, nil
	}
	err = pgx.BeginFunc(ctx, q.db, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			INSERT INTO lookups AS l (url, seller, asked_at, tried_at, waiting)
			SELECT $1, $2, $3, $3, true WHERE NOT EXISTS (SELECT FROM sellers WHERE seller = $2 AND held_until > $3)
			ON CONFLICT (url) DO UPDATE SET asked_at = $3, tried_at = $3, waiting = true WHERE l.tried_at <= $4`,
			address.URL, address.Seller(), now, now.Add(-oncePer))
		waiting = tag.RowsAffected() == 1
		if err == nil && waiting {
			_, err = q.jobs.InsertTx(ctx, tx, lookup{address, anyMethod}, nil)
		}
		return err
	})
	return waiting, err
}
