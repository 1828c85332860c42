// Package interest counts how many different callers ask /v1/check about each endpoint.
//
// A caller's address is hashed to one of 64 bits, and an endpoint keeps only the bits that were set. So a caller counts once,
// however often it asks and whichever process answers, and what is stored can't name it. Two callers may share a bit, so a
// count can be too low, and never too high.
package interest

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	day = 24 * time.Hour
	// window is how long a question counts.
	window = 7 * day
	// saveAfter gathers many questions into one write.
	saveAfter   = 2 * time.Second
	saveTimeout = 30 * time.Second
)

// Counter gathers questions in memory, and saves them in the background. A crash loses the last few.
type Counter struct {
	db    postgres.Querier
	clock clock.Clock

	mu  sync.Mutex
	day time.Time
	// seen holds the day's bits by capability id, and unsaved those that the database may lack.
	seen, unsaved map[string]int64
}

// NewCounter returns a counter that has seen nothing.
func NewCounter(db postgres.Querier, clk clock.Clock) *Counter {
	return &Counter{db: db, clock: clk, seen: map[string]int64{}, unsaved: map[string]int64{}}
}

// Note counts a caller's question about an endpoint of the catalog. It never waits for the database.
func (c *Counter) Note(capabilityID, caller string) {
	bit := int64(1) << (sha256.Sum256([]byte(caller))[0] % 64)
	today := c.clock.Now().Truncate(day)
	c.mu.Lock()
	defer c.mu.Unlock()
	if today.After(c.day) {
		c.day = today
		clear(c.seen)
	}
	if c.seen[capabilityID]&bit != 0 {
		return
	}
	if len(c.unsaved) == 0 {
		time.AfterFunc(saveAfter, func() {
			ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
			defer cancel()
			_ = c.Save(ctx) // what was lost is counted when its caller next asks
		})
	}
	c.seen[capabilityID] |= bit
	c.unsaved[capabilityID] |= bit
}

// Save writes what has been noted since the last call.
func (c *Counter) Save(ctx context.Context) error {
	c.mu.Lock()
	unsaved, today := c.unsaved, c.day
	c.unsaved = map[string]int64{}
	c.mu.Unlock()
	if len(unsaved) == 0 {
		return nil
	}
	var ids []string
	var callers []int64
	for id, bits := range unsaved {
		ids = append(ids, id)
		callers = append(callers, bits)
	}
	_, err := c.db.Exec(ctx, `
		INSERT INTO interest AS i (capability_id, day, callers)
		SELECT id, $3, callers FROM unnest($1::text[], $2::bigint[]) n (id, callers) ORDER BY id
		ON CONFLICT (capability_id, day) DO UPDATE SET callers = i.callers | EXCLUDED.callers`, ids, callers, today.UTC())
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		clear(c.seen)
	}
	return err
}

// AskedAbout lists the endpoints that at least this many callers have asked about in the last week.
func AskedAbout(ctx context.Context, q postgres.Querier, callers int, now time.Time) ([]string, error) {
	return postgres.Column[string](ctx, q, `
		SELECT capability_id FROM interest WHERE day >= $1 GROUP BY capability_id
		HAVING length(replace(bit_or(callers)::bit(64)::text, '0', '')) >= $2`, now.Add(-window).UTC(), callers)
}

// Forget deletes the questions that no longer count.
func Forget(ctx context.Context, q postgres.Querier, now time.Time) error {
	_, err := q.Exec(ctx, `DELETE FROM interest WHERE day < $1`, now.Add(-window).UTC())
	return err
}
