package check

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/standings"
)

const (
	// largeCatalog is the size from which a snapshot takes too long to make while a request waits.
	largeCatalog = 5000
	// wantedFor is how long after a download the snapshot is made anew each minute. From then on it is made every idleGap.
	wantedFor = time.Hour
	idleGap   = 10 * time.Minute
)

// PrepareSnapshot makes the snapshot of a large catalog ahead of the requests for it. It is meant to be called each minute.
func (c *Checker) PrepareSnapshot(ctx context.Context) error {
	now := c.Clock.Now()
	wanted := now.Sub(time.Unix(c.snapshots.askedAt.Load(), 0)) < wantedFor
	if last := c.snapshots.last.Load(); c.CacheFor == 0 || !wanted && last != nil && now.Sub(last.period) < idleGap {
		return nil
	}
	size, err := standings.Count(ctx, c.DB, standings.Query{})
	if err != nil {
		return err
	}
	c.snapshots.ahead.Store(size >= largeCatalog)
	if size < largeCatalog {
		return nil
	}
	c.snapshots.preparing.Store(true)
	defer c.snapshots.preparing.Store(false)
	_, err, _ = c.snapshots.building.Do("", func() (any, error) { return nil, c.buildSnapshot(ctx) })
	return err
}

// standsIn reports whether a file of an earlier period may be served until PrepareSnapshot has replaced it.
func (s *snapshots) standsIn(file *snapshotFile, now time.Time) bool {
	return s.ahead.Load() && now.Sub(file.period).Abs() < idleGap+buildTime
}
