package probe

import (
	"context"
	"net/http"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
)

// sellsByPost reports whether a capability whose GET was only our guess turns
// out to be sold by POST.
func (r *run) sellsByPost(ctx context.Context) bool {
	c := r.capability
	if !c.MethodAssumed || r.before != nil || !r.handshake.MayNeedPost() || r.Rules.Denies(http.MethodPost, c.URL) {
		return false
	}
	post := capability.Address{Method: http.MethodPost, URL: c.URL}
	var h call.Handshake
	r.gate.outside(func() { h = r.caller.Handshake(ctx, post, capability.Input{Source: capability.NoInput}) })
	return h.Quotes() || h.First != nil
}

// switchToPost ends the probe with no entry, since the wrong guess was ours.
func (r *run) switchToPost(ctx context.Context) error {
	return jobs.FinishBatch(ctx, r.DB, r.job, func(tx pgx.Tx, batch *pgx.Batch) error {
		if err := catalog.UsePost(ctx, tx, r.capability.ID, r.Clock.Now()); err != nil {
			return err
		}
		evidence.QueuePutAll(batch, r.transcripts.unstored)
		r.releaseSeller(batch, r.handshake.Steps)
		return conclude(ctx, tx, batch, r.job.Args.ProbeID, "drawn", call.WrongMethod, r.observation, judge.Verdict{})
	})
}
