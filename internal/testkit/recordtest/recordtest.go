// Package recordtest builds a record quickly: the real judge, store and issuer
// on made-up transcripts, with no seller and no chain.
package recordtest

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/issue"
	"github.com/teppi/teppi/scoring"
)

// Origin is the public address that the cards cite.
const Origin = "https://teppi.example"

// Day is a day.
const Day = 24 * time.Hour

// Record is a database with an issuer at work on it.
type Record struct {
	DB      *pgxpool.Pool
	Clock   *clock.Manual
	Secrets secrets.Store
	Signer  *signing.Signer
	Queue   *jobs.Client
	// Env holds the variables that Secrets reads.
	Env map[string]string

	t      testing.TB
	probes int
}

// New starts an empty record on 1 January 2025. Each of more adds workers.
func New(t testing.TB, more ...func(*Record, *river.Workers)) *Record {
	t.Helper()
	r := &Record{DB: pgtest.New(t), Clock: clock.NewManual(time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)), t: t, Env: map[string]string{
		secrets.WalletSeed.Variable(): "5555555555555555555555555555555555555555555555555555555555555555",
		secrets.CardKey.Variable():    "1111111111111111111111111111111111111111111111111111111111111111",
		secrets.CheckKey.Variable():   "2222222222222222222222222222222222222222222222222222222222222222",
	}}
	r.Secrets = secrets.Store{Getenv: func(name string) string { return r.Env[name] }}
	var err error
	r.Signer, err = signing.NewSigner(t.Context(), r.DB, r.Secrets, signing.Cards, r.Clock)
	r.must(err)

	workers := river.NewWorkers()
	rates := draws.Rates{New: 1, Established: 2.0 / 7}
	issue.Register(workers, issue.Options{DB: r.DB, Signer: r.Signer, Rates: rates, Origin: Origin, Clock: r.Clock})
	for _, add := range more {
		add(r, workers)
	}
	r.Queue, err = river.NewClient(riverpgxv5.New(r.DB), &river.Config{
		Workers: workers, Logger: slog.New(slog.DiscardHandler), FetchCooldown: time.Millisecond, FetchPollInterval: 20 * time.Millisecond,
		Queues: map[string]river.QueueConfig{
			jobs.CardQueue: {MaxWorkers: 4}, jobs.ChoreQueue: {MaxWorkers: 2}, jobs.OutboundQueue: {MaxWorkers: 2},
		},
		TestOnly: true,
	})
	r.must(err)
	r.must(r.Queue.Start(context.WithoutCancel(t.Context())))
	t.Cleanup(func() { _ = r.Queue.StopAndCancel(context.Background()) })
	return r
}

func (r *Record) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Add puts a GET capability in the catalog.
func (r *Record) Add(url, class string) catalog.Capability {
	r.t.Helper()
	address, err := capability.Parse("GET", url)
	r.must(err)
	c, err := catalog.Add(r.t.Context(), r.DB, catalog.Addition{Address: address, Class: class}, r.Clock.Now())
	r.must(err)
	return c
}

// Review runs the issuer's review, and so publishes all that is due.
func (r *Record) Review() {
	r.t.Helper()
	r.must(r.Run(jobs.Review{}))
}

// Run adds jobs and waits until the queue is empty. It returns the error of a
// job that fails, and drops that job.
func (r *Record) Run(all ...river.JobArgs) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Minute)
	defer cancel()
	for _, args := range all {
		queue := jobs.ChoreQueue
		if own, ok := args.(river.JobArgsWithInsertOpts); ok {
			queue = own.InsertOpts().Queue
		}
		if _, err := r.Queue.Insert(ctx, args, &river.InsertOpts{Queue: queue}); err != nil {
			return err
		}
	}
	for range time.Tick(2 * time.Millisecond) {
		var failure *string
		err := r.DB.QueryRow(ctx, `SELECT errors[1] ->> 'error' FROM river_job WHERE state <> 'completed' ORDER BY 1 LIMIT 1`).Scan(&failure)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return nil
		case err != nil:
			return err
		case failure != nil:
			_, err = r.DB.Exec(ctx, `DELETE FROM river_job WHERE errors IS NOT NULL`)
			return errors.Join(errors.New(*failure), err)
		}
	}
	return nil
}

// Card returns the current card of a tier, or nil.
func (r *Record) Card(c catalog.Capability, tier scoring.Tier) *scorecard.Card {
	r.t.Helper()
	hash := pgtest.Value[*string](r.t, r.DB, `SELECT max(card_hash) FROM standings WHERE capability_id = $1 AND tier = $2`, c.ID, tier)
	if hash == nil {
		return nil
	}
	return new(Read[scorecard.Card](r, *hash))
}

// Read returns a published document.
func Read[T any](r *Record, hash string) (document T) {
	r.t.Helper()
	data, err := evidence.GetPublic(r.t.Context(), r.DB, hash)
	r.must(err)
	r.must(json.Unmarshal(data, &document))
	return document
}
