// Package runner asks hosts a suite's cases and logs what they answer.
//
// Only a host's own answer counts. A case that the network, our key or a rate
// limit kept from being answered is logged with its status, outside the total.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/big"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/net/dial"
)

const (
	timeout = 120 * time.Second
	// atOnce is how many requests one host has in flight.
	atOnce = 4
	// giveUpAfter is more unanswered cases in a row than a round has kinds.
	giveUpAfter = 12
)

// Runner grades hosts.
type Runner struct {
	Clock clock.Clock
	Log   *slog.Logger
	// Typed reaches URLs that the operator wrote, and Guarded those that strangers did.
	Typed, Guarded *http.Client
	// OpenRouter is the base of its API, which ends in /api/v1.
	OpenRouter string
	Getenv     func(string) string
	// AgentURI reads an ERC-8004 identity's registration URI from its chain.
	AgentURI func(ctx context.Context, chainID uint64, agentID *big.Int) (string, error)
}

// Clients returns a Runner's two clients. Strangers may name the private addresses in allow.
func Clients(allow []netip.Prefix) (typed, guarded *http.Client) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dial.New(dial.Anywhere).DialContext,
		MaxIdleConnsPerHost: 16 * atOnce, IdleConnTimeout: 30 * time.Second,
	}
	return &http.Client{Timeout: timeout, Transport: transport}, dial.New(allow).Client(timeout)
}

// Run asks every endpoint every case. The reference goes first, since without
// its grade the others would be paid for in vain.
func (r *Runner) Run(ctx context.Context, plan Plan, cases *suite.Suite, endpoints []Endpoint) (*bundle.Run, error) {
	run := &bundle.Run{At: r.Clock.Now(), Model: plan.Model, Suite: cases, Operator: plan.Operator, Stance: cmp.Or(plan.Stance, "ran-grader")}
	logs := make([][]bundle.Line, len(endpoints))
	logs[0] = r.examine(ctx, &endpoints[0], cases)
	if ctx.Err() == nil && bundle.Count(logs[0])[endpoints[0].Tag].Total == 0 {
		return nil, fmt.Errorf("the reference, %s, answered no case (%s), so no other host was asked", endpoints[0].Name, logs[0][0].Reason)
	}
	var hosts sync.WaitGroup
	for i := 1; i < len(endpoints); i++ {
		hosts.Go(func() { logs[i] = r.examine(ctx, &endpoints[i], cases) })
	}
	hosts.Wait()
	for _, e := range endpoints {
		run.Hosts = append(run.Hosts, e.Host)
	}
	run.Lines = slices.Concat(logs...)
	return run, ctx.Err()
}

// examine returns a line for every case, in the order asked.
func (r *Runner) examine(ctx context.Context, e *Endpoint, cases *suite.Suite) []bundle.Line {
	asked := cases.Asked()
	lines := make([]bundle.Line, len(asked))
	var silent atomic.Int32
	var explained sync.Once
	var requests errgroup.Group
	requests.SetLimit(atOnce)
	for i, c := range asked {
		requests.Go(func() error {
			if e.Problem != nil || ctx.Err() != nil || silent.Load() >= giveUpAfter {
				lines[i] = bundle.Line{Case: c.Name, Tag: e.Tag, HTTP: new(0), Reason: "not sent: the host could not be reached"}
				return nil //nolint:nilerr // The line records the obstacle.
			}
			a := r.ask(ctx, e, c)
			lines[i] = a.Line
			if a.Answered() {
				silent.Store(0)
			} else if ctx.Err() == nil {
				silent.Add(1)
				explained.Do(func() {
					r.Log.Warn("a case went unanswered, and does not count", "host", e.Name, "why", a.Reason, "detail", a.detail)
				})
			}
			return nil
		})
	}
	_ = requests.Wait() // no request returns an error
	tally := bundle.Count(lines)[e.Tag]
	r.Log.Info("asked", "host", e.Name, "passed", tally.Passed, "total", tally.Total, "unanswered", tally.Unanswered)
	return lines
}
