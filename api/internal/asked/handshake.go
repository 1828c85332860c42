package asked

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
	// handshakeTime is the prober's, which allows for a host that sleeps when idle.
	handshakeTime = 90 * time.Second
	// A host that quotes a price for any path must not be able to fill the catalog.
	mostOfOneSeller = 100
	mostInAll       = 20_000
	// silentFor is how long one stays in the catalog without answering.
	silentFor = 30 * 24 * time.Hour
)

// Options are the workers' parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Dial  *dial.Guard
}

// Sweep delists the asked-for capabilities that have gone silent.
type Sweep struct{}

// Kind implements river.JobArgs.
func (Sweep) Kind() string { return "asked_sweep" }

// Register adds the workers.
func Register(workers *river.Workers, o Options) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(o.shake))
	river.AddWorker(workers, river.WorkFunc(o.sweep))
	return []*river.PeriodicJob{jobs.Every(6*time.Hour, Sweep{})}
}

func (o Options) shake(ctx context.Context, job *river.Job[handshake]) error {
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
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error { return adopt(ctx, tx, address, o.Clock.Now()) })
}

// request fails only for a fault of ours. A silent seller gives the zero response.
func (o Options) request(ctx context.Context, address capability.Address) (transcript.Response, error) {
	target, _ := url.Parse(address.URL) // it is normalised
	request := wire.Request{Method: address.Method, URL: target}
	if address.Method == http.MethodPost {
		request.Headers, request.Body = map[string]string{"content-type": "application/json"}, "{}"
	}
	result := wire.Client{Dial: o.Dial.DialContext}.Do(ctx, request, handshakeTime)
	if result.Ending == judge.OurFailure {
		return transcript.Response{}, result.Err
	}
	response, _ := transcript.ParseResponse(result.Response)
	return response, nil
}

func adopt(ctx context.Context, tx pgx.Tx, a capability.Address, now time.Time) error {
	if err := postgres.Lock(ctx, tx, "asked"); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		WITH room AS (SELECT FROM capabilities WHERE asked AND status = 'active' HAVING count(*) < $10 AND count(*) FILTER (WHERE seller = $7) < $11),
		     seller AS (INSERT INTO sellers (seller) SELECT $7 FROM room ON CONFLICT DO NOTHING)
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, pay, asked, added_at, next_draw_at)
		SELECT $1, $2, $3, $4, $5, $6, $7, $8, false, true, $9, $9 FROM room ON CONFLICT DO NOTHING`,
		a.ID(), a.Method, a.URL, a.Origin(), a.Path(), len(a.Parameters()) > 0, a.Seller(), catalog.DefaultName(a), now, mostInAll, mostOfOneSeller)
	return err
}

func (o Options) sweep(ctx context.Context, job *river.Job[Sweep]) error {
	return jobs.Finish(ctx, o.DB, job, func(tx pgx.Tx) error {
		// It must have been tried: our own downtime drops nobody.
		_, err := tx.Exec(ctx, `
			UPDATE capabilities c SET status = 'delisted' WHERE asked AND status = 'active' AND added_at < $1
			AND EXISTS (SELECT FROM probes WHERE capability_id = c.id AND drawn_at > $1 AND outcome <> 'missed')
			AND NOT EXISTS (SELECT FROM entries WHERE capability_id = c.id AND tier = 'LIVENESS_VERIFIED' AND at > $1 AND liveness = 1)`,
			o.Clock.Now().Add(-silentFor))
		return err
	})
}
