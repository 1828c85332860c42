package counterprobe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// The pause between two searches of an origin doubles, from the shortest to the longest.
const (
	searchFor     = 7 * day
	shortestPause = time.Minute
	longestPause  = 6 * time.Hour
)

// turnPause is how often a search asks whether its seller's turn has come.
const turnPause = time.Second

// search reads one origin's proofs, for all of its filings at once.
type search struct {
	Origin string `json:"origin"`
}

func (search) Kind() string { return "look_for_proofs" }

func (search) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: jobs.OutboundQueue, MaxAttempts: 3}
}

// SearchAgain is the periodic job that queues the searches that are due.
type SearchAgain struct{}

// Kind implements river.JobArgs.
func (SearchAgain) Kind() string { return "look_for_proofs_again" }

// Register adds the workers that look for proofs.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(o.search))
	river.AddWorker(workers, river.WorkFunc(o.searchAgain))
	return []*river.PeriodicJob{jobs.Every(shortestPause, SearchAgain{})}
}

// startSearch starts an origin's seven days afresh, with a search at once. The origin never has more than one search waiting.
func startSearch(ctx context.Context, tx pgx.Tx, queue *jobs.Client, origin string, now time.Time) error {
	if _, err := tx.Exec(ctx, `
		INSERT INTO proof_searches (origin, since, next_at) VALUES ($1, $2, $3) ON CONFLICT (origin) DO UPDATE SET since = $2, next_at = $3`,
		origin, now, now.Add(shortestPause)); err != nil {
		return err
	}
	waiting, err := queue.JobListTx(ctx, tx, river.NewJobListParams().Queues(jobs.OutboundQueue).Kinds(search{}.Kind()).
		States(rivertype.JobStateAvailable).Where(`args ->> 'origin' = @origin`, river.NamedArgs{"origin": origin}).First(1))
	if err != nil || len(waiting.Jobs) > 0 {
		return err
	}
	_, err = queue.InsertTx(ctx, tx, search{origin}, nil)
	return err
}

func (o Options) searchAgain(ctx context.Context, job *river.Job[SearchAgain]) error {
	now := o.Clock.Now()
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockCounterProbes); err != nil {
			return err
		}
		due, err := postgres.All[search](ctx, tx, `
			UPDATE proof_searches SET next_at = least($1 + least(greatest($1 - since, $2), $3), since + $4)
			WHERE next_at <= $1 RETURNING origin`,
			now, shortestPause, longestPause, searchFor)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM proof_searches WHERE next_at <= $1`, now); err != nil {
			return err
		}
		searches := make([]river.JobArgs, len(due))
		for i, args := range due {
			searches[i] = args
		}
		return jobs.Enqueue(ctx, tx, searches...)
	})
}

// putOff has a search made when the seller's hold ends or, if it has none, in a moment.
func (o Options) putOff(ctx context.Context, origin string) error {
	holds, err := catalog.Holds(ctx, o.DB, sellerAt(origin), o.Clock.Now())
	if err != nil {
		return err
	}
	if len(holds) == 0 {
		return river.JobSnooze(turnPause)
	}
	_, err = o.DB.Exec(ctx, `UPDATE proof_searches SET next_at = $2 WHERE origin = $1`, origin, holds[0].Until)
	return err
}

func (o Options) search(ctx context.Context, job *river.Job[search]) error {
	origin := job.Args.Origin
	hashes, err := o.fetchProofs(ctx, origin)
	if errors.Is(err, catalog.ErrNoTurn) {
		return o.putOff(ctx, origin)
	} else if err != nil {
		return err
	}
	const awaiting = `
		FROM counter_probes f JOIN capabilities c ON c.id = f.capability_id JOIN entries e ON e.hash = f.answers
		WHERE c.origin = $1 AND NOT EXISTS (SELECT FROM origin_proofs WHERE counter_probe = f.hash)`
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockCounterProbes); err != nil {
			return err
		}
		found, err := postgres.All[unproven](ctx, tx, `
			SELECT f.hash, f.capability_id, e.tier `+awaiting+` AND f.hash = ANY ($2) ORDER BY f.filed_at, f.hash`,
			origin, slices.Collect(maps.Keys(hashes)))
		if err != nil || len(found) == 0 {
			return err
		}
		leaves := make([]logdoc.Leaf, len(found))
		for i, filing := range found {
			if leaves[i], err = prove(ctx, tx, filing, origin, o.Clock.Now().Truncate(time.Second)); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, `DELETE FROM proof_searches WHERE origin = $1 AND NOT EXISTS (SELECT `+awaiting+`)`, origin); err != nil {
			return err
		}
		return ledger.Append(ctx, tx, leaves...)
	})
}
