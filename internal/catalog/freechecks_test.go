package catalog_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func (s *shelf) round() catalog.FreeCheckRound {
	return catalog.FreeCheckRound{Now: s.now, Every: time.Hour, Limit: 100, MostBytes: 1000, Rules: catalog.NewRules(config.Default().Catalog)}
}

func (s *shelf) takeFreeChecks(tb testing.TB, r catalog.FreeCheckRound) (ids []string) {
	if err := pgx.BeginFunc(tb.Context(), s.db, func(tx pgx.Tx) (err error) {
		ids, _, err = catalog.TakeFreeChecks(tb.Context(), tx, r)
		return err
	}); err != nil {
		tb.Fatal(err)
	}
	return ids
}

func TestFreeChecksGiveWayToScheduledProbes(t *testing.T) {
	s := newShelf(t)
	s.expect(catalog.Changes{Added: 1}, listed(file, "GET /a"))
	if err := catalog.PlanFreeChecks(t.Context(), s.db, time.Hour, s.now); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		name        string
		probeIn     time.Duration
		bytes, want int
	}{
		{name: "a scheduled probe could be missed", probeIn: time.Minute},
		{name: "the seller's bytes are needed", probeIn: time.Hour, bytes: 1000},
		{name: "neither", probeIn: time.Hour, bytes: 999, want: 1},
	} {
		s.now = s.now.Add(time.Hour)
		pgtest.Exec(t, s.db, `UPDATE capabilities SET next_draw_at = $1`, s.now.Add(tt.probeIn))
		pgtest.Exec(t, s.db, `UPDATE sellers SET bytes_day = $1, bytes_kept = $2`, s.now.UTC(), tt.bytes)
		r := s.round()
		r.ProbesBefore = s.now.Add(10 * time.Minute)
		if got := len(s.takeFreeChecks(t, r)); got != tt.want {
			t.Errorf("%s: %d checks started, want %d", tt.name, got, tt.want)
		}
	}
}

func TestACallerCountsOnceAcrossDaysAndProcesses(t *testing.T) {
	s := newShelf(t)
	s.expect(catalog.Changes{Added: 1}, listed(file, "GET /a"))
	id := s.get("GET /a").ID
	ask := func(caller string) {
		counter := interest.NewCounter(s.db, clock.NewManual(s.now))
		for range 100 {
			counter.Note(id, caller)
		}
		if err := counter.Save(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(callers int) {
		t.Helper()
		for least := 1; least <= 3; least++ {
			if got := len(must(interest.AskedAbout(t.Context(), s.db, least, s.now))) == 1; got != (callers >= least) {
				t.Errorf("with %d callers, it has at least %d: %t", callers, least, got)
			}
		}
	}
	for range 5 {
		s.now = s.now.Add(12 * time.Hour)
		ask("192.0.2.1")
	}
	expect(1)
	ask("192.0.2.2")
	expect(2)
	s.now = s.now.AddDate(0, 0, 8)
	expect(0)
}

// BenchmarkFreeChecks times the planning of 100,000 endpoints of 2,000 sellers, and a round that starts 100 checks.
func BenchmarkFreeChecks(b *testing.B) {
	s := newShelf(b)
	pgtest.Exec(b, s.db, `INSERT INTO sellers (seller) SELECT 's' || n FROM generate_series(0, 1999) n`)
	pgtest.Exec(b, s.db, `
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
		SELECT 'cap_' || n, 'GET', 'http://127.0.0.1/' || n, 'http://127.0.0.1', '/' || n, false, 's' || n % 2000, '', $1, $1
		FROM generate_series(1, 100000) n`, s.now.AddDate(1, 0, 0))
	plan := func() {
		if err := catalog.PlanFreeChecks(b.Context(), s.db, time.Hour, s.now); err != nil {
			b.Fatal(err)
		}
	}
	plan()
	pgtest.Exec(b, s.db, `ANALYZE`)
	b.Run("plan", func(b *testing.B) {
		for b.Loop() {
			plan()
		}
	})
	s.now = s.now.Add(time.Hour)
	b.Run("round", func(b *testing.B) {
		for b.Loop() {
			s.now = s.now.Add(4 * time.Second)
			s.takeFreeChecks(b, s.round())
		}
	})
	b.Run("count", func(b *testing.B) {
		counter := interest.NewCounter(s.db, clock.System{})
		for b.Loop() {
			counter.Note("cap_1", "192.0.2.1")
		}
	})
}
