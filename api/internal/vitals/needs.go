package vitals

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/checkup"
)

const (
	// largeCatalog is the size from which the catalog takes too long to check while a page waits.
	largeCatalog = 2000
	// roundLasts is how long a round's answers count. One may begin late and take a whole interval, and they must last until
	// the next has ended.
	roundLasts = 3 * askEvery
)

// Needs is what the checks of teppi doctor find wrong, but for those of the keys.
type Needs struct {
	// Problems has the failures first, and then the warnings.
	Problems []checkup.Check
	// Asking means that the RPC providers' last answers are missing or old, so there may be more problems.
	Asking bool
	// Reading means the same of the checks of a large catalog.
	Reading bool
}

// Unfinished reports whether some checks are still to be made.
func (n Needs) Unfinished() bool { return n.Asking || n.Reading }

// Failing reports whether any problem is more than a warning.
func (n Needs) Failing() bool { return checkup.AnyFailed(n.Problems) }

// Checks remembers what the RPC providers answered and what a large catalog needs, so that a page that refreshes itself
// seldom asks again.
type Checks struct {
	rounds, sizings rounds

	mu    sync.Mutex
	last  checkup.Connections
	sized sized
}

// sized is the last reading of a large catalog.
type sized struct {
	at     time.Time
	sizing *checkup.Sizing
}

// Read makes the checks, for a catalog of so many active endpoints.
func (c *Checks) Read(ctx context.Context, db postgres.Querier, checker checkup.Checker, endpoints int) (Needs, error) {
	now := checker.Clock.Now()
	c.rounds.await(ctx, now, func(ctx context.Context) {
		found := checker.Connections(ctx, c.connections())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last = found
	})
	connections := c.connections()
	sizing, err := c.sizing(ctx, db, checker, endpoints)
	if err != nil {
		return Needs{}, err
	}
	stored, err := checker.Instance(ctx, db, connections, sizing)
	needs := Needs{Asking: now.Sub(connections.At) > roundLasts, Reading: sizing == nil}
	all := slices.Concat(stored, connections.Checks, []checkup.Check{checker.Budget()})
	for _, status := range []checkup.Status{checkup.Failed, checkup.Warning} {
		for _, check := range all {
			if check.Status == status {
				needs.Problems = append(needs.Problems, check)
			}
		}
	}
	return needs, err
}

func (c *Checks) connections() checkup.Connections {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// sizing does not wait for a large catalog, and returns nil until that has been read.
func (c *Checks) sizing(ctx context.Context, db postgres.Querier, checker checkup.Checker, endpoints int) (*checkup.Sizing, error) {
	if endpoints < largeCatalog {
		return checker.Sizing(ctx, db)
	}
	now := checker.Clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sizings.start(ctx, now, func(ctx context.Context) {
		sizing, err := checker.Sizing(ctx, db)
		if err != nil {
			return // the next round tries again, and the page's own queries report a database that is down
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sized = sized{now, sizing}
	})
	if now.Sub(c.sized.at) > roundLasts {
		return nil, nil
	}
	return c.sized.sizing, nil
}
