// Package call makes a probe's requests. The scheduled prober and `teppi check`
// both go through it, so a seller can't tell them apart.
package call

import (
	"crypto/rand"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
)

const longestRetryAfter = 24 * time.Hour

// Caller makes requests.
type Caller struct {
	Wire wire.Client
	// Elsewhere, if set, makes the requests that a seller sends to another origin.
	Elsewhere *wire.Client
	Clock     clock.Clock
	// Patience, if set, shortens every deadline to at most this long.
	Patience time.Duration
	// Described are the networks that can be paid on and are not built in.
	Described []terms.Network
}

func (c Caller) within(deadline time.Duration) time.Duration {
	if c.Patience > 0 {
		return min(deadline, c.Patience)
	}
	return deadline
}

// Step is one exchange.
type Step struct {
	wire.Result
	Waited time.Duration
	// Late means that the request was made well after it was due.
	Late bool
	// Reply has status 0 if no head arrived.
	Reply transcript.Response
}

func newStep(r wire.Result) Step {
	reply, _ := transcript.ParseResponse(r.Response)
	return Step{Result: r, Reply: reply}
}

// Silent reports whether no whole answer came, for a cause that may lie on either side.
func (s Step) Silent() bool { return s.Ending == judge.TimedOut || s.Ending == judge.Cut }

// Denied reports whether the operator's deny list kept the request from being sent.
func (s Step) Denied() bool { return errors.Is(s.Err, wire.ErrDenied) }

// NewProbeID makes a random id.
func NewProbeID() string { return "prb_" + strings.ToLower(rand.Text()[:16]) }

// Steps are a request and whatever followed from it.
type Steps []Step

// Last is the step that is judged.
func (s Steps) Last() *Step { return &s[len(s)-1] }

// Transcripts returns every request and response.
func (s Steps) Transcripts() [][]byte {
	var all [][]byte
	for _, step := range s {
		for _, message := range [][]byte{step.Request, step.Response} {
			if message != nil {
				all = append(all, message)
			}
		}
	}
	return all
}

// Exchanges describes the steps for the judge. Errors are left out, since their
// text can hold our own address.
func (s Steps) Exchanges() []judge.Exchange {
	hash := func(message []byte) string {
		if message == nil {
			return ""
		}
		return digest.Of(message)
	}
	milliseconds := func(d time.Duration) float64 { return float64(d.Microseconds()/100) / 10 }
	exchanges := make([]judge.Exchange, len(s))
	for i, step := range s {
		exchanges[i] = judge.Exchange{
			RequestHash: hash(step.Request), ResponseHash: hash(step.Response),
			WaitedMS: milliseconds(step.Waited), ElapsedMS: milliseconds(step.Elapsed), Ending: step.Ending, Late: step.Late,
		}
	}
	return exchanges
}

// RetryAfter is how long the seller asked to be left alone, up to a day.
func (s Step) RetryAfter(now time.Time) time.Duration {
	wait, _ := fetch.RetryAfter(s.Reply.Header, now)
	return min(wait, longestRetryAfter)
}

// onSameOrigin resolves a reference that a seller gave, unless it leads elsewhere.
func onSameOrigin(from *url.URL, reference string) (*url.URL, bool) {
	to, err := from.Parse(strings.TrimSpace(reference))
	if err != nil || reference == "" {
		return nil, false
	}
	here, _ := capability.NormalizeURL(from.Scheme + "://" + from.Host)
	there, _ := capability.NormalizeURL(to.Scheme + "://" + to.Host)
	to.Host, to.User = from.Host, nil
	return to, here == there
}
