package probe

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scoring"
)

// confirmAfter is the pause before an unpaid request that showed a change is repeated.
const confirmAfter = 2 * time.Minute

// dispatchExtra starts a probe outside the schedule for each seller that no scheduled probe has taken.
func (p *prober) dispatchExtra(ctx context.Context, tx pgx.Tx, now time.Time) ([]river.JobArgs, error) {
	if err := catalog.PlaceRechecks(ctx, tx, min(time.Hour, p.followUpGap())); err != nil {
		return nil, err
	}
	starting, err := catalog.TakeExtraProbes(ctx, tx, now, drawsPerRound, p.halfAllowance())
	if err != nil {
		return nil, err
	}
	return startExtra(ctx, tx, starting, now)
}

// halfAllowance is the bytes of a seller's daily allowance beyond which the rest is kept for its scheduled probes and follow-ups.
func (p *prober) halfAllowance() int64 { return int64(p.Settings.SellerMBPerDay) * 1e6 / 2 }

func startExtra(ctx context.Context, tx pgx.Tx, starting []catalog.StartingExtra, now time.Time) (probes []river.JobArgs, err error) {
	if len(starting) == 0 {
		return nil, nil
	}
	var writes pgx.Batch
	for _, x := range starting {
		id := call.NewProbeID()
		probes = append(probes, jobs.Probe{ProbeID: id})
		writes.Queue(`INSERT INTO probes (id, capability_id, drawn_at, state, trigger, may_pay) VALUES ($1, $2, $3, 'drawn', $4, $5)`,
			id, x.CapabilityID, now, x.Trigger, x.MayPay)
		catalog.QueueReserveSellers(&writes, []string{x.Seller}, now.Add(JobTimeout))
		if x.Trigger == judge.Confirmation {
			catalog.QueuePutOffFreeChecks(&writes, x.Seller, now.Add(catalog.FreeCheckGap))
		}
	}
	return probes, tx.SendBatch(ctx, &writes).Close()
}

// lookOnly ends an extra probe that may not pay. It keeps the unpaid request only if that shows a change.
func (r *run) lookOnly(ctx context.Context) error {
	var verdict judge.Verdict
	news := false
	if r.after != nil {
		var err error
		if verdict, err = judge.Judge(r.observation, r.transcripts.source(ctx)); err != nil {
			return err
		}
		if news, err = r.isNews(ctx, r.capability, verdict.Free); err != nil {
			return err
		}
	}
	id := r.job.Args.ProbeID
	return jobs.FinishBatch(ctx, r.DB, r.job, func(tx pgx.Tx, batch *pgx.Batch) error {
		r.releaseSeller(batch, r.handshake.Steps)
		// What an endpoint says to its first request is kept even if it has no terms, so that the operator can see why.
		if !news && r.trigger != judge.AfterImport {
			batch.Queue(`DELETE FROM probes WHERE id = $1 AND state = 'drawn'`, id)
			return nil
		}
		evidence.QueuePutAll(batch, r.transcripts.unstored)
		r.countKept(batch, r.capability.Seller(), r.handshake.Steps)
		r.remember(batch)
		if news && r.before != nil && r.trigger != judge.Confirmation {
			due := r.started.Add(max(confirmAfter, askedToWait(*r.handshake.Last(), r.started)))
			catalog.QueueExtraProbes(batch, []string{r.capability.ID}, catalog.Extra{Trigger: judge.Confirmation, DueAt: due})
		}
		outcome := unpaidOnly
		if r.after == nil {
			outcome = noTerms
		}
		return conclude(ctx, tx, batch, id, "drawn", outcome, r.observation, verdict)
	})
}

// isNews reports whether an unpaid request shows a change, or is the second to show it.
func (p *prober) isNews(ctx context.Context, c catalog.Capability, now *judge.Entry) (bool, error) {
	if now == nil {
		return false, nil
	}
	hashes, err := postgres.Column[string](ctx, p.DB, `
		SELECT hash FROM entries e WHERE capability_id = $1 AND tier = $2 AND NOT EXISTS (SELECT FROM corrections c WHERE c.entry = e.hash)
		ORDER BY at DESC LIMIT 3`, c.ID, scoring.Liveness)
	if err != nil {
		return false, err
	}
	documents, err := evidence.GetAll(ctx, p.DB, hashes)
	if err != nil {
		return false, err
	}
	var earlier []judge.Entry
	payees := map[string]bool{}
	for _, hash := range hashes {
		var e judge.Entry
		if json.Unmarshal(documents[hash], &e) != nil {
			continue // it is withheld
		}
		if e, err = p.onRailOf(ctx, *now, e); err != nil {
			return false, err
		}
		earlier = append(earlier, e)
		payees[payeeOf(e)] = true
	}
	// A seller that names a new payee each time would otherwise be news at every request.
	delete(payees, "")
	rotates := len(payees) == 3 && payeeOf(*now) != payeeOf(earlier[0])
	differs := func(e judge.Entry) bool {
		return gist(c, e) != gist(c, *now) || !rotates && payeeOf(e) != payeeOf(*now)
	}
	return len(earlier) == 0 || slices.ContainsFunc(earlier[:min(2, len(earlier))], differs), nil
}

// onRailOf returns an earlier result with the offer that its terms made on today's rail, if they made one.
// A paid probe may have chosen another rail than an unpaid request shows, which must neither pass for a change nor hide one.
func (p *prober) onRailOf(ctx context.Context, today, earlier judge.Entry) (judge.Entry, error) {
	if today.Offer == nil || earlier.Offer == nil ||
		today.Offer.Network == earlier.Offer.Network && today.Offer.Method == earlier.Offer.Method {
		return earlier, nil
	}
	last := earlier.Observed.Handshake[len(earlier.Observed.Handshake)-1]
	stored, err := evidence.GetAll(ctx, p.DB, []string{last.ResponseHash})
	reading, _ := judge.ReadTermsWith(earlier.Observed.Described, last.Ending, stored[last.ResponseHash])
	if o, found := reading.RailBy(today.Offer.Method, today.Offer.Network); found && o.Method == today.Offer.Method {
		earlier.Offer, earlier.Quote, earlier.Listed = &judge.Offer{PayTo: o.PayTo}, &o.Amount, &o.Amount
	}
	return earlier, err
}

// gist is what a buyer learns from an unpaid request, apart from the payee.
func gist(c catalog.Capability, e judge.Entry) string {
	var price string
	// Each of several inputs may have its own price, so then only a price unlike that input's last one tells anything.
	if e.Offer != nil && (len(c.Inputs) < 2 || *e.Quote != *e.Listed) {
		price = *e.Quote
	}
	// A defect's wording may quote the seller, and differ at each request.
	var codes []string
	for _, d := range e.Defects {
		codes = append(codes, d.Code)
	}
	return fmt.Sprintf("%q %q %q", codes, price, e.SchemaHash)
}

func payeeOf(e judge.Entry) string {
	if e.Offer == nil {
		return ""
	}
	return rails.Fold(e.Offer.PayTo)
}

// dropOldNews leaves out a follow-up's unpaid result if a free check would not have kept it. The paid result cites the same request.
func (p *prober) dropOldNews(ctx context.Context, o judge.Observation, v *judge.Verdict) {
	if o.Trigger != judge.FollowUp || v.Paid == nil {
		return
	}
	// It only saves space, so after an error the result stays.
	if c, err := catalog.Get(ctx, p.DB, o.CapabilityID); err == nil {
		if news, err := p.isNews(ctx, c, v.Free); err == nil && !news {
			v.Free = nil
		}
	}
}
