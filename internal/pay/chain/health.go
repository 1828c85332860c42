package chain

import (
	"errors"
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/pay"
)

// shunFor is how long an endpoint that failed is asked last.
const shunFor = 30 * time.Second

// Health describes each endpoint, in the configured order. It makes no call.
func (c *Client) Health() []pay.Health {
	all := make([]pay.Health, len(c.endpoints))
	for i, e := range c.endpoints {
		e.note(func(h *pay.Health) { all[i] = *h })
	}
	return all
}

func (e *endpoint) note(change func(*pay.Health)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.health)
}

func (e *endpoint) succeeded() {
	e.note(func(h *pay.Health) {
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
	e.note(func(h *pay.Health) {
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
	e.note(func(h *pay.Health) {
		shunned = h.State != "ok" && e.clock.Now().Before(h.LastErrorAt.Add(shunFor))
	})
	return shunned
}
