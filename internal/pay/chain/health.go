package chain

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// shunFor is how long an endpoint that failed is asked last.
const shunFor = 30 * time.Second

// Health is what one process has seen of one endpoint. It holds no secret.
type Health struct {
	Network string `json:"network"`
	Host    string `json:"host"`
	// State is "unused", "ok", "lagging", "rate_limited" or "failing", by the last question put to it.
	State string `json:"state"`
	// Calls counts JSON-RPC calls, each member of a batch as one, as providers bill them.
	Calls int64 `json:"calls"`
	// Failures counts the questions that it could not answer.
	Failures    int64     `json:"failures"`
	RateLimited int64     `json:"rate_limited"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// FinalBlock is the last final block that it named.
	FinalBlock uint64    `json:"final_block"`
	FinalTime  time.Time `json:"final_time,omitzero"`
}

// Health describes each endpoint, in the configured order. It makes no call.
func (r *Reader) Health() []Health {
	all := make([]Health, len(r.endpoints))
	for i, e := range r.endpoints {
		e.note(func(h *Health) { all[i] = *h })
	}
	return all
}

// Health describes the endpoints of every network.
func (rs Readers) Health() []Health {
	all := []Health{}
	for _, network := range slices.Sorted(maps.Keys(rs)) {
		all = append(all, rs[network].Health()...)
	}
	return all
}

func (e *endpoint) note(change func(*Health)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.health)
}

func (e *endpoint) succeeded() {
	e.note(func(h *Health) {
		// Only a fresh final block shows that a node has caught up.
		h.State = "ok"
		if e.final.lagging {
			h.State = "lagging"
		}
	})
}

// failed notes an error in the endpoint's health, and returns it fit to be shown.
func (e *endpoint) failed(err error) error {
	_, harmless := errors.AsType[declined](err)
	err = redacted{e.secrets.Replace(err.Error()), err}
	e.note(func(h *Health) {
		if harmless {
			return
		}
		h.LastError = err.Error()
		h.LastErrorAt = e.clock.Now()
		if !errors.Is(err, errLagging) {
			// Its last reading must not pass for a sign that it can be reached.
			e.final.machineAt = time.Time{}
		}
		switch {
		case errors.Is(err, errLagging):
			h.State = "lagging"
		case errors.Is(err, errRateLimited):
			h.State = "rate_limited"
		default:
			h.State = "failing"
			h.Failures++
		}
	})
	return fmt.Errorf("%s %s: %w", rpcOf(e.rail), e.host, err)
}

func (e *endpoint) shunned() (shunned bool) {
	e.note(func(h *Health) {
		shunned = h.State != "ok" && e.clock.Now().Before(h.LastErrorAt.Add(shunFor))
	})
	return shunned
}
