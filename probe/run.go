package probe

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// run is one attempt at steps 1 to 5 of a probe.
type run struct {
	*prober
	job        *river.Job[jobs.Probe]
	log        *slog.Logger
	capability catalog.Capability
	started    time.Time
	// trigger is empty for a scheduled probe.
	trigger judge.Trigger
	mayPay  bool
	// before and after are the memory on either side of the handshake. Each is
	// nil while the capability has never answered with terms.
	before, after *memory
	handshake     call.Handshake
	transcripts   transcripts
	observation   judge.Observation
}

func (p *prober) run(ctx context.Context, job *river.Job[jobs.Probe]) error {
	p.gate.enter()
	defer p.gate.leave()
	if p.stopping() {
		return river.JobSnooze(0)
	}
	r := &run{prober: p, job: job, log: p.Log.With("probe", job.Args.ProbeID), started: p.Clock.Now(), transcripts: newTranscripts(p.DB)}
	row, err := postgres.One[struct {
		CapabilityID, State string
		DrawnAt             time.Time
		Learned             *memory
		Trigger             judge.Trigger
		MayPay              bool
	}](ctx, p.DB, `
		SELECT p.capability_id, p.state, p.drawn_at, c.learned, replace(p.trigger, 'scheduled', '') AS trigger, p.may_pay
		FROM probes p JOIN capabilities c ON c.id = p.capability_id WHERE p.id = $1`,
		job.Args.ProbeID)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && row.State != "drawn" {
		// An earlier attempt has finished it, or has opened the receipt and left the rest to the settle job.
		return nil
	} else if err != nil {
		return err
	}
	r.before, r.trigger, r.mayPay = row.Learned, row.Trigger, row.MayPay
	if r.capability, err = catalog.Get(ctx, p.DB, row.CapabilityID); err != nil {
		return err
	}
	if r.capability.Status != catalog.Active || r.started.Sub(row.DrawnAt) > p.Settings.MissedAfter.Duration+JobTimeout {
		return r.finishUnpaid(ctx, outcomeMissed)
	}
	if p.Rules.Skips(r.capability) {
		return r.finishDenied(ctx)
	}
	ctx, release := p.leaseMemory(ctx, r.capability.Seller(), r.started)
	defer release()
	return r.probe(ctx)
}

func (r *run) probe(ctx context.Context) error {
	var known memory
	if r.before != nil {
		known = *r.before
	}
	in, lacking := r.chooseInput(r.capability, known, r.started)
	decision, err := r.decide(ctx, r.capability, known, in.Input, lacking)
	if err != nil {
		return err
	}
	if decision.refusal != "" && r.mayPay && !r.trigger.Graded() {
		// A follow-up is made only for its paid call.
		return r.finishUnpaid(ctx, decision.refusal)
	}
	r.requestTerms(ctx, known, in.Input)
	if r.handshake.Last().Denied() {
		return r.finishDenied(ctx)
	}
	if (r.trigger.Graded() || r.trigger == judge.AfterImport) && r.sellsByPost(ctx) {
		return r.switchToPost(ctx)
	}
	if !r.mayPay {
		r.showRail(known)
		return r.lookOnly(ctx)
	}
	if r.after == nil {
		return r.finishWithoutTerms(ctx)
	}
	if len(known.Last) == 0 {
		// There were no terms to decide on, and no failure counted either.
		_, lacking = r.chooseInput(r.capability, *r.after, r.started)
		if decision, err = r.decide(ctx, r.capability, *r.after, r.handshake.Input, lacking); err != nil {
			return err
		}
	}

	offer, payable, err := r.chooseRail(ctx, known, decision)
	if err != nil {
		return err
	}
	if decision.refusal != "" {
		return r.finishUnpaid(ctx, decision.refusal)
	}
	r.observation.Purchase = &judge.Purchase{Assertions: in.Expect}
	if r.observation.Purchase.SchemaHash, err = r.earlierSchema(ctx, *r.after); err != nil {
		return err
	}
	if r.handshake.Last().Ending == judge.OurFailure {
		return r.finishUnpaid(ctx, handshakeFailed)
	} else if !payable {
		return r.finishUnpaid(ctx, r.whyNoRail())
	}
	return r.buy(ctx, offer)
}

