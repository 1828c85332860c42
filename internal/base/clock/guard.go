package clock

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// largestStep is the most by which the machine's clock may be set without that counting as a jump.
	largestStep = 5 * time.Second
	// A block may be dated this far after our time, or this far before it.
	mostBehind = 15 * time.Second
	mostAhead  = 2 * time.Minute
	// A chain whose newest block has not changed for stuckAfter tells nothing of the time,
	// unless no chain has ever agreed with us and that block is older than longestHalt.
	stuckAfter  = 15 * time.Second
	longestHalt = 24 * time.Hour
	// With no chain to ask, a jump of up to longestSleep is believed once it has lasted for settledAfter.
	settledAfter = 10 * time.Minute
	longestSleep = 7 * 24 * time.Hour
)

// Guard is a Clock that does not follow the machine's when that jumps, or disagrees with the chain.
// It counts on from the last time that it trusted, by the monotonic clock.
type Guard struct {
	machine Clock
	uptime  func() time.Duration
	trust   atomic.Pointer[trust]

	mu        sync.Mutex
	confirmed bool
	// jump is how far the machine's clock has been from ours since the uptime jumpedAt.
	jump, jumpedAt time.Duration
	heads          map[string]sighting
}

// trust ties a time to an uptime. A chain that disagrees leaves its objection here.
type trust struct {
	at        time.Time
	uptime    time.Duration
	objection string
}

type sighting struct {
	head   time.Time
	uptime time.Duration
}

// NewGuard guards the machine's clock with uptime, which must never jump. If that is nil, the monotonic clock is used.
func NewGuard(machine Clock, uptime func() time.Duration) *Guard {
	if uptime == nil {
		began := time.Now()
		uptime = func() time.Duration { return time.Since(began) }
	}
	g := &Guard{machine: machine, uptime: uptime, heads: map[string]sighting{}}
	g.trust.Store(&trust{at: machine.Now(), uptime: uptime()})
	return g
}

func (g *Guard) read() (machine, counted time.Time, objection string) {
	t := g.trust.Load()
	return g.machine.Now(), t.at.Add(g.uptime() - t.uptime), t.objection
}

// Now returns the machine's time while that is trusted.
func (g *Guard) Now() time.Time {
	machine, counted, _ := g.read()
	if machine.Sub(counted).Abs() > largestStep {
		return counted
	}
	return machine
}

// Wait implements Clock.
func (g *Guard) Wait(ctx context.Context, d time.Duration) error { return g.machine.Wait(ctx, d) }

// Doubt says why the machine's clock is not trusted, or returns "".
func (g *Guard) Doubt() string {
	machine, counted, objection := g.read()
	if jump := machine.Sub(counted); objection == "" && jump.Abs() > largestStep {
		return "This machine's clock jumped " + distance(jump, "ahead", "back") + "."
	}
	return objection
}

// Chain is a named source of the newest block's time.
type Chain struct {
	Name string
	Head func(context.Context) (time.Time, error)
}

// Compare holds the machine's clock against each chain in turn. One that agrees is enough.
func (g *Guard) Compare(ctx context.Context, chains []Chain) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var answered bool
	var objection string
	for _, c := range chains {
		asked := g.machine.Now()
		head, err := c.Head(ctx)
		if err != nil {
			continue
		}
		answered = true
		now := g.machine.Now()
		ahead, behind := asked.Sub(head) > mostAhead, head.Sub(now) > mostBehind
		switch {
		case now.Sub(asked).Abs() > mostAhead:
			return // the clock jumped, or we stalled, while we asked
		case !ahead && !behind:
			g.confirmed, g.jump = true, 0
			g.trust.Store(&trust{at: now, uptime: g.uptime()})
			return
		case !g.confirmed && (behind || asked.Sub(head) > longestHalt):
			// No time was ever trusted, so the block's is the best that there is.
			g.trust.Store(&trust{at: head, uptime: g.uptime(), objection: g.trust.Load().objection})
		case ahead && g.stuck(c.Name, head):
			continue
		}
		objection = fmt.Sprintf("This machine's clock is %s the newest block of %s.", distance(now.Sub(head), "ahead of", "behind"), c.Name)
	}
	next := *g.trust.Load()
	if answered && (objection == "" || next.objection == "") {
		next.objection = objection
	}
	if machine, counted, _ := g.read(); next.objection == "" && g.believes(machine.Sub(counted)) {
		next.at, next.uptime = machine, g.uptime()
	}
	g.trust.Store(&next)
}

func (g *Guard) stuck(chain string, head time.Time) bool {
	if !g.heads[chain].head.Equal(head) {
		g.heads[chain] = sighting{head, g.uptime()}
	}
	return g.uptime()-g.heads[chain].uptime >= stuckAfter
}

// believes decides on a difference between the machine's clock and ours that no chain can speak to.
func (g *Guard) believes(jump time.Duration) bool {
	if (jump - g.jump).Abs() > largestStep {
		g.jump, g.jumpedAt = jump, g.uptime()
	}
	return jump.Abs() <= largestStep || jump.Abs() <= longestSleep && g.uptime()-g.jumpedAt >= settledAfter
}

func distance(d time.Duration, positive, negative string) string {
	direction := positive
	if d < 0 {
		direction = negative
	}
	if days := d.Abs().Round(24*time.Hour) / (24 * time.Hour); days > 2 {
		return fmt.Sprintf("%d days %s", days, direction)
	}
	return fmt.Sprintf("%s %s", d.Abs().Round(time.Second), direction)
}
