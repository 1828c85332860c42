package console

import (
	"context"
	"html/template"
	"net/http"
	"strconv"
	"time"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/vitals"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/rules/findings"
)

// readTimeout leaves time to report a stuck database within Prometheus's default of ten seconds.
const readTimeout = 6 * time.Second

type overviewView struct {
	vitals.Vitals
	Chains   []vitals.Chain
	HasToken bool
}

var overviewPage = look.NewPage[overviewView](templates, template.FuncMap{
	"notPaid":      findings.NotPaid.Get,
	"inconclusive": findings.OfProbe,
	"share":        func(part, whole int) float64 { return float64(part) / float64(whole) },
	"days":         days,
}, "templates/overview.html")

func days(n float64) string {
	if n < 10 {
		return strconv.FormatFloat(n, 'f', 1, 64)
	}
	return look.Number(int(n))
}

func (c *console) read(ctx context.Context) (vitals.Vitals, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	v, err := vitals.Read(ctx, c.DB, c.Config.Current(), c.Clock.Now())
	if err != nil {
		c.Log.Warn("the console could not read the database", "error", err)
	}
	return v, err
}

func (c *console) overview(w http.ResponseWriter, r *http.Request) {
	v, err := c.read(r.Context())
	if err == nil {
		err = overviewPage.Write(w, http.StatusOK, overviewView{v, c.chains.Read(r.Context()), c.Config.API.OperatorToken != ""})
	}
	if err != nil {
		http.Error(w, "The overview could not be read: "+err.Error(), http.StatusServiceUnavailable)
	}
}

func (c *console) setPause(on bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A pause waits for a signature under way, and must not be lost to a closed tab.
		changed, err := pause.Set(context.WithoutCancel(r.Context()), c.DB, on)
		if err != nil {
			const says = "The change could not be confirmed, so look at the overview before relying on it: "
			http.Error(w, says+err.Error(), http.StatusServiceUnavailable)
			return
		}
		if changed {
			c.Log.Info("pause set from the console", "paused", on, "from", r.RemoteAddr)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}