// requestTerms makes the unpaid request.
func (r *run) requestTerms(ctx context.Context, known memory, in capability.Input) {
	address := r.capability.Address
	asked := time.Now()
	r.gate.outside(func() { r.handshake = r.unpaidCaller().HandshakeWith(ctx, address, in, r.Rules.Values) })
	if r.Wire.Stalls.Since(asked) {
		// The stall may have fallen on a redirect, whose time counts too.
		r.handshake.Last().Ending = judge.OurFailure
	}
	toKeep := r.handshake.Transcripts()
	r.after = r.before
	for _, h := range []*call.Handshake{r.handshake.First, &r.handshake} {
		if h == nil || !h.Quotes() {
			continue
		}
		learned := known.after(r.capability, *h, r.Networks, r.started)
		if learned.SchemaHash != known.SchemaHash {
			toKeep = append(toKeep, h.Reading.OutputSchema.Raw())
		}
		known, r.after = learned, &learned
	}
	r.transcripts.keep(toKeep...)
	r.gate.outside(func() { r.checkOurNetwork(ctx, r.handshake.Last(), r.capability.Seller(), r.started) })
	r.observation = r.handshake.Observation(address)
	r.observation.ProbeID, r.observation.At = r.job.Args.ProbeID, r.started.Truncate(time.Second)
	guessedMethod := r.capability.MethodAssumed && r.handshake.Quotes() && r.handshake.Reading.Input.Method == ""
	r.observation.Trigger = r.trigger
	r.observation.OurPath = r.observation.OurPath || guessedMethod
}

// earlierSchema names a schema that the seller published lately, if this
// handshake has none.
func (r *run) earlierSchema(ctx context.Context, known memory) (string, error) {
	c := r.capability
	if r.handshake.Reading.OutputSchema != nil {
		return "", nil
	}
	if known.SchemaHash != "" && r.started.Sub(known.SchemaAt) <= published {
		// A seller cannot be held to a schema that the operator has withheld.
		if withheld, err := evidence.IsWithheld(ctx, r.DB, known.SchemaHash); !withheld {
			return known.SchemaHash, err
		}
	}
	if c.ListedAt == nil || r.started.Sub(*c.ListedAt) > published {
		return "", nil
	}
	if _, err := terms.CompileSchema(c.Declared.OutputSchema); err != nil {
		return "", nil //nolint:nilerr // The listing has no usable schema, which is no fault.
	}
	r.transcripts.keep(c.Declared.OutputSchema)
	return digest.Of(c.Declared.OutputSchema), nil
}

// finishUnpaid ends a probe that opened no receipt.
func (r *run) finishUnpaid(ctx context.Context, outcome string) error {
	if r.trigger == judge.FreeCheck {
		return r.lookOnly(ctx) // it was denied or came too late, and leaves nothing behind
	}
	if err := r.transcripts.store(ctx); err != nil {
		return err
	}
	var verdict judge.Verdict
	if r.after != nil {
		var err error
		if verdict, err = judge.Judge(r.observation, r.transcripts.source(ctx)); err != nil {
			return err
		}
	}
	r.log.Info("probed without paying", "capability", r.capability.ID, "url", r.capability.URL, "verdict", verdict.Reason(),
		"why", outcome, "inconclusive", verdict.Inconclusive)
	return jobs.FinishBatch(ctx, r.DB, r.job, func(tx pgx.Tx, batch *pgx.Batch) error {
		r.remember(batch)
		r.releaseSeller(batch, r.handshake.Steps)
		if r.trigger == judge.FollowUp {
			if err := r.planFollowUp(ctx, tx, batch, r.capability.ID, r.started, nil); err != nil {
				return err
			}
		}
		return conclude(ctx, tx, batch, r.job.Args.ProbeID, "drawn", outcome, r.observation, verdict)
	})
}

// remember stores what the terms said. Later quotes are graded against that, so an
// extra probe stores it only if there is nothing yet: a recheck must not hide a price rise.
func (r *run) remember(batch *pgx.Batch) {
	if r.after != r.before && r.after != nil && (r.trigger.Graded() || r.before == nil) {
		catalog.QueueLearned(batch, r.capability.ID, r.after)
	}
}

// releaseSeller lets the seller's next probe begin after the configured pace, or when its hold ends.
func (r *run) releaseSeller(batch *pgx.Batch, steps call.Steps) {
	visit := catalog.Visit{At: r.Clock.Now(), Pause: r.Settings.Pace.Duration}
	if len(steps) > 0 {
		last := steps.Last()
		r.backOff(batch, *last, visit.At)
		visit.Answered = last.Reply.Status != 0
		visit.Silent = !visit.Answered && last.Ending != judge.OurFailure
	}
	catalog.QueueReleaseSeller(batch, r.capability, visit)
	if !r.mayPay {
		return // lookOnly counts the bytes, if it keeps them
	}
	if purchase := r.observation.Purchase; purchase != nil && purchase.Attempt != nil {
		// These are the paid steps, which follow the unpaid ones.
		steps = slices.Concat(r.handshake.Steps, steps)
		queueWeight(batch, r.job.Args.ProbeID, steps)
	}
	r.countKept(batch, r.capability.Seller(), steps)
}
