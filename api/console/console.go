// Package console is the operator's listener: an overview that says what needs the
// operator, a page for each probe, River's queue pages, and Prometheus metrics.
//
// It holds no key. What it shows is read from the database, so any process can
// serve it for all the others.
//
// What it exports is wiring for the teppi command, and takes internal types.
package console

import (
	"context"
	"embed"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"
	"riverqueue.com/riverui"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/vitals"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/pay"
)

const pingTime = 3 * time.Second

//go:embed templates assets
var files embed.FS

// Options are a console's parts.
type Options struct {
	DB *pgxpool.Pool
	// Queue need not be started.
	Queue  *jobs.Client
	Chains pay.Readers
	Config config.Config
	Clock  clock.Clock
	Log    *slog.Logger
}

type console struct {
	Options
	chains *vitals.Chains
	checks vitals.Checks
	pings  singleflight.Group
}

// New returns the handler for api.operator_listen. It refuses an address that
// is not loopback unless api.operator_token is set.
func New(o Options) (http.Handler, error) {
	g, err := newGuard(o)
	if err != nil {
		return nil, err
	}
	queues, err := riverui.NewHandler(&riverui.HandlerOpts{Endpoints: riverui.NewEndpoints(o.Queue, nil), Logger: o.Log, Prefix: "/queues"})
	if err != nil {
		return nil, err
	}

	c := &console{Options: o, chains: vitals.WatchChains(o.Chains, o.Clock)}
	private := http.NewServeMux()
	private.HandleFunc("GET /{$}", c.overview)
	private.HandleFunc("POST /pause", c.setPause(true))
	private.HandleFunc("POST /resume", c.setPause(false))
	private.HandleFunc("GET /metrics", c.metrics)
	private.HandleFunc("GET /endpoints", c.endpoints)
	private.HandleFunc("GET /probes", c.search)
	private.HandleFunc("GET /probes/{id}", c.probe)
	private.Handle("/queues/", withQueueScript(queues))

	all := http.NewServeMux()
	for path, asset := range look.Assets() {
		all.Handle("GET "+path, asset)
	}
	all.Handle("GET /assets/refresh.js", http.FileServerFS(files))
	all.Handle("GET /assets/queues.js", http.FileServerFS(files))
	all.HandleFunc("GET /healthz", c.health)
	all.HandleFunc("POST /sign-in", g.signIn)
	all.HandleFunc("POST /sign-out", g.signOut)
	all.Handle("/", g.requireToken(private))
	return g.requireOwnSite(all), nil
}

// settings are those in force now.
func (c *console) settings() config.Config { return c.Config.Current() }

// health needs no token, so it says only whether the database answers, and its
// callers share one connection.
func (c *console) health(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if c.ping(r.Context()) != nil {
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

func (c *console) ping(ctx context.Context) error {
	_, err, _ := c.pings.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTime)
		defer cancel()
		return nil, c.DB.Ping(ctx)
	})
	return err
}
