// Package gate lets a request through to a model host only while verifiers
// that you trust grade that host well.
//
// It reads the grades from the chain itself, not from the host. If they cannot
// be read, nothing is sent.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/standing"
)

const remember = 5 * time.Minute

// Status is a host's grade in one word.
type Status string

const (
	// Pass is a recent grade of at least 30 samples that is not below the
	// reference or, with no reference, is wholly above the floor.
	Pass Status = "pass"
	// Warn is a recent grade of fewer samples, or one that straddles the floor.
	// Given Config.Evidence, it is also the grade of a host that left most of a kind of case unanswered.
	Warn Status = "warn"
	// Fail is a recent grade wholly below the reference or, with none, the floor.
	// Given Config.Evidence, it is also the grade of a host that refuses a kind of case.
	Fail Status = "fail"
	// Unknown is no grade, or one more than 7 days old.
	Unknown Status = "unknown"
)

// Config names one host of one model, and whose word on it counts.
type Config struct {
	// RPC is the chain's JSON-RPC URL. FallbackRPC is optional.
	RPC, FallbackRPC string
	// Registry is the VerifierRegistry's address, which on Monad may be left empty.
	Registry string
	// Verifiers are addresses. The newest grade among them counts.
	Verifiers []string
	// Model is an id such as "z-ai/glm-5.3".
	Model string
	// Host is "erc8004:<chainId>:<agentId>", "openrouter:<tag>", "direct:<host>" or a 0x host key.
	Host string
	// Reference names the lab's own endpoint in the same way. If it is empty, the
	// gate uses the one that the host's grade names, where that can be found.
	Reference string
	// Evidence is the URL of the folder where the verifiers publish their bundles, such as
	// "https://verifier.example/evidence". It is optional. With it, the gate recounts each
	// new grade, and fails a host that refuses a kind of case which the reference answers.
	// The chain does not show that. If the bundle is missing or wrong, nothing is sent.
	Evidence string
	// FloorBps is the pass rate, in basis points, that the host must show when
	// no reference is named or the reference has no grade. Zero means 8000.
	FloorBps uint16
	// Allow lists the statuses that let a request through. Empty means Pass alone.
	Allow []Status
	// Now defaults to time.Now.
	Now func() time.Time
}

// RefusedError says that a request was not sent because of its host's status.
type RefusedError struct {
	Model, Host string
	Status      Status
	// Reason is set if the status comes from the evidence, and not from the chain alone.
	Reason string
}

func (e *RefusedError) Error() string {
	text := fmt.Sprintf("not sent: the grade of %s for %s reads %s", e.Host, e.Model, e.Status)
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	return text
}

// Gate guards the requests to one host. It is safe for concurrent use.
type Gate struct {
	config   Config
	question standing.Question
	chain    *onchain.Client
	last     atomic.Pointer[reading]
	evidence evidence
}

type reading struct {
	standing.Standing
	shown
	at time.Time
}

// New checks the config and asks the RPC which chain it serves.
func New(ctx context.Context, c Config) (*Gate, error) {
	question, err := standing.Parse(c.Model, c.Host, c.Reference, c.Verifiers)
	if err != nil {
		return nil, err
	}
	c.FloorBps = cmp.Or(c.FloorBps, grade.DefaultFloor)
	if c.FloorBps > 10000 {
		return nil, errors.New("the floor is in basis points, at most 10000")
	}
	c.Allow = slices.Clone(c.Allow)
	if len(c.Allow) == 0 {
		c.Allow = []Status{Pass}
	}
	for _, status := range c.Allow {
		if !slices.Contains([]Status{Pass, Warn, Fail, Unknown}, status) {
			return nil, fmt.Errorf("%q is not a status: there are pass, warn, fail and unknown", status)
		}
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.RPC == "" {
		return nil, errors.New("the gate needs the chain's RPC URL")
	}
	if c.Evidence != "" {
		if u, err := url.Parse(c.Evidence); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("the evidence is at %q, which is not an http or https URL", c.Evidence)
		}
	}
	where := onchain.Config{RPC: c.RPC, FallbackRPC: c.FallbackRPC}
	if c.Registry != "" {
		if where.Verifiers, err = onchain.ParseAddress(c.Registry); err != nil {
			return nil, fmt.Errorf("the registry: %w", err)
		}
	}
	chain, err := onchain.Dial(ctx, where)
	if err != nil {
		return nil, err
	}
	return &Gate{config: c, question: question, chain: chain}, nil
}

// Close releases the gate's connections to the chain.
func (g *Gate) Close() { g.chain.Close() }

// Status is the host's status now. Grades are remembered for five minutes, and
// errors never.
func (g *Gate) Status(ctx context.Context) (Status, error) {
	status, _, err := g.status(ctx)
	return status, err
}

func (g *Gate) status(ctx context.Context) (status Status, reason string, err error) {
	now := g.config.Now()
	last := g.last.Load()
	if last == nil || now.Sub(last.at).Abs() >= remember {
		if last, err = g.read(ctx, now); err != nil {
			return Unknown, "", fmt.Errorf("read the grade of %s: %w", g.config.Host, err)
		}
		g.last.Store(last)
	}
	status = Status(last.Status(g.config.FloorBps, last.omitted, now))
	if status == Fail && len(last.omitted.Refusals) > 0 {
		reason = fmt.Sprint("it refuses ", last.omitted.Refusals[0])
	} else if status == Warn && len(last.omitted.Gaps) > 0 {
		reason = "it answered too few cases of " + last.omitted.Untested()
	}
	return status, reason, nil
}

func (g *Gate) read(ctx context.Context, now time.Time) (r *reading, err error) {
	r = &reading{at: now}
	if r.Standing, err = g.question.Ask(ctx, g.chain); err != nil {
		return nil, err
	}
	if g.config.Evidence != "" && r.Grade != nil {
		if r.shown, err = g.evidence.of(ctx, g.config.Evidence, *r.Grade); err != nil {
			return nil, err
		}
	}
	return r, g.question.FindReference(ctx, g.chain, &r.Standing, r.referenceTag)
}

// Check returns nil if a request may be sent, and a *RefusedError if the status forbids it.
func (g *Gate) Check(ctx context.Context) error {
	status, reason, err := g.status(ctx)
	if err == nil && !slices.Contains(g.config.Allow, status) {
		return &RefusedError{Model: g.config.Model, Host: g.config.Host, Status: status, Reason: reason}
	}
	return err
}

// Transport passes each request to next, or to http.DefaultTransport if that is
// nil, once Check allows it.
func (g *Gate) Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return transport{g, next}
}

type transport struct {
	gate *Gate
	next http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.gate.Check(r.Context()); err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(r)
}
