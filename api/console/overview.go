package console

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/teppi/teppi/api/internal/vitals"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/operator/checkup"
)

// readTimeout leaves time to report a stuck database within Prometheus's default of ten seconds.
const readTimeout = 6 * time.Second

type overviewView struct {
	header
	vitals.Vitals
	vitals.Needs
	Chains []vitals.Chain
}

var overviewPage = newPage[overviewView]("overview").Scripted()

func (c *console) read(ctx context.Context) (vitals.Vitals, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return vitals.Read(ctx, c.DB, c.settings(), c.Clock.Now())
}

func (c *console) overview(w http.ResponseWriter, r *http.Request) {
	v, err := c.read(r.Context())
	if err != nil {
		c.failed(w, r, err)
		return
	}
	view := overviewView{header: c.header(), Vitals: v}
	ctx, cancel := context.WithTimeout(r.Context(), 2*readTimeout)
	defer cancel()
	var asking sync.WaitGroup
	asking.Go(func() { view.Chains = c.chains.Read(ctx) })
	checker := checkup.Checker{Config: c.settings(), Clock: c.Clock, InDaemon: true}
	view.Needs, err = c.checks.Read(ctx, c.DB, checker, v.Capabilities)
	asking.Wait()
	if err != nil {
		c.failed(w, r, err)
		return
	}
	write(w, overviewPage, http.StatusOK, view)
}

func (c *console) setPause(on bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A pause waits for a signature under way, and must not be lost to a closed tab.
		changed, err := pause.Set(context.WithoutCancel(r.Context()), c.DB, on)
		if err != nil {
			c.failed(w, r, err)
			return
		}
		if changed {
			c.Log.Info("pause set from the console", "paused", on, "from", r.RemoteAddr)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}
