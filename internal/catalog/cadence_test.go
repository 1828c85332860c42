package catalog_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestAChangedCadenceRedrawsEveryWait(t *testing.T) {
	const endpoints, perDay = 1000, 24
	s := newShelf(t)
	if moved, err := catalog.Reschedule(t.Context(), s.db, timing(s.now)); moved != 0 || err != nil {
		t.Fatal(moved, err)
	}
	var requests []string
	for i := range endpoints + 2 {
		requests = append(requests, fmt.Sprint("GET /", i))
	}
	s.expect(catalog.Changes{Added: endpoints + 2}, listed(file, requests...))
	pgtest.Exec(t, s.db, `UPDATE capabilities SET draws_per_day = 1 WHERE path = '/0'`)
	pgtest.Exec(t, s.db, `UPDATE capabilities SET next_draw_at = $1 WHERE path = '/1'`, s.now)

	changed := timing(s.now)
	for i, step := range []struct {
		perDay float64
		moved  int64
	}{{perDay: rates.New, moved: 0}, {perDay: perDay, moved: endpoints}, {perDay: perDay, moved: 0}} {
		changed.Rates.New = step.perDay
		if moved, err := catalog.Reschedule(t.Context(), s.db, changed); moved != step.moved || err != nil {
			t.Fatalf("step %d moved %d (%v), want %d", i, moved, err, step.moved)
		}
	}
	times := must(postgres.Column[time.Time](t.Context(), s.db,
		`SELECT next_draw_at FROM capabilities WHERE path NOT IN ('/0', '/1') ORDER BY next_draw_at`))
	// This is the Kolmogorov-Smirnov test against an exponential wait, at the 1% level.
	for i, at := range times {
		expected := 1 - math.Exp(-perDay*at.Sub(s.now).Hours()/24)
		if math.Abs(expected-float64(i)/endpoints) > 1.63/math.Sqrt(endpoints) {
			t.Fatalf("%d of %d waits are below %v, and %.0f should be", i, endpoints, at.Sub(s.now), expected*endpoints)
		}
	}
}
