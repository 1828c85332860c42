// Package lookups follows up the unknown URLs that buyers ask about.
//
// Such a URL gets one unpaid request. Only if that brings x402 terms does it
// enter the catalog, where it is never paid until the operator adds or imports
// it, and is dropped again if it stops answering. So asking can neither spend
// money nor publish a URL that sells nothing.
package lookups

import (
	"context"
	"net/http"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
)

const (
	// oncePer is how often one URL can be tried.
	oncePer = time.Hour
	// waitsFor is how long a queued URL is taken to be waiting, without asking River.
	waitsFor = time.Minute
	// mostRecent bounds the memory of queued URLs.
	mostRecent = 1000
)

type lookup struct {
	capability.Address
	// OrPost is set when the buyer named no method.
	OrPost bool `json:"or_post"`
}

func (lookup) Kind() string { return "asked_handshake" }

func (lookup) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: jobs.OutboundQueue, MaxAttempts: 3, UniqueOpts: river.UniqueOpts{ByArgs: true, ByPeriod: oncePer}}
}

// Queue takes URLs under a rate limit.
type Queue struct {
	jobs   *jobs.Client
	clock  clock.Clock
	limit  func(context.Context) time.Duration
	recent *otter.Cache[capability.Address, time.Time]
}

// NewQueue returns a queue that calls limit for each new URL, and drops the URL if it is told to wait.
func NewQueue(client *jobs.Client, clk clock.Clock, limit func(context.Context) time.Duration) *Queue {
	recent := otter.Must(&otter.Options[capability.Address, time.Time]{MaximumSize: mostRecent})
	return &Queue{client, clk, limit, recent}
}

// Add reports whether an unpaid request to the address, which has no query, is now waiting.
func (q *Queue) Add(ctx context.Context, address capability.Address, anyMethod bool) (bool, error) {
	// No stranger may have us send a DELETE, a PUT or a PATCH, and a template is no URL.
	if address.Method != http.MethodGet && address.Method != http.MethodPost || len(address.Parameters()) > 0 {
		return false, nil
	}
	now := q.clock.Now()
	if at, ok := q.recent.GetIfPresent(address); ok && now.Sub(at) < waitsFor {
		return true, nil
	}
	if q.limit(ctx) > 0 {
		return false, nil
	}
	inserted, err := q.jobs.Insert(ctx, lookup{address, anyMethod}, nil)
	if err != nil || inserted.Job.FinalizedAt != nil {
		return false, err
	}
	q.recent.Set(address, now)
	return true, nil
}
