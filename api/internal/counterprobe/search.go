package counterprobe

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// The pause between two looks at an origin doubles, from the shortest to the longest.
const (
	searchFor     = 7 * day
	shortestPause = time.Minute
	longestPause  = 6 * time.Hour
)

// look reads one origin's proofs, for all of its filings at once.
type look struct {
	Origin string `json:"origin"`
}

func (look) Kind() string { return "look_for_proofs" }

func (look) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: jobs.OutboundQueue, MaxAttempts: 3}
}

// LookAgain is the chore that queues the looks that are due.
type LookAgain struct{}

// Kind implements river.JobArgs.
func (LookAgain) Kind() string { return "look_for_proofs_again" }

// Register adds the workers that look for proofs.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(o.look))
	river.AddWorker(workers, river.WorkFunc(o.lookAgain))
	return []*river.PeriodicJob{jobs.Every(shortestPause, LookAgain{})}
}

// search starts an origin's seven days afresh, with a look at once. The origin
// never has more than one look waiting.
func (s routes) search(ctx context.Context, tx pgx.Tx, origin string, now time.Time) error {
	var waiting bool
	if err := tx.QueryRow(ctx, `
		INSERT INTO proof_searches VALUES ($1, $2, $3) ON CONFLICT (origin) DO UPDATE SET since = $2, next_at = $3
		RETURNING EXISTS (SELECT FROM river_job WHERE state = 'available' AND queue = $4 AND kind = $5 AND args ->> 'origin' = $1)`,
		origin, now, now.Add(shortestPause), jobs.OutboundQueue, look{}.Kind()).Scan(&waiting); waiting || err != nil {
		return err
	}
	_, err := s.queue.InsertTx(ctx, tx, look{origin}, nil)
	return err
}

func (o Options) lookAgain(ctx context.Context, job *river.Job[LookAgain]) error {
	now := o.Clock.Now()
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, lockName); err != nil {
			return err
		}
		due, err := postgres.AllByPosition[look](ctx, tx, `
			UPDATE proof_searches SET next_at = least($1 + least(greatest($1 - since, $2), $3), since + $4) WHERE next_at <= $1 RETURNING origin`,
			now, shortestPause, longestPause, searchFor)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM proof_searches WHERE next_at <= $1`, now); err != nil {
			return err
		}
		looks := make([]river.JobArgs, len(due))
		for i, args := range due {
			looks[i] = args
		}
		return jobs.Enqueue(ctx, tx, looks...)
	})
}

func (o Options) look(ctx context.Context, job *river.Job[look]) error {
	origin := job.Args.Origin
	hashes, err := o.fetchProofs(ctx, origin)
	if err != nil {
		o.Log.Info("no proofs of counter-probes could be read", "origin", origin, "error", err)
	}
	const awaiting = `
		FROM counter_probes f JOIN capabilities c ON c.id = f.capability_id JOIN entries e ON e.hash = f.answers
		WHERE c.origin = $1 AND NOT EXISTS (SELECT FROM origin_proofs WHERE counter_probe = f.hash)`
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, lockName); err != nil {
			return err
		}
		found, err := postgres.AllByPosition[unproven](ctx, tx, `SELECT f.hash, c.id, e.tier `+awaiting+` AND f.hash = ANY ($2) ORDER BY f.filed_at, f.hash`,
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
