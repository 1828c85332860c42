package probe

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
)

const (
	// pollFor is how long after a probe began its job is given up as unseen.
	pollFor = 24 * time.Hour
	// lateAfter is how overdue a request may be before a lost result could be our doing.
	lateAfter = time.Minute
)

// following is a paid call whose result is still being fetched.
type following struct {
	*prober     `db:"-"`
	ProbeID     string            `db:"id"`
	Seller      string            `db:"seller"`
	Weight      int64             `db:"weight"`
	Due         time.Time         `db:"follow_at"`
	Follower    *call.Follower    `db:"follower"`
	Observation judge.Observation `db:"observation"`
}

// follow polls a seller's job, or fetches its download. It holds no seller's turn, and it
// waits out only short pauses itself, so a job that takes all day occupies no worker.
func (p *prober) follow(ctx context.Context, job *river.Job[jobs.Follow]) error {
	f, err := postgres.One[following](ctx, p.DB, `
		SELECT p.id, c.seller, p.weight, p.follow_at, p.follower, p.observation FROM probes p JOIN capabilities c ON c.id = p.capability_id
		WHERE p.id = $1 AND p.state = 'following'`, job.Args.ProbeID)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	f.prober = p
	var trail *judge.Trail
	// The queue hands out a job again if it runs for longer than JobTimeout.
	for began, more := f.Follower.Age, true; more; {
		wait := f.Due.Sub(p.Clock.Now())
		if wait > call.ShortPause || f.Follower.Age-began > JobTimeout/2 {
			return river.JobSnooze(max(wait, 0))
		}
		if trail == nil {
			if trail, err = f.readTrail(ctx); err != nil {
				return err
			}
		}
		next, due := trail.Next()
		if !due {
			_, err := p.DB.Exec(ctx, `
				UPDATE probes SET state = 'answered', follow_at = NULL, follower = NULL WHERE id = $1 AND state = 'following'`, f.ProbeID)
			return err
		}
		if f.Weight > 0 {
			// A trail can hold a large answer, which must not stay in memory while the seller stalls.
			trail = nil
		}
		if err := cmp.Or(p.Clock.Wait(ctx, wait), ctx.Err()); err != nil {
			return err
		}
		if more, err = f.step(ctx, next, trail); err != nil {
			return err
		}
	}
	return nil
}

// endOf is when an exchange ended, which is earlier than now if its answer had to wait for memory. The next
// request is due from then, so that any wait of ours, for memory or for the database, makes that request late.
func (p *prober) endOf(step call.Step) time.Time {
	if step.Started.IsZero() {
		return p.Clock.Now()
	}
	return p.Clock.Now().Add(-(time.Since(step.Started) - step.Elapsed).Truncate(time.Second))
}

// step makes one request and commits what it brought. It reports whether another is due.
// If trail is nil, it is read once the answer is in.
func (f *following) step(ctx context.Context, next judge.Request, trail *judge.Trail) (more bool, err error) {
	// A result may be served only once, so a shutdown waits until it is fetched and stored.
	ctx = context.WithoutCancel(ctx)
	began := f.Clock.Now()
	ctx, release := f.leaseMemory(ctx, f.Seller, began)
	defer release()
	step := f.caller.Fetch(ctx, f.Follower, next, began.Sub(f.Due) > lateAfter)
	now := f.endOf(step)
	f.checkOurNetwork(ctx, &step, f.Seller, began)
	if trail == nil {
		if err := f.persist(ctx, f.ProbeID, func() (err error) {
			trail, err = f.readTrail(ctx)
			return err
		}); err != nil {
			return false, err
		}
	}
	news := f.Follower.Take(trail, &step)
	more = f.Follower.Plan(trail, step, now, f.Observation.At.Add(pollFor).Sub(now))

	var kept call.Steps
	if news || !more {
		attempt := f.Observation.Purchase.Attempt
		kept = call.Steps{step}
		f.Weight += step.Weight
		attempt.Exchanges = append(attempt.Exchanges, kept.Exchanges()...)
	}
	previous := f.Due
	f.Due = now.Add(f.Follower.Pause).Truncate(time.Microsecond)
	return more, f.persist(ctx, f.ProbeID, func() error {
		// A batch on the pool is one transaction.
		var batch pgx.Batch
		evidence.QueuePutAll(&batch, kept.Transcripts())
		f.countKept(&batch, f.Seller, kept)
		queueWeight(&batch, f.ProbeID, kept)
		batch.Queue(`
			UPDATE probes SET observation = $3, state = CASE WHEN $4 THEN state ELSE 'answered' END,
				follow_at = CASE WHEN $4 THEN $5::timestamptz END, follower = CASE WHEN $4 THEN $6::json END
			WHERE id = $1 AND state = 'following' AND follow_at = $2`,
			f.ProbeID, previous, f.Observation, more, f.Due, f.Follower).Exec(changedOne)
		return f.DB.SendBatch(ctx, &batch).Close()
	})
}
