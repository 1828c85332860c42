package chain

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	stepTries = 4
	stepPause = 250 * time.Millisecond
)

// errLagging comes with an answer that is true but may be out of date. It is
// used only if no endpoint has a better one.
var errLagging = errors.New("its final block is far behind the present")

// session is one question's use of an endpoint.
type session struct {
	*endpoint
	// A patient session waits out a rate limit, having nowhere else to go.
	patient bool
	// searching marks a log search. Some providers refuse those alone as a rate limit, so its refusal pauses no other call.
	searching bool
}

// ask puts a question to each endpoint in turn, and then once more, patiently,
// to those that only asked us to slow down.
func ask[T any](ctx context.Context, c *Client, question func(session) (T, error)) (T, error) {
	var none T
	var outdated []T
	var failures []error
	queue := c.inOrder()
	for len(queue) > 0 {
		s := queue[0]
		queue = queue[1:]
		answer, err := none, s.verify(ctx)
		if err == nil {
			answer, err = question(s)
		}
		if err == nil {
			s.succeeded()
			return answer, nil
		}
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		err = s.failed(err)
		switch {
		case errors.Is(err, errLagging):
			outdated = append(outdated, answer)
		case errors.Is(err, errRateLimited) && !s.patient:
			queue = append(queue, session{endpoint: s.endpoint, patient: true})
		default:
			failures = append(failures, err)
		}
	}
	if len(outdated) > 0 {
		return outdated[0], nil
	}
	return none, errors.Join(failures...)
}

// persist is ask for one step of a long piece of work, which a passing fault should not end.
func persist[T any](ctx context.Context, c *Client, question func(session) (T, error)) (T, error) {
	for try := 1; ; try++ {
		answer, err := ask(ctx, c, question)
		if _, final := errors.AsType[declined](err); err == nil || final || try == stepTries {
			return answer, err
		}
		if err := c.clock.Wait(ctx, stepPause<<try); err != nil {
			return answer, err
		}
	}
}

// inOrder lists the endpoints as configured, but with those that failed lately last.
func (c *Client) inOrder() []session {
	var sound, shunned []session
	for _, e := range c.endpoints {
		if e.shunned() {
			shunned = append(shunned, session{endpoint: e})
		} else {
			sound = append(sound, session{endpoint: e})
		}
	}
	return slices.Concat(sound, shunned)
}
