package catalog_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/dial"
)

// syncOnce starts River, waits for the periodic job of each source, and returns their errors.
func (s *shelf) syncOnce(guard *dial.Guard, sources ...string) (failures string) {
	workers, log := river.NewWorkers(), slog.New(slog.DiscardHandler)
	periodic := catalog.Register(workers, catalog.SyncOptions{
		DB: s.db, Dial: guard, Rates: rates, Clock: clock.NewManual(start), Log: log,
		Settings: config.Catalog{Sources: sources, SyncEvery: config.Duration{Duration: time.Hour}},
	})
	client := must(river.NewClient(riverpgxv5.New(s.db), &river.Config{
		Workers: workers, PeriodicJobs: periodic, Logger: log, TestOnly: true,
		Queues: map[string]river.QueueConfig{jobs.ChoreQueue: {MaxWorkers: 2}},
	}))
	events, cancel := client.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed)
	defer cancel()
	if err := client.Start(s.Context()); err != nil {
		s.Fatal(err)
	}
	for range sources {
		select {
		case event := <-events:
			for _, failure := range event.Job.Errors {
				failures += failure.Error
			}
		case <-time.After(2 * time.Minute):
			s.Fatal("no sync ran")
		}
	}
	if err := client.Stop(s.Context()); err != nil {
		s.Fatal(err)
	}
	return failures
}

func TestSync(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/whole":
			fmt.Fprintln(w, "https://a.test/new")
		case r.URL.Query().Get("offset") == "1":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			fmt.Fprint(w, `{"items":[{"resource":"https://a.test/page-one"}],"pagination":{"limit":1,"offset":0,"total":2}}`)
		}
	}))
	defer server.Close()
	s, whole, broken := newShelf(t), server.URL+"/whole", server.URL+"/broken?key=secret"
	s.expect(catalog.Changes{Added: 1}, listed(whole, "GET /old"))
	s.expect(catalog.Changes{Added: 1}, listed(broken, "GET /page-two"))

	failures := s.syncOnce(dial.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}), whole, broken)
	if !strings.Contains(failures, "/broken: the page at offset 1: the server answered 500") || strings.Contains(failures, "secret") {
		t.Errorf("failures: %s", failures)
	}
	s.expectStatuses("GET /new active, GET /old delisted, GET /page-one active, GET /page-two active")

	if failures := newShelf(t).syncOnce(dial.New(nil), whole); !strings.Contains(failures, dial.ErrRefused.Error()) {
		t.Errorf("a source on loopback was not refused: %q", failures)
	}
}
