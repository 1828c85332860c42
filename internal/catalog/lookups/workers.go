package lookups

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/rules/transcript"
)

const (
	// requestTime is the prober's, which allows for a host that sleeps when idle.
	requestTime = 90 * time.Second
	// silentFor is how long a discovered endpoint stays in the catalog without answering.
	silentFor = 30 * 24 * time.Hour
)

// Options are the workers' parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Dial  *dial.Guard
	Rules catalog.Rules
}

// Sweep delists the discovered endpoints that have gone silent.
type Sweep struct{}

// Kind implements river.JobArgs.
func (Sweep) Kind() string { return "asked_sweep" }

// Register adds the workers.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(o.lookUp))
	river.AddWorker(workers, river.WorkFunc(o.sweep))
	return []*river.PeriodicJob{jobs.Every(6*time.Hour, Sweep{})}
}

func (o Options) lookUp(ctx context.Context, job *river.Job[lookup]) error {
	address := job.Args.Address
	response, err := o.request(ctx, address)
	if err == nil && response.Status == http.StatusMethodNotAllowed && job.Args.OrPost {
		address.Method = http.MethodPost
		response, err = o.request(ctx, address)
	}
	body, _ := response.Decoded() // the terms may be in a header
	reading := terms.Read(response.Status, response.Header, body)
	if err != nil || reading.Version == 0 {
		return err
	}
	// The seller's own template spares the catalog a row for every id, and the buyer's id a listing.
	route, err := capability.Parse(address.Method, address.Origin()+reading.RouteTemplate)
	if err == nil && route.Covers(address) && !route.HasWildcard() {
		address = route
	}
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error { return catalog.AddDiscovered(ctx, tx, address, o.Clock.Now()) })
}

// request fails only for a fault of ours. A silent seller, or a denied route, gives the zero response.
func (o Options) request(ctx context.Context, address capability.Address) (transcript.Response, error) {
	if o.Rules.Denies(address.Method, address.URL) {
		return transcript.Response{}, nil
	}
	target, _ := url.Parse(address.URL) // it is normalised
	request := wire.Request{Method: address.Method, URL: target}
	if address.Method == http.MethodPost {
		request.Headers, request.Body = map[string]string{"content-type": "application/json"}, "{}"
	}
	result := wire.Client{Dial: o.Dial.DialContext}.Do(ctx, request, requestTime)
	if result.Ending == judge.OurFailure {
		return transcript.Response{}, result.Err
	}
	response, _ := transcript.ParseResponse(result.Response)
	return response, nil
}

func (o Options) sweep(ctx context.Context, job *river.Job[Sweep]) error {
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error { return catalog.DelistSilent(ctx, tx, o.Clock.Now().Add(-silentFor)) })
}
