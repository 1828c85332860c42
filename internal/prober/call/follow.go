package call

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
)

const (
	// EarlyPolls is how long a job is polled at short pauses, which double from firstPause to ShortPause.
	EarlyPolls = 5 * time.Minute
	firstPause = 250 * time.Millisecond
	// ShortPause is the longest pause between early polls.
	ShortPause = 15 * time.Second
	// Later pauses are an eighth of the job's age, up to longestPause.
	longestPause = 5 * time.Minute

	pollDeadline     = 30 * time.Second
	downloadDeadline = 5 * time.Minute
	// These bound what a seller can make us keep by stalling.
	maxKeptBytes, maxKeptSteps = 4 << 20, 64
)

// Follower makes the unpaid requests that follow a paid one: redirects, polls and downloads.
// It is stored between them, so that a job outlives the process that paid for it.
type Follower struct {
	// Method, Headers and Body are those of the paid request, without the payment.
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	// Pause is the wait before the next request, and Paused the sum of the earlier waits.
	Pause  time.Duration `json:"pause"`
	Paused time.Duration `json:"paused"`
	// Age is the time spent on waits and requests so far, and Unkept the part of it that
	// no kept step accounts for yet.
	Age       time.Duration `json:"age"`
	Unkept    time.Duration `json:"unkept"`
	KeptBytes int           `json:"kept_bytes"`
	KeptSteps int           `json:"kept_steps"`
	// WasLate means that a late step has been kept.
	WasLate bool `json:"was_late"`
}

// NewFollower starts from the request that was paid for.
func NewFollower(paid wire.Request) *Follower {
	return &Follower{Method: paid.Method, Headers: paid.Headers, Body: paid.Body}
}

// Plan sets the pause after the last step, and reports whether another request is to be
// made within the time that is left.
func (f *Follower) Plan(trail *judge.Trail, last Step, now time.Time, left time.Duration) bool {
	next, more := trail.Next()
	switch {
	case !more, f.KeptBytes > maxKeptBytes, f.KeptSteps >= maxKeptSteps:
		return false
	case next.Repeats && !next.SameOrigin && f.Method != http.MethodGet:
		// A seller must not be able to have us post to a third party.
		return false
	case !next.Poll:
		f.Pause = 0
		return true
	}
	f.Pause = min(f.Paused+firstPause, ShortPause)
	if f.Age >= EarlyPolls && !next.Missing {
		f.Pause = min(f.Age/8, longestPause)
	}
	f.Pause = max(f.Pause, last.RetryAfter(now))
	return f.Pause <= left
}

// Follow makes the next request, and adds its answer to the trail. It reports whether the
// answer is news: one that says again that a job is running need not be kept.
func (c Caller) Follow(ctx context.Context, f *Follower, trail *judge.Trail, late bool) (step Step, news bool) {
	next, _ := trail.Next()
	step = c.Fetch(ctx, f, next, late)
	news = f.Take(trail, &step)
	return step, news
}

// Fetch is the first half of Follow, which waits for the seller and needs no trail.
func (c Caller) Fetch(ctx context.Context, f *Follower, next judge.Request, late bool) Step {
	client, deadline := c.Wire, downloadDeadline
	if !next.SameOrigin && c.Elsewhere != nil {
		client = *c.Elsewhere
	}
	if next.Poll {
		deadline = pollDeadline
	}
	step := newStep(client.Do(ctx, f.request(next), c.within(deadline)))
	// A seller that has our money could otherwise void the probe, through its DNS or with a link that we deny.
	if ctx.Err() == nil && wire.NoRoute(step.Err) {
		step.Ending = judge.Cut
	} else if step.Denied() {
		step.Ending = judge.AddressRefused
	}
	late = late || client.Stalls.Since(step.Started.Add(-min(f.Pause, ShortPause)))
	step.Waited, step.Late = f.Unkept+f.Pause, late
	f.Paused, f.Age, f.Unkept = f.Paused+f.Pause, f.Age+f.Pause+step.Elapsed, step.Waited+step.Elapsed
	return step
}

// Take is the second half of Follow.
func (f *Follower) Take(trail *judge.Trail, step *Step) (news bool) {
	next, _ := trail.Next()
	wasAway := trail.Late()
	// A request that failed on our side delays the next one, and a result may expire meanwhile.
	step.Late = step.Late || step.Ending == judge.OurFailure
	trail.Add(Steps{*step}.Exchanges()[0], step.Reply)
	after, more := trail.Next()
	unchanged := more && next.Poll && after.Poll && !next.Missing && !after.Missing && after.URL.String() == next.URL.String()
	// The judge needs the first late poll, and each that begins an absence of ours or shows that it did no harm.
	news = !unchanged || step.Late && !f.WasLate || trail.Late() != wasAway
	f.WasLate = f.WasLate || step.Late
	if news {
		f.Unkept, f.KeptBytes, f.KeptSteps = 0, f.KeptBytes+len(step.Response), f.KeptSteps+1
	}
	return news
}

func (f *Follower) request(next judge.Request) wire.Request {
	request := wire.Request{Method: http.MethodGet, URL: next.URL}
	if !next.SameOrigin {
		return request
	}
	request.Headers = maps.Clone(f.Headers)
	if next.Repeats {
		request.Method, request.Body = f.Method, f.Body
		return request
	}
	maps.DeleteFunc(request.Headers, func(name, _ string) bool { return strings.EqualFold(name, "content-type") })
	return request
}
