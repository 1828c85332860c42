package probe

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
)

// leaseMemory counts a job's answers against probe.memory_mb until release is called. If a silent seller's answer has to
// wait for memory, our own network is tested first, since a later test would show nothing.
func (p *prober) leaseMemory(ctx context.Context, seller string, since time.Time) (leased context.Context, release func()) {
	return p.Wire.Memory.Lease(ctx, func(result *wire.Result) {
		step := call.Step{Result: *result}
		p.checkOurNetwork(context.WithoutCancel(ctx), &step, seller, since)
		result.Ending, result.NetworkTested = step.Ending, true
	})
}

// readTrail works out from the stored answers what is left to fetch.
func (f *following) readTrail(ctx context.Context) (*judge.Trail, error) {
	release, err := f.Wire.Memory.Judging(ctx, f.Weight)
	if err != nil {
		return nil, err
	}
	defer release()
	return judge.NewTrail(f.Observation, newTranscripts(f.DB).source(ctx))
}

// countKept charges stored steps to the seller's daily allowance.
func (p *prober) countKept(batch *pgx.Batch, seller string, steps call.Steps) {
	var bytes int
	for _, message := range steps.Transcripts() {
		bytes += len(message)
	}
	catalog.QueueKept(batch, seller, bytes, p.Settings.SellerMBPerDay, p.Clock.Now())
}

// queueWeight notes the memory that the jobs which read these steps again must wait for.
func queueWeight(batch *pgx.Batch, probeID string, steps call.Steps) {
	var weight int64
	for _, step := range steps {
		weight += step.Weight
	}
	if weight > 0 {
		batch.Queue(`UPDATE probes SET weight = weight + $2 WHERE id = $1`, probeID, weight)
	}
}

// honourRetryAfter holds a seller that says it is overloaded. On any other status, the header asks nothing of its other endpoints.
func (r *run) honourRetryAfter(batch *pgx.Batch, last call.Step, now time.Time) {
	status, wait := last.Reply.Status, askedToWait(last, now)
	if !r.trigger.Graded() {
		// A seller can bring such a probe about, and must not be able to make its scheduled probes be missed that way.
		wait = min(wait, r.Settings.MissedAfter.Duration/4)
	}
	if wait > 0 {
		because := fmt.Sprintf("It answered %d %s, and its Retry-After header asked Teppi to wait.", status, http.StatusText(status))
		catalog.QueueHold(batch, catalog.Hold{Seller: r.capability.Seller(), Until: now.Add(wait), Because: because})
	}
}

func askedToWait(last call.Step, now time.Time) time.Duration {
	if status := last.Reply.Status; status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0
	}
	return last.RetryAfter(now)
}
