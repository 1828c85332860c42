package probe

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/wallets"
)

const (
	// paidRisePercent is how far above the listed price a quote is still paid.
	paidRisePercent = 10
	// A paid answer exists only in memory until it is stored. A running process waits out
	// any outage of the database. At shutdown, or after another error, it makes this many attempts.
	storeAttempts = 120
	storePause    = 2 * time.Second
	// lostAfter is the time beyond the paid request's own deadline.
	lostAfter = storeAttempts*storePause + 2*time.Minute
)

// buy runs steps 3 to 5: the receipt, the paid request and its transcript.
func (r *run) buy(ctx context.Context, offer terms.Offer) error {
	order := r.order(offer)
	if why := r.objection(ctx, order); why != "" {
		return r.finishUnpaid(ctx, why)
	}
	deadline := r.caller.Deadline(offer)
	attempt := r.caller.NewAttempt(r.handshake, offer)
	signing := time.Now()
	signed, err := r.Wallets.Open(ctx, order, func(tx pgx.Tx, contributor string) error {
		attempt.Contributor, r.observation.Purchase.Attempt = contributor, attempt
		return r.beginPaying(ctx, tx, r.Clock.Now().Add(deadline+lostAfter))
	})
	if refusal, err := asRefusal(err); err != nil {
		return err
	} else if refusal != "" {
		r.observation.Purchase.Attempt = nil
		return r.finishUnpaid(ctx, refusal)
	}

	// The money is committed. Whatever happens now, what came back is kept, however long it has to wait for memory.
	r.unstored.Store(order.ProbeID, true)
	defer r.unstored.Delete(order.ProbeID)
	var steps call.Steps
	r.gate.outside(func() { steps = r.caller.Buy(ctx, r.handshake, offer, signed) })
	answeredAt := r.endOf(*steps.Last())
	if r.Wire.Stalls.Since(signing) {
		// The payment may have grown old in our hands.
		steps.Last().Ending = judge.OurFailure
	}
	ctx = context.WithoutCancel(ctx)
	unstored := steps.Transcripts()
	if steps.Refused() || steps.Last().Silent() {
		// The chain or a witness has to be asked, and the answer must not wait for that.
		if err := r.persist(ctx, order.ProbeID, func() error { return r.keepAnswer(ctx, steps) }); err != nil {
			return err
		}
		unstored = nil
		r.gate.outside(func() {
			r.checkOurNetwork(ctx, steps.Last(), r.capability.Seller(), r.started)
			steps.Diagnose(ctx, attempt, signed, r.Clock.Now())
		})
	}
	attempt.Exchanges = steps.Exchanges()
	r.log.Info("paid request sent", "capability", r.capability.ID, "quote", order.Quote.Dollars(), "status", steps.Last().Reply.Status)
	follower := r.follower(ctx, steps)
	return r.persist(ctx, order.ProbeID, func() error { return r.finishPaying(ctx, steps, unstored, follower, answeredAt) })
}

// follower returns nil unless the paid answer points to a job or a download.
func (r *run) follower(ctx context.Context, steps call.Steps) *call.Follower {
	paid := *steps.Last()
	if paid.Ending == judge.OurFailure || steps.Refused() {
		return nil
	}
	r.transcripts.hold(steps.Transcripts()...)
	trail, err := judge.NewTrail(r.observation, r.transcripts.source(ctx))
	follower := call.NewFollower(r.handshake.Request)
	// After an error the follow job works the trail out again, so the answer is stored either way.
	if err == nil && !follower.Plan(trail, paid, r.Clock.Now(), pollFor) {
		return nil
	}
	return follower
}

// finishPaying stores the answer, releases the seller, and queues whatever follows.
func (r *run) finishPaying(ctx context.Context, steps call.Steps, unstored [][]byte, follower *call.Follower, answeredAt time.Time) error {
	id := r.job.Args.ProbeID
	// No row changes if the answer has been given up as lost.
	const answered = `UPDATE probes SET observation = $2, state = $3, follower = $4, follow_at = $5 WHERE id = $1 AND state = 'paying'`
	return jobs.FinishBatch(ctx, r.DB, r.job, func(tx pgx.Tx, batch *pgx.Batch) error {
		evidence.QueuePutAll(batch, unstored)
		r.releaseSeller(batch, steps)
		if follower == nil {
			batch.Queue(answered, id, r.observation, "answered", nil, nil)
			return nil
		}
		batch.Queue(answered, id, r.observation, "following", follower, answeredAt.Add(follower.Pause))
		return jobs.Enqueue(ctx, tx, jobs.Follow{ProbeID: id})
	})
}

