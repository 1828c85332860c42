package rig

import (
	"cmp"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

const (
	// never is a rate at which no test lasts long enough to see a draw.
	never = 1e-9
	// probeGap lets every payment resolve and every wallet rest.
	probeGap = 2 * time.Hour
)

// Seller returns the sandbox's seller of this name.
func (r *Rig) Seller(name string) sellers.Seller {
	r.t.Helper()
	s, found := sellers.Find(name)
	if !found {
		r.t.Fatalf("the sandbox has no seller %q", name)
	}
	return s
}

// Add opens a seller and adds it to the catalog under its name, as a describes
// it. Unless a sets a rate, it is drawn only by Probe.
func (r *Rig) Add(s sellers.Seller, a catalog.Addition) catalog.Capability {
	r.t.Helper()
	a.Name = cmp.Or(a.Name, s.Name)
	return r.AddURL(s.Method, r.Market.Add(s), a)
}

// AddURL is Add for a seller that the test serves itself.
func (r *Rig) AddURL(method, url string, a catalog.Addition) catalog.Capability {
	r.t.Helper()
	var err error
	a.Address, err = capability.Parse(method, url)
	r.check(err)
	drawn := a.DrawsPerDay != nil
	a.DrawsPerDay = cmp.Or(a.DrawsPerDay, new(never))
	c, err := catalog.Add(r.t.Context(), r.DB, a, r.Clock.Now())
	r.check(err)
	if !drawn {
		r.drawAt(r.Clock.Now().AddDate(100, 0, 0), c)
	}
	return c
}

// Probe draws each capability once, now, and then lets two hours pass, by which
// time its entries and cards are published.
func (r *Rig) Probe(all ...catalog.Capability) {
	r.t.Helper()
	r.Draw(all...)
	r.Run(probeGap)
}

// Draw makes a draw of each capability due now.
func (r *Rig) Draw(all ...catalog.Capability) { r.drawAt(r.Clock.Now(), all...) }

func (r *Rig) drawAt(t time.Time, all ...catalog.Capability) {
	for _, c := range all {
		pgtest.Exec(r.t, r.DB, `UPDATE capabilities SET next_draw_at = $2 WHERE id = $1`, c.ID, t)
	}
}

// Run lets time pass, with every draw that falls in it.
func (r *Rig) Run(d time.Duration) {
	r.t.Helper()
	r.check(r.Driver.RunTo(r.t.Context(), r.Clock.Now().Add(d)))
}
