package probe_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func TestABoostIsFixedADayAheadAndStatedOnTheCard(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	r := rig.New(t, rig.Options{Config: func(c *config.Config) {
		c.Budget.BoostShare = 0.5
		c.Probe.DrawsPerDayNew, c.Probe.DrawsPerDay = 0.01, 0.01
	}})
	start := r.Clock.Now().Truncate(day)
	popular := r.Add(r.Seller("honest"), catalog.Addition{})
	pushed := r.AddURL("GET", serve(t, &refuser{})+"/pushed", catalog.Addition{})
	doubted := r.Add(sellers.Seller{Name: "doubted"}, catalog.Addition{})
	pgtest.Exec(t, r.DB, `UPDATE capabilities SET draws_per_day = NULL`)
	for range 2 {
		r.Probe(popular, pushed, doubted)
	}
	// A real D takes weeks of probes.
	pgtest.Exec(t, r.DB, `
		UPDATE standings SET band = 'D', composite = 0.6, figures = jsonb_set(figures::jsonb, '{band}', '"D"')
		WHERE capability_id = $1 AND leads`, doubted.ID)
	pgtest.Exec(t, r.DB, `UPDATE capabilities SET next_draw_at = $1`, start.AddDate(1, 0, 0))
	counter := interest.NewCounter(r.DB, r.Clock)
	for i := range 1000 {
		counter.Note(popular.ID, fmt.Sprint("192.0.2.", i%5))
		counter.Note(pushed.ID, "192.0.2.1")
	}
	must(t, counter.Save(t.Context()))
	// The first three days were fixed, or past fixing, before anybody asked.
	for d, want := range []float64{0.01, 0.01, 0.01, 2.01} {
		must(t, r.Driver.RunTo(t.Context(), start.Add(time.Duration(d)*day+12*time.Hour)))
		r.Probe(popular)
		if got := r.Card(popular).DrawsPerDay; got != want {
			t.Errorf("on day %d the card states %v probes a day, want %v", d, got, want)
		}
	}
	before := len(r.Draws(popular))
	for range 8 {
		r.Run(day)
	}
	// About 14 are expected, and 0.08 without a boost.
	if drawn := len(r.Draws(popular)) - before; drawn < 2 {
		t.Errorf("the boosted days had %d probes", drawn)
	}
	if n := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM boosts WHERE capability_id = $1`, pushed.ID); n != 0 {
		t.Errorf("one caller got an endpoint %d boosts", n)
	}
	if !pgtest.Value[bool](t, r.DB, `SELECT EXISTS (SELECT FROM boosts WHERE capability_id = $1)`, doubted.ID) {
		t.Error("a D on two calls got no boost")
	}
	checkBooks(t, r)
}
