package probe

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/wallets"
)

const (
	shortestSnooze = 5 * time.Second
	longestSnooze  = 2 * time.Minute
)

var errOvertaken = errors.New("another attempt has moved the probe on")

// settle runs steps 6 and 7: it asks the chain until it knows, then judges.
func (p *prober) settle(ctx context.Context, job *river.Job[jobs.Settle]) error {
	id := job.Args.ProbeID
	row, err := postgres.One[struct {
		State       string
		LostAt      time.Time
		Weight      int64
		Observation judge.Observation
	}](ctx, p.DB, `SELECT state, lost_at, weight, observation FROM probes WHERE id = $1 AND state <> 'done'`, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	state, o := row.State, row.Observation
	now := p.Clock.Now()
	later := river.JobSnooze(snooze(now.Sub(o.At), time.Now()))
	if _, held := p.unstored.Load(id); state == "paying" && (held || now.Before(row.LostAt)) {
		return later
	}

	release, err := p.Wire.Memory.Judging(ctx, row.Weight)
	if err != nil {
		return err
	}
	defer release()
	read := newTranscripts(p.DB).source(ctx)
	attempt := o.Purchase.Attempt
	// Money is accounted for even if the transcript can't be read.
	resolution, err := p.Wallets.Resolve(ctx, id, hint(o, read))
	if errors.Is(err, wallets.ErrUndecided) {
		return later
	} else if err != nil {
		return err
	}
	if state == "following" {
		return later
	}
	rail, _ := terms.FindRail(resolution.Network, o.Described)
	if resolution.Transaction != "" {
		attempt.Settlement = call.Settlement(rail, resolution.Transaction, resolution.PayTo, resolution.Amount)
	}
	verdict, err := judge.Judge(o, read)
	if err == nil && keepsMoney(verdict.Paid) {
		attempt.Refunds, err = p.findRefunds(ctx, o, rail.Decimals)
	}
	if err == nil && len(attempt.Refunds) > 0 {
		verdict, err = judge.Judge(o, read)
	}
	if errors.Is(err, wallets.ErrUndecided) {
		return later
	} else if err != nil {
		return err
	}
	p.dropOldNews(ctx, o, &verdict)
	return jobs.FinishBatch(ctx, p.DB, job, func(tx pgx.Tx, batch *pgx.Batch) error {
		p.Log.Info("paid probe judged", "probe", id, "capability", o.CapabilityID, "url", attempt.URL, "verdict", verdict.Reason(),
			"charged", resolution.Amount.Dollars(), "inconclusive", verdict.Inconclusive)
		if err := p.planFollowUp(ctx, tx, batch, o.CapabilityID, o.At, verdict.Paid); err != nil {
			return err
		}
		return conclude(ctx, tx, batch, id, state, outcomePaid, o, verdict)
	})
}

// snooze grows with a payment's age. It ends on a tick that other payments share,
// so that one search of the chain serves them all.
func snooze(age time.Duration, now time.Time) time.Duration {
	tick := longestSnooze
	for tick/2 >= max(age/4, shortestSnooze) {
		tick /= 2
	}
	return now.Truncate(tick).Add(tick).Sub(now)
}

// hint is the transaction that the seller named, if any.
func hint(o judge.Observation, read judge.Source) string {
	a := o.Purchase.Attempt
	if len(a.Exchanges) == 0 || a.Exchanges[0].ResponseHash == "" {
		return ""
	}
	stored, _ := read(a.Exchanges[0].ResponseHash)
	reply, _ := transcript.ParseResponse(stored)
	return terms.Offer{Method: o.Method}.Hint(reply.Header)
}

// conclude ends a probe that is still in the given state: it appends the entries
// and queues the card.
func conclude(ctx context.Context, tx pgx.Tx, batch *pgx.Batch, id, state, outcome string, o judge.Observation, v judge.Verdict) error {
	// Entries carry their own observation. Without one, this row is what leads
	// to the transcripts.
	var kept *judge.Observation
	if len(o.Handshake) > 0 && v.Paid == nil && (v.Free == nil || v.Inconclusive != "") {
		kept = &o
	}
	batch.Queue(`
		UPDATE probes SET state = 'done', outcome = $3, inconclusive = nullif($4, ''), observation = $5, lost_at = NULL
		WHERE id = $1 AND state = $2`, id, state, outcome, v.Inconclusive, kept).Exec(changedOne)
	entries := v.Entries()
	for _, e := range entries {
		if err := record.Queue(batch, e); err != nil {
			return err
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return jobs.Enqueue(ctx, tx, jobs.Issue{CapabilityID: o.CapabilityID})
}

func changedOne(tag pgconn.CommandTag) error {
	if tag.RowsAffected() != 1 {
		return errOvertaken
	}
	return nil
}
