// Package api is Teppi's public listener. It holds the key for check answers
// and no other: it can neither sign a scorecard nor spend.
//
// What it exports is wiring for the teppi command, and takes internal types.
// Other programs call the HTTP API, or use package client.
package api

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/api/internal/check"
	counterroutes "github.com/teppi/teppi/api/internal/counterprobe"
	"github.com/teppi/teppi/api/internal/explorer"
	"github.com/teppi/teppi/api/internal/find"
	"github.com/teppi/teppi/api/internal/grades"
	"github.com/teppi/teppi/api/internal/market"
	"github.com/teppi/teppi/api/internal/proofs"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/api/internal/tools"
	watchroutes "github.com/teppi/teppi/api/internal/watch"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/record/counterprobe"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/watch"
)

// Options are the listener's parts.
type Options struct {
	DB *pgxpool.Pool
	// Signer holds the key for signing.Checks.
	Signer   *signing.Signer
	Settings config.API
	// Origin is this instance's public address.
	Origin string
	Clock  clock.Clock
	Log    *slog.Logger
	// Queue only inserts jobs.
	Queue *jobs.Client
	// Ready says whether /readyz may answer 200, if the database does.
	Ready func() bool
	Dial  *dial.Guard
	// FollowUpsPerDay is probe.follow_ups_per_day, for estimates of recovery. Nil means its default.
	FollowUpsPerDay *float64
	// EachMinute, if set, is given work to do now and as each minute begins, for as long as the listener runs.
	EachMinute func(work func(context.Context) error)
}

// New returns the handler of every public route.
func New(o Options) (http.Handler, error) {
	cacheFor := o.Settings.CheckCache.Duration
	if cacheFor < 0 || cacheFor > time.Minute {
		return nil, errors.New(`api.check_cache must be between "0s" and "1m"`)
	}
	const about = "Signed grades of x402 sellers, and the evidence to recompute them. Reads need no key. " +
		"In field names, a capability is an endpoint, band is its grade, tier is the kind of evidence, and class is its category."
	r := rest.New(o.Settings, &huma.OpenAPI{
		Info:    &huma.Info{Title: "Teppi", Version: "1", Description: about},
		Servers: []*huma.Server{{URL: o.Origin}},
	}, o.Log)
	lookupLimit := rest.NewLimiter(o.Clock, rest.Rate{Burst: 20, Every: time.Minute}, rest.Rate{Burst: 100, Every: 2 * time.Second})
	unknown := lookups.NewQueue(o.DB, o.Queue, o.Clock, lookupLimit.Take)
	checker := check.New(check.Options{DB: o.DB, Signer: o.Signer, Clock: o.Clock, Origin: o.Origin, CacheFor: cacheFor, Unknown: unknown})
	checker.Mount(r)
	if o.EachMinute != nil {
		o.EachMinute(checker.PrepareSnapshot)
	}
	finder := &find.Finder{DB: o.DB, Signer: o.Signer, Clock: o.Clock}
	finder.Mount(r)
	tools.Mount(r, checker, finder)
	market.Mount(r, market.Options{DB: o.DB, Clock: o.Clock, CacheFor: cacheFor})
	watchroutes.Mount(r, watch.Options{DB: o.DB, Clock: o.Clock, Dial: o.Dial}, o.Origin)
	grades.Mount(r, o.DB)
	proofs.Mount(r, o.DB)
	counterroutes.Mount(r, counterprobe.Options{DB: o.DB, Clock: o.Clock, Log: o.Log, Dial: o.Dial}, o.Queue)
	followUps := cmp.Or(o.FollowUpsPerDay, new(config.Default().Probe.FollowUpsPerDay))
	explorer.Mount(r, explorer.Options{DB: o.DB, Clock: o.Clock, Origin: o.Origin, Checker: checker, FollowUpsPerDay: *followUps})
	mountHealth(r, o)
	return r.Echo, mountDescriptions(r, o.Origin)
}

// WorkerOptions are the parts of the workers that finish what requests begin.
type WorkerOptions struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Log   *slog.Logger
	Dial  *dial.Guard
}

// Register adds those workers. It is only wiring, kept for programs that were written against it.
func Register(workers *river.Workers, o WorkerOptions) []*river.PeriodicJob {
	watch.Register(workers, watch.Options{DB: o.DB, Clock: o.Clock, Dial: o.Dial})
	return slices.Concat(
		lookups.Register(workers, lookups.Options{DB: o.DB, Clock: o.Clock, Dial: o.Dial}),
		counterprobe.Register(workers, counterprobe.Options{DB: o.DB, Clock: o.Clock, Log: o.Log, Dial: o.Dial}),
	)
}
