package probe

import (
	"context"
	"errors"
	"net/url"
	"syscall"
	"time"

	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/probe/internal/call"
)

const (
	witnessTimeout = 10 * time.Second
	// witnesses is how many unrelated sellers are tried. If that many all fail,
	// the fault is ours even while an RPC answers, as a node on this machine would.
	witnesses = 3
	// offlinePause is how long draws wait before our network is tried again.
	offlinePause = time.Minute
)

// excuse takes the blame for a silent seller if our own network is the cause,
// or might be.
func (r *run) excuse(ctx context.Context, step *call.Step) {
	if step.Err != nil {
		r.log.Info("no whole answer", "capability", r.capability.ID, "error", step.Err)
	}
	if !step.Silent() {
		return
	}
	down, err := r.networkDown(ctx, step)
	if err != nil {
		r.log.Warn("could not tell whether our own network is up", "error", err)
	}
	if down || err != nil {
		step.Ending = judge.OurFailure
	}
}

func (r *run) networkDown(ctx context.Context, step *call.Step) (bool, error) {
	origins, err := postgres.Column[string](ctx, r.DB, `
		SELECT answered_origin FROM sellers WHERE answered_at IS NOT NULL AND seller <> $1 ORDER BY answered_at DESC LIMIT $2`,
		r.capability.Seller(), witnesses)
	if err != nil {
		return false, err
	}
	if time.Since(step.Started)-step.Elapsed > witnessTimeout {
		// The same outage may have kept us from the database until it was over.
		return true, nil
	}
	// The RPC does not go through a proxy, so it is no witness for one.
	askChains := len(r.Chains) > 0 && r.Settings.Proxy == ""
	if len(origins) == 0 && !askChains {
		// With nobody to ask, only the seller's own machine can show that we got through.
		return step.Response == nil && !errors.Is(step.Err, syscall.ECONNREFUSED) && !errors.Is(step.Err, syscall.ECONNRESET), nil
	}
	var up bool
	r.gate.outside(func() {
		up = r.anySellerAnswers(ctx, origins) || len(origins) < witnesses && askChains && r.anyChainAnswers(ctx)
	})
	if up {
		// The network may have been down for another probe while this one waited.
		var wasDown bool
		err := r.DB.QueryRow(ctx, `SELECT offline_until > $1 FROM instance`, r.started).Scan(&wasDown)
		return wasDown, err
	}
	r.log.Warn("our own network seems to be down: pausing draws", "for", offlinePause)
	_, err = r.DB.Exec(ctx, `UPDATE instance SET offline_until = $1`, r.Clock.Now().Add(offlinePause))
	return true, err
}

// anySellerAnswers only connects. No request is sent, so nobody's pace is touched.
func (r *run) anySellerAnswers(ctx context.Context, origins []string) bool {
	ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
	defer cancel()
	answers := make(chan bool, len(origins))
	for _, origin := range origins {
		go func() {
			target, _ := url.Parse(origin) // it is normalised
			conn, err := r.Wire.Connect(ctx, target)
			if err == nil {
				conn.Close()
			}
			answers <- err == nil
		}()
	}
	for range origins {
		if <-answers {
			return true
		}
	}
	return false
}

func (r *run) anyChainAnswers(ctx context.Context) bool {
	for _, reader := range r.Chains {
		if _, err := reader.Head(ctx); err == nil {
			return true
		}
	}
	return false
}
