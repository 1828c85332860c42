// Package demo runs all of Assay on the sandbox chain. The contracts, the host,
// the verifier and the database are the real ones; the upstreams are scripted.
package demo

import (
	"context"
	"errors"
	"log/slog"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/hostkey"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/migrations"
)

// Caveat goes wherever the demo's results do.
const Caveat = "This is a demo. Its upstreams are scripted: no model ran, and these hosts do not exist."

// Demo is a running sandbox.
type Demo struct {
	Chain    *sandchain.Chain
	Host     *host.Host
	Verifier *verifier.Verifier

	dir       string
	log       *slog.Logger
	clock     *clock.Manual
	upstreams *httptest.Server
	// registration is the URL of the host's file, known only once it has an identity and listens.
	registration atomic.Pointer[string]
	closers      []func() error
}

// Start sets the stage in dir: a verifier that graded three hosts just over a
// week ago, and an Assay host that is open now. Links lead to publicURL.
func Start(ctx context.Context, dir, publicURL string, log *slog.Logger) (*Demo, error) {
	d := &Demo{dir: dir, log: log, clock: clock.NewManual(time.Now().Add(-7*24*time.Hour - time.Hour))}
	for _, step := range []func(context.Context) error{d.startChain, d.startVerifier, d.replayLastWeek, d.startHost} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	d.Verifier.PublicURL = publicURL
	return d, nil
}

// Close stops everything that Start began.
func (d *Demo) Close() (err error) {
	for _, stop := range slices.Backward(d.closers) {
		err = errors.Join(err, stop())
	}
	return err
}

func (d *Demo) startChain(context.Context) (err error) {
	mux := http.NewServeMux()
	mux.Handle("/", scripted.Router("demo", scripted.Cast))
	mux.HandleFunc("GET /registration", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, *d.registration.Load(), http.StatusFound)
	})
	d.upstreams = httptest.NewServer(mux)
	d.closers = append(d.closers, func() error { d.upstreams.Close(); return nil })
	if d.Chain, err = sandchain.Start(evm.Options{Dir: filepath.Join(d.dir, "chain"), Clock: d.clock}); err == nil {
		d.closers = append(d.closers, d.Chain.Close)
	}
	return err
}

func (d *Demo) startVerifier(ctx context.Context) error {
	db, err := postgres.Open(ctx, "", filepath.Join(d.dir, "postgres"))
	if err != nil {
		return err
	}
	d.closers = append(d.closers, db.Close)
	if err := migrations.Up(ctx, db.Pool); err != nil {
		return err
	}
	v := &verifier.Verifier{DB: db.Pool, Clock: d.clock}
	if v.Chain, err = onchain.Dial(ctx, d.Chain.Config); err != nil {
		return err
	}
	d.Verifier, d.closers = v, append(d.closers, func() error { v.Chain.Close(); return nil })
	if v.Wallet, err = d.Chain.Wallet("verifier"); err != nil {
		return err
	}
	agent, _, err := v.Chain.RegisterAgent(ctx, v.Wallet, "")
	if err == nil {
		_, err = v.Chain.RegisterVerifier(ctx, v.Wallet, agent)
	}
	return err
}

func (d *Demo) replayLastWeek(ctx context.Context) error {
	if _, err := d.grade(ctx, "last week", "openrouter:small-model", "openrouter:unstoppable", "openrouter:dodger"); err != nil {
		return err
	}
	notices, err := d.Verifier.Notices(ctx)
	if err != nil {
		return err
	}
	d.clock.Advance(26 * time.Hour)
	for _, n := range notices {
		if n.Result.Tag == "unstoppable" {
			err = d.Verifier.Reply(ctx, n, "Our gateway drops the stop parameter. A fix is planned for next month.")
		}
	}
	d.clock.Release()
	return err
}

func (d *Demo) startHost(ctx context.Context) (err error) {
	config := host.Config{
		Upstream: host.Upstream{URL: d.upstreams.URL + "/twin/v1/chat/completions", Model: scripted.Model},
		Chain:    d.Chain.Config, BatchWait: time.Second, BatchMax: 512, Log: d.log,
	}
	if config.Relayer, err = d.Chain.Wallet("host"); err != nil {
		return err
	}
	if config.Key, err = hostkey.Generate(); err != nil {
		return err
	}
	chain := d.Verifier.Chain
	if config.Agent, _, err = chain.RegisterAgent(ctx, config.Relayer, d.upstreams.URL+"/registration"); err != nil {
		return err
	}
	if _, err = chain.SetHostKey(ctx, config.Relayer, config.Agent, config.Key.Qx, config.Key.Qy); err != nil {
		return err
	}
	if d.Host, err = host.Start(ctx, d.Verifier.DB, config); err != nil {
		return err
	}
	d.closers = append(d.closers, d.Host.Close)
	d.registration.Store(new(d.Host.URL + host.RegistrationPath))
	return nil
}

// OpenRouter is the base of the scripted API that stands in for OpenRouter's.
func (d *Demo) OpenRouter() string { return d.upstreams.URL + "/api/v1" }

// runner does not wait between retries.
func (d *Demo) runner() *runner.Runner {
	loopback := dial.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}).Client(time.Minute)
	return &runner.Runner{
		Clock: clock.NewManual(d.clock.Now()), Log: slog.New(slog.DiscardHandler), Typed: d.upstreams.Client(), Guarded: loopback,
		OpenRouter: d.OpenRouter(), Getenv: func(string) string { return "scripted" },
		AgentURI: func(ctx context.Context, chainID uint64, agent *big.Int) (string, error) {
			return standing.AgentURI(ctx, d.Verifier.Chain, chainID, agent)
		},
	}
}