// keepAnswer stores the transcripts in one commit with the observation that leads
// to them, so that a stored answer is judged even if this process dies next.
// Silence counts as our own failure until we have shown that we can reach other hosts.
func (r *run) keepAnswer(ctx context.Context, steps call.Steps) error {
	exchanges := steps.Exchanges()
	if steps.Last().Silent() {
		exchanges[len(exchanges)-1].Ending = judge.OurFailure
	}
	r.observation.Purchase.Attempt.Exchanges = exchanges
	if r.observation.Method == rails.Solana && steps.Refused() {
		// Until the chain has been asked, the blockhash may have expired.
		r.observation.Purchase.Attempt.Honoured = new(false)
	}
	var batch pgx.Batch
	evidence.QueuePutAll(&batch, steps.Transcripts())
	batch.Queue(`UPDATE probes SET observation = $2 WHERE id = $1 AND state = 'paying'`, r.job.Args.ProbeID, r.observation)
	return r.DB.SendBatch(ctx, &batch).Close()
}

func (r *run) order(offer terms.Offer) wallets.Order {
	t := pay.TermsOf(offer, r.handshake.Reading.Version)
	listed, err := money.ParseAtomic(r.observation.Listed, offer.Decimals)
	if err != nil {
		listed = t.Amount // there was no price on record
	}
	return wallets.Order{
		Want: r.want(r.capability, quoteOf(offer)), ProbeID: r.job.Args.ProbeID, Listed: listed,
		Validity: t.Validity, Version: t.Version, Method: t.Method, Facilitator: t.Facilitator, Memo: t.Memo,
	}
}

// objection says why these very terms are not paid after all, or "".
func (r *run) objection(ctx context.Context, order wallets.Order) string {
	switch {
	case r.stopping():
		return shuttingDown
	case health.From(ctx).StopsPayments():
		return unhealthy
	case order.Quote.Times(100).Exceeds(order.Listed.Times(100 + paidRisePercent)):
		return priceRose
	case r.Rules.Denies(r.handshake.Request.Method, r.handshake.Request.URL.String()):
		// A redirect or an input can lead to a route that the catalog does not show.
		return catalog.Denied
	}
	return cmp.Or(r.Rules.Refuses(r.capability, order.Quote), r.handshake.Unfit(r.capability.Address))
}

// beginPaying is part of the receipt's transaction. From its commit on, the
// settle job will see the probe to its end whatever becomes of this process.
func (r *run) beginPaying(ctx context.Context, tx pgx.Tx, lostAt time.Time) error {
	var batch pgx.Batch
	evidence.QueuePutNew(&batch, r.transcripts.unstored)
	r.remember(&batch)
	id := r.job.Args.ProbeID
	batch.Queue(`UPDATE probes SET state = 'paying', outcome = $2, lost_at = $3, observation = $4 WHERE id = $1 AND state = 'drawn'`,
		id, outcomePaid, lostAt, r.observation).Exec(changedOne)
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	// The queue runs on the machine's clock, not on the injected one.
	_, err := river.ClientFromContext[pgx.Tx](ctx).InsertTx(ctx, tx, jobs.Settle{ProbeID: id},
		&river.InsertOpts{ScheduledAt: time.Now().Add(shortestSnooze)})
	return err
}

func (p *prober) persist(ctx context.Context, probeID string, store func() error) error {
	for attempt, left := 0, storeAttempts; ; attempt++ {
		err := store()
		if err == nil || errors.Is(err, errOvertaken) || left == 0 {
			return err
		}
		if p.stopping() || !postgres.IsOutage(err) {
			left--
		}
		if attempt%30 == 0 {
			p.Log.Warn("could not store a paid answer, so it is kept in memory until the database takes it", "probe", probeID, "error", err)
		}
		_ = clock.System{}.Wait(ctx, storePause) // the database recovers in real time
	}
}
