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
)

// readTimeout leaves time to report a stuck database within Prometheus's default of ten seconds.
const readTimeout = 6 * time.Second

// outcomes says why a draw was not paid, and what would change that.
var outcomes = map[string]string{
	vitals.Running:        "Its probe is under way.",
	vitals.Missed:         "No probe started in time: Teppi was down or offline, or the seller's turn never came.",
	"paused":              "Signing was paused.",
	"no_budget":           "budget.per_day is 0.",
	"budget_spent":        "The day's budget was spent.",
	"budget_shared":       "The budget is too small for every draw, and is shared among capabilities.",
	"seller_budget_spent": "The seller's budget for the day was spent.",
	"over_per_call_cap":   "The price is above budget.per_call.",
	"no_wallet":           "Fewer than five wallets were rested, funded and new to the seller.",
	"no_network":          "The seller is on a network with no URL under [rpc].",
	"chain_unreachable":   "No RPC endpoint answered.",
	"not_selected":        "No catalog.pay rule selects it.",
	"free_only":           "It was added for free handshakes only.",
	"denied":              "catalog.deny names it.",
	"needs_input":         "It needs an input that the seller gives no example of.",
	"wrong_method":        "Its terms ask for another method.",
	"no_terms":            "It has never answered with x402 terms.",
	"no_rail":             "Its answer held no offer that we can pay.",
	"quote_above_listed":  "Its quote was above the listed price.",
	"shutting_down":       "The process was stopping.",
}

type overviewView struct {
	vitals.Vitals
	Chains   []vitals.Chain
	HasToken bool
}

var overviewPage = look.NewPage[overviewView](templates, template.FuncMap{
	"explain": func(outcome string) string { return outcomes[outcome] },
	"share":   func(part, whole int) float64 { return float64(part) / float64(whole) },
	"days":    days,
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
	v, err := vitals.Read(ctx, c.DB, c.Config, c.Clock.Now())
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
			http.Error(w, "The change could not be confirmed, so look at the overview before relying on it: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		if changed {
			c.Log.Info("pause set from the console", "paused", on, "from", r.RemoteAddr)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}
