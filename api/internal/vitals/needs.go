package vitals

import (
	"context"
	"slices"
	"sync"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/checkup"
)

// Needs is what the checks of teppi doctor find wrong, but for those of the keys.
type Needs struct {
	// Problems has the failures first, and then the warnings.
	Problems []checkup.Check
	// Asking means that the RPC providers' last answers are missing or old, so there may be more problems.
	Asking bool
}

// Failing reports whether any problem is more than a warning.
func (n Needs) Failing() bool { return checkup.AnyFailed(n.Problems) }

// Checks remembers what the RPC providers answered, so that a page that refreshes itself seldom asks them.
type Checks struct {
	rounds rounds

	mu   sync.Mutex
	last checkup.Connections
}

// Read makes the checks.
func (c *Checks) Read(ctx context.Context, db postgres.Querier, checker checkup.Checker) (Needs, error) {
	now := checker.Clock.Now()
	c.rounds.await(ctx, now, func(ctx context.Context) {
		found := checker.Connections(ctx, c.connections())
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last = found
	})
	connections := c.connections()
	stored, err := checker.Instance(ctx, db, connections)
	// A round may begin late and take a whole interval, and its answers must last until the next has ended.
	needs := Needs{Asking: now.Sub(connections.At) > 3*askEvery}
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
