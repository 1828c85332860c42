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
	"github.com/teppi/teppi/internal/db/postgres"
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
	// unaskedFor is how long a private URL is kept after the last question about it.
	unaskedFor = 30 * 24 * time.Hour
	// A host that quotes a price for any path must not be able to fill the table.
	mostQuotedOfOneSeller = 1000
	mostQuoted            = 50_000
)

// Options are the workers' parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Dial  *dial.Guard
	Rules catalog.Rules
}

// Sweep drops the private URLs that nobody asks about, and delists the discovered endpoints that have gone silent.
type Sweep struct{}

// Kind implements river.JobArgs.
func (Sweep) Kind() string { return "asked_sweep" }

// Register adds the workers.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(o.lookUp))
	river.AddWorker(workers, river.WorkFunc(o.sweep))
	return []*river.PeriodicJob{jobs.Every(time.Hour, Sweep{})}
}

func (o Options) lookUp(ctx context.Context, job *river.Job[lookup]) error {
	address := job.Args.Address
	response, err := o.request(ctx, address)
	if err == nil && response.Status == http.StatusMethodNotAllowed && job.Args.OrPost {
		address.Method = http.MethodPost
		response, err = o.request(ctx, address)
	}
	if err != nil {
		return err
	}
	body, _ := response.DecodedUpTo(transcript.MaxUnpaidBodyBytes) // the terms may be in a header
	reading := terms.Read(response.Status, response.Header, body)
	now := o.Clock.Now()
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockLookups); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `UPDATE lookups SET tried_at = $2, waiting = false WHERE url = $1`, address.URL, now); err != nil {
			return err
		}
		if reading.Version == 0 {
			return nil
		}
		if route, declared := publicRoute(address, reading); declared {
			if err := catalog.AddDiscovered(ctx, tx, route, now); err != nil {
				return err
			}
		}
		return keepQuote(ctx, tx, address, reading)
	})
}

// keepQuote stores a URL's terms, if there is room.
func keepQuote(ctx context.Context, tx pgx.Tx, address capability.Address, reading terms.Reading) error {
	quotes, err := postgres.Value[map[string]Quote](ctx, tx, `SELECT coalesce((SELECT quotes FROM lookups WHERE url = $1), '{}')`, address.URL)
	if err != nil {
		return err
	}
	quotes[address.Method] = quotes[address.Method].after(reading)
	_, err = tx.Exec(ctx, `
		UPDATE lookups l SET quotes = $2 WHERE url = $1 AND (quotes IS NOT NULL OR (
			SELECT count(*) < $3 AND count(*) FILTER (WHERE k.seller = l.seller) < $4 FROM lookups k WHERE k.quotes IS NOT NULL))`,
		address.URL, quotes, mostQuoted, mostQuotedOfOneSeller)
	return err
}

// request fails only for a fault of ours. A silent seller, or a denied route, gives the zero response.
func (o Options) request(ctx context.Context, address capability.Address) (transcript.Response, error) {
	if o.Rules.Denies(address.Method, address.URL) {
		return transcript.Response{}, nil
	}
	target, _ := url.Parse(address.URL) // it is normalised
	request := wire.Request{Method: address.Method, URL: target, Unpaid: true}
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
	now := o.Clock.Now()
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		// A URL that sells nothing is kept only to space its requests.
		if _, err := tx.Exec(ctx, `DELETE FROM lookups WHERE asked_at <= $1 OR quotes IS NULL AND tried_at <= $2`,
			now.Add(-unaskedFor), now.Add(-oncePer)); err != nil {
			return err
		}
		return catalog.DelistSilent(ctx, tx, now.Add(-silentFor))
	})
}
