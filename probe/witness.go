package probe

import (
	"context"
	"errors"
	"net/url"
	"syscall"
	"time"

	"github.com/teppi/teppi/internal/db/instance"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/prober/call"
	"github.com/teppi/teppi/internal/rules/judge"
)

const (
	witnessTimeout = 10 * time.Second
	// witnesses is how many other sellers we try to reach, to show that our own network is up.
	witnesses = 5
	// establishedAfter keeps sellers that were listed only lately from being the first choice.
	establishedAfter = 14 * 24 * time.Hour
	// freshHead is the age of the oldest block that shows a working network. A node on this
	// machine goes on answering in an outage, but it gets no new blocks.
	freshHead = 20 * time.Second
	// offlinePause is how long scheduled probes wait before our network is tried again.
	offlinePause = time.Minute
)

// checkOurNetwork takes the blame for a silent seller if our own network is the cause, or
// might be. The request to that seller was made at or after since.
func (p *prober) checkOurNetwork(ctx context.Context, step *call.Step, seller string, since time.Time) {
	if step.Err != nil {
		p.Log.Info("no whole answer", "seller", seller, "error", step.Err)
	}
	if !step.Silent() || step.NetworkTested {
		return
	}
	down, err := p.networkDown(ctx, step, seller, since)
	if err != nil {
		p.Log.Warn("could not tell whether our own network is up", "error", err)
	}
	if down || err != nil {
		step.Ending = judge.OurFailure
	}
}

func (p *prober) networkDown(ctx context.Context, step *call.Step, seller string, since time.Time) (bool, error) {
	// They are picked at random, so that a seller can't arrange for our witnesses to be down.
	origins, err := postgres.Column[string](ctx, p.DB, `
		SELECT answered_origin FROM sellers s WHERE answered_at IS NOT NULL AND seller <> $1
		ORDER BY EXISTS (SELECT FROM capabilities c WHERE c.seller = s.seller AND NOT c.asked AND c.added_at < $2) DESC, random() LIMIT $3`,
		seller, since.Add(-establishedAfter), witnesses)
	if err != nil {
		return false, err
	}
	if time.Since(step.Started)-step.Elapsed > witnessTimeout {
		// The same outage may have kept us from the database until it was over.
		return true, nil
	}
	readers := p.Chains
	if p.Settings.Proxy != "" {
		// The RPC does not go through the proxy, so it is no witness for it.
		readers = nil
	}
	if len(origins)+len(readers) == 0 {
		// With nobody to ask, only the seller's own machine can show that we got through.
		return step.Response == nil && !errors.Is(step.Err, syscall.ECONNREFUSED) && !errors.Is(step.Err, syscall.ECONNRESET), nil
	}
	if p.anyAnswers(ctx, origins, readers) {
		// The network may have been down for another probe while this one waited.
		return postgres.Value[bool](ctx, p.DB, `SELECT offline_until > $1 FROM instance`, since)
	}
	p.Log.Warn("our own network seems to be down: pausing scheduled probes", "for", offlinePause)
	return true, instance.SetOffline(ctx, p.DB, p.Clock.Now().Add(offlinePause))
}

// anyAnswers asks all at once. It only connects to a seller and sends no request, so nobody's pace is touched.
func (p *prober) anyAnswers(ctx context.Context, origins []string, readers pay.Readers) bool {
	ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
	defer cancel()
	answers := make(chan bool, len(origins)+len(readers))
	for _, origin := range origins {
		go func() {
			target, _ := url.Parse(origin) // it is normalised
			conn, err := p.Wire.Connect(ctx, target)
			if err == nil {
				conn.Close()
			}
			answers <- err == nil
		}()
	}
	for _, reader := range readers {
		go func() {
			head, err := reader.Head(ctx)
			answers <- err == nil && p.Clock.Now().Sub(head.At) <= freshHead
		}()
	}
	for range cap(answers) {
		if <-answers {
			return true
		}
	}
	return false
}
