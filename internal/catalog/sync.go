package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/dial"
)

const (
	// fetchTimeout leaves a sync the time to import what it has read by then.
	fetchTimeout = 45 * time.Minute
	syncTimeout  = time.Hour
)

// SyncOptions are the parts that following listings needs.
type SyncOptions struct {
	DB       *pgxpool.Pool
	Dial     *dial.Guard
	Settings config.Catalog
	Rates    draws.Rates
	Clock    clock.Clock
	Log      *slog.Logger
}

type syncer struct {
	river.WorkerDefaults[jobs.Sync]
	SyncOptions
}

// Register adds the worker that imports a listing, and returns a job for each configured source.
func Register(workers *river.Workers, o SyncOptions) []*river.PeriodicJob {
	river.AddWorker(workers, &syncer{SyncOptions: o})
	var periodic []*river.PeriodicJob
	for _, source := range o.Settings.Sources {
		periodic = append(periodic, jobs.Every(o.Settings.SyncEvery.Duration, jobs.Sync{Source: source}))
	}
	return periodic
}

func (*syncer) Timeout(*river.Job[jobs.Sync]) time.Duration { return syncTimeout }

func (s *syncer) Work(ctx context.Context, job *river.Job[jobs.Sync]) error {
	shown := listing.Shown(job.Args.Source)
	fetching, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	l, err := listing.Fetcher{Client: s.Dial.Client(listing.RequestTimeout), Clock: s.Clock}.Fetch(fetching, job.Args.Source)
	if l.Source != "" {
		changes, failure := Import(ctx, s.DB, l, Timing{s.Clock.Now(), s.Rates, draws.Unpredictable()})
		err = errors.Join(err, failure)
		if failure == nil {
			s.Log.Info("synced a listing", "source", shown, "listed", len(l.Entries), "rejected", len(l.Rejected), "partial", l.Partial,
				"added", changes.Added, "updated", changes.Updated, "relisted", changes.Relisted, "delisted", changes.Delisted)
		}
	}
	if err != nil {
		s.Log.Warn("could not sync a listing; nothing was delisted", "source", shown, "error", err)
		return fmt.Errorf("%s: %w", shown, err)
	}
	return nil
}
