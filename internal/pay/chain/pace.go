package chain

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
)

const (
	// After a provider has limited us, calls are this far apart for a while. The
	// strictest public endpoints take five a second.
	slowGap = 250 * time.Millisecond
	slowFor = time.Minute

	// A patient session sits out a pause up to longestWait, and a queue up to longestQueue.
	// Any other goes to the next endpoint, unless the queue is short.
	longestWait  = 10 * time.Second
	longestQueue = time.Minute
	shortQueue   = 2 * time.Second
	// longestPause bounds what a provider's Retry-After can ask of us.
	longestPause = 5 * time.Minute
)

// pace gives calls their turns at a provider that limits our rate.
type pace struct {
	mu                     sync.Mutex
	pausedUntil, slowUntil time.Time
	next                   time.Time
	words                  string
}

func (p *pace) pause(now time.Time, limit rateLimit) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pausedUntil, p.words = now.Add(limit.pause), limit.words
	p.slowUntil = p.pausedUntil.Add(slowFor)
}

func (p *pace) slowed(now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return now.Before(p.slowUntil)
}

// await returns when it is the turn of a request, or at once with a rateLimit if that is too far off.
func (p *pace) await(ctx context.Context, clk clock.Clock, calls int, patient bool) error {
	now := clk.Now()
	turn, err := p.reserve(now, calls, patient)
	if err != nil || !turn.After(now) {
		return err
	}
	return clk.Wait(ctx, turn.Sub(now))
}

func (p *pace) reserve(now time.Time, calls int, patient bool) (time.Time, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !now.Before(p.slowUntil) {
		return now, nil
	}
	pause := p.pausedUntil.Sub(now)
	queue := p.next.Sub(now)
	wait := max(pause, queue, 0)
	if pause > longestWait || queue > longestQueue || !patient && (pause > 0 || queue > shortQueue) {
		return now, rateLimit{wait, p.words}
	}
	p.next = now.Add(wait + time.Duration(calls)*slowGap)
	return now.Add(wait), nil
}

// searchLimit is a rate limit in answer to a log search.
type searchLimit struct {
	asked time.Duration
	words string
}

func (l searchLimit) Error() string { return l.words }

// logGate keeps log searches from a provider that refuses them, for twice as long after each refusal in a row.
type logGate struct {
	mu    sync.Mutex
	rest  time.Duration
	until time.Time
	why   error
}

func (g *logGate) closed(now time.Time) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Before(g.until) {
		return g.why
	}
	return nil
}

// record notes how a search ended, and turns a refusal into errNoLogs.
func (g *logGate) record(now time.Time, err error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit, limited := errors.AsType[searchLimit](err)
	switch {
	case err == nil:
		g.rest = 0
	case limited || refused(err) && !behind(err):
		g.rest = min(max(2*g.rest, time.Second, limit.asked), limitMemory)
		g.until, g.why = now.Add(g.rest), declined{fmt.Errorf("%w: %s", errNoLogs, err.Error())}
		return g.why
	}
	return err
}
