package probe

import "sync"

// busyAtOnce is enough probes to keep the database and the processors at work.
const busyAtOnce = 24

// gate lets a probe begin only while few others are busy. One that waits for a
// seller is not busy, so thousands may hang, and yet a backlog of draws can
// neither drain the database pool nor add our own delay to a seller's latency.
type gate struct {
	mu   sync.Mutex
	room sync.Cond
	busy int
}

func newGate() *gate {
	g := new(gate)
	g.room.L = &g.mu
	return g
}

func (g *gate) enter() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.busy >= busyAtOnce {
		g.room.Wait()
	}
	g.busy++
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy--
	if g.busy < busyAtOnce {
		g.room.Signal()
	}
}

// outside runs a wait for others. Coming back never waits, since the probe may
// hold a paid answer that is not stored yet.
func (g *gate) outside(wait func()) {
	g.leave()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.busy++
	}()
	wait()
}
