package probe

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	// refusalsInARow is how often an endpoint refuses an empty request before we conclude that it needs an input.
	refusalsInARow = 3
	// retryEmptyAfter is when a paid empty request is tried again, in case the seller has come to accept it.
	retryEmptyAfter = 14 * 24 * time.Hour
)

// pastProbe has an observation only if no entry holds it, so one that was charged has none.
type pastProbe struct {
	DrawnAt      time.Time
	Inconclusive string
	Observation  *judge.Observation
}

// allRefusedEmpty reports whether there are count probes, and each sent no input and was refused for this reason.
func allRefusedEmpty(probes []pastProbe, count int, reason string) bool {
	return len(probes) == count && !slices.ContainsFunc(probes, func(p pastProbe) bool {
		return p.Inconclusive != reason || p.Observation == nil || p.Observation.InputSource != string(capability.NoInput)
	})
}

// refusesEmptyPurchase reports whether the input is empty, and the endpoint has lately kept refusing paid requests that were.
// A refusal that was charged does not count: it is evidence against the seller, who must not be able to end the probes with it.
func (p *prober) refusesEmptyPurchase(ctx context.Context, id string, in capability.Input) (bool, error) {
	if in.Source != capability.NoInput {
		return false, nil
	}
	last, err := postgres.All[pastProbe](ctx, p.DB, `
		SELECT drawn_at, coalesce(inconclusive, '') AS inconclusive, observation FROM probes
		WHERE capability_id = $1 AND state = 'done' AND outcome = $2 AND trigger IN ('scheduled', 'operator')
		ORDER BY drawn_at DESC LIMIT $3`, id, outcomePaid, refusalsInARow)
	return allRefusedEmpty(last, refusalsInARow, judge.RefusedOurInput) && p.Clock.Now().Sub(last[0].DrawnAt) < retryEmptyAfter, err
}

// finishWithoutTerms ends a probe of an endpoint that has never quoted a price. One that keeps refusing our
// empty request before it quotes needs an input.
func (r *run) finishWithoutTerms(ctx context.Context) error {
	h := r.handshake
	rejected := slices.Contains(h.Reading.Codes(), terms.InputRejected) && h.Last().Reply.Status != http.StatusMethodNotAllowed
	if !rejected || h.Input.Source != capability.NoInput {
		return r.finishUnpaid(ctx, noTerms)
	}
	// Such a probe is not judged, so only its transcript says how it ended.
	last, err := postgres.All[pastProbe](ctx, r.DB, `
		SELECT drawn_at, '' AS inconclusive, observation FROM probes
		WHERE capability_id = $1 AND state = 'done' AND outcome <> $2 ORDER BY drawn_at DESC LIMIT $3`,
		r.capability.ID, outcomeMissed, refusalsInARow-1)
	if err != nil {
		return err
	}
	for i, earlier := range last {
		if earlier.Observation == nil {
			break
		}
		// A transcript that can't be read, as when it was withheld, is no refusal.
		if verdict, err := judge.Judge(*earlier.Observation, r.transcripts.source(ctx)); err == nil {
			last[i].Inconclusive = verdict.Inconclusive
		}
	}
	if allRefusedEmpty(last, refusalsInARow-1, terms.InputRejected) {
		return r.finishUnpaid(ctx, call.NeedsInput)
	}
	return r.finishUnpaid(ctx, noTerms)
}
