package console_test

import (
	"math"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/internal/testkit/tools"
)

const (
	alerts  = "../../deploy/alerts.yml"
	sepolia = `network="eip155:84532"`
)

// series reads Teppi's own metrics, by name and labels.
func series(text string) map[string]float64 {
	all := map[string]float64{}
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "teppi_") {
			all[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return all
}

func expect(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if v, found := got["teppi_"+name]; !found || math.Abs(v-value) > 1e-6 {
			t.Errorf("%s = %v (reported: %t), want %v", name, v, found, value)
		}
	}
}

func TestOnARunningInstallation(t *testing.T) {
	log, logFile := logToFile(t)
	r := rig.New(t, rig.Options{Prepare: func(in *install.Installation) { in.Log = log }, Config: func(c *config.Config) {
		c.API.OperatorToken, c.Wallets.Size, c.Wallets.MaxSize = token, 12, 0
	}})
	honest := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(honest, r.Add(r.Seller("free-only"), catalog.Addition{Pay: new(false)}))
	r.Probe(honest)
	// This seller takes the signature and leaves it unspent for minutes.
	r.Add(r.Seller("settles-late"), catalog.Addition{DrawsPerDay: new(1e-9)})
	r.Run(time.Minute)
	metrics := fetch(t, r.Daemon.ConsoleURL+"/metrics")

	t.Run("the figures are what happened", func(t *testing.T) {
		expect(t, series(metrics), map[string]float64{
			"database_up": 1, "paused": 0, "capabilities": 3, "draws_overdue": 0,
			`draws_last_day{outcome="paid"}`: 3, `draws_last_day{outcome="free_only"}`: 1,
			"payments_open": 1, "payments_open_dollars": 0.01, "payments_oldest_seconds": 60,
			`spend_dollars{budget="probes"}`: 0.03, `spend_dollars{budget="seller"}`: 0.02, `budget_dollars{budget="probes"}`: 100,
			`wallets{` + sepolia + `,state="eligible"}`: 11, `wallets{` + sepolia + `,state="resting"}`: 1,
			`funds_dollars{kind="probe",` + sepolia + `}`: 119.97, `funds_days{` + sepolia + `}`: 119.97 / 0.03,
			`chain_up{` + sepolia + `}`: 1, `rpc_up{endpoint="1",` + sepolia + `}`: 1,
		})
	})

	t.Run("no wallet or seller is a label, and no wallet is shown", func(t *testing.T) {
		if strings.Contains(metrics, honest.Host()) || strings.Contains(metrics, "cap_") {
			t.Error("a metric names a seller")
		}
		all := strings.ToLower(metrics + fetch(t, r.Daemon.ConsoleURL))
		for _, wallet := range r.WalletAddresses() {
			if strings.Contains(all, strings.ToLower(wallet.Hex()[2:])) {
				t.Error("the console names", wallet)
			}
		}
	})

	t.Run("every series that an alert selects exists", func(t *testing.T) {
		rules, _ := os.ReadFile(alerts)
		selectors := regexp.MustCompile(`(teppi_\w+)(?:\{(\w+)=~?"([^"]+)"\})?`).FindAllStringSubmatch(string(rules), -1)
		if len(selectors) == 0 {
			t.Fatal("found no metric in", alerts)
		}
		for _, s := range selectors {
			pattern := `(?m)^` + s[1] + `[ {]`
			// An outcome has a series only on a day when it occurs.
			if s[2] == "outcome" {
				s[3] = `\w+`
			}
			if s[2] != "" {
				pattern += `.*` + s[2] + `="(` + s[3] + `)"`
			}
			if !regexp.MustCompile(pattern).MatchString(metrics) {
				t.Error("nothing matches", s[0])
			}
		}
	})

	t.Run("the manual lists every metric and alert", func(t *testing.T) {
		manual, _ := os.ReadFile("../../docs/console.md")
		rules, _ := os.ReadFile(alerts)
		for _, name := range regexp.MustCompile(`(?:# TYPE |alert: )((?:teppi_|Teppi)\w+)`).FindAllStringSubmatch(metrics+string(rules), -1) {
			if !strings.Contains(string(manual), "`"+name[1]+"`") {
				t.Error("docs/console.md lacks", name[1])
			}
		}
	})

	t.Run("in a browser", func(t *testing.T) {
		b := browser.Start(t)
		t.Run("an operator pauses and resumes", func(t *testing.T) { operatorPausesAndResumes(t, b.For(t), r, honest) })
		thief := r.Add(r.Seller("thief"), catalog.Addition{})
		for range 3 {
			r.Probe(thief)
		}
		t.Run("a buyer finds thief and reads why", func(t *testing.T) { buyerFindsThief(t, b.For(t), r, thief) })
		t.Run("a seller sees its answer beside a failing probe", func(t *testing.T) { sellerSeesItsAnswer(t, b.For(t), r, thief) })
	})

	t.Run("logs name the probe, and a seller's text stays text", func(t *testing.T) { logsNameTheProbe(t, r, logFile, honest) })

	t.Run("a broken endpoint shows, without its key", func(t *testing.T) {
		o := bare(t, "")
		clk := clock.NewManual(r.Clock.Now())
		first, second := faulty.NewRPC(t, r.Chain.URL()), faulty.NewRPC(t, r.Chain.URL())
		rail, _ := rails.Find("base-sepolia")
		reader, err := connect.Open(rail, []string{first.URL + "/secret-provider-key", second.URL}, clk)
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		o.Clock, o.Chains = clk, pay.Readers{rail.Network: reader}
		h := open(t, o)
		// A scrape does not wait long for the chain, so on a busy machine it takes several.
		scrapeUntil := func(up float64) map[string]float64 {
			for deadline := time.Now().Add(time.Minute); ; {
				got := series(send(h, "GET", "/metrics", "").Body.String())
				if v, asked := got["teppi_chain_up{"+sepolia+"}"]; asked && v == up || time.Now().After(deadline) {
					return got
				}
			}
		}

		first.Set(faulty.Status(http.StatusBadGateway, ""), nil)
		expect(t, scrapeUntil(1), map[string]float64{
			`chain_up{` + sepolia + `}`: 1, `rpc_up{endpoint="1",` + sepolia + `}`: 0, `rpc_up{endpoint="2",` + sepolia + `}`: 1,
		})
		calls := len(second.Calls())
		clk.Advance(59 * time.Second)
		if page := send(h, "GET", "/", "").Body.String(); !strings.Contains(page, "502") || strings.Contains(page, "secret-provider-key") {
			t.Errorf("the overview should give the error and not the key:\n%s", page)
		}
		if len(second.Calls()) != calls {
			t.Error("the chain was asked twice within a minute")
		}
		second.Set(faulty.HangUp, nil)
		clk.Advance(time.Second)
		expect(t, scrapeUntil(0), map[string]float64{`chain_up{` + sepolia + `}`: 0})
	})
}

func TestTroubleShows(t *testing.T) {
	o := bare(t, "")
	h := open(t, o)
	address := catalog.Addition{}
	address.Method, address.URL = "GET", "https://seller.example/"
	if _, err := catalog.Add(t.Context(), o.DB, address, o.Clock.Now().Add(-2*time.Hour)); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, o.DB, `
		INSERT INTO river_queue (name, paused_at, updated_at) VALUES ('cards', now(), now());
		INSERT INTO river_job (kind, args, max_attempts, queue, state, scheduled_at, finalized_at) VALUES
			('issue', '{}', 1, 'cards', 'available', now() - interval '1 hour', NULL),
			('settle', '{}', 1, 'settlements', 'scheduled', now() + interval '1 hour', NULL),
			('probe', '{}', 1, 'probes', 'discarded', now(), now()),
			('probe', '{}', 1, 'probes', 'discarded', now(), now() - interval '2 hours')`)
	got := series(send(h, "GET", "/metrics", "").Body.String())
	expect(t, got, map[string]float64{
		"draws_overdue": 1, `queue_paused{queue="cards"}`: 1, `queue_jobs{queue="cards",state="waiting"}`: 1,
		`queue_oldest_seconds{queue="settlements"}`: 0, `queue_jobs{queue="probes",state="discarded"}`: 1,
	})
	if waited := got[`teppi_queue_oldest_seconds{queue="cards"}`]; waited < 3600 {
		t.Errorf("the oldest job has waited %v s, want an hour", waited)
	}
	if page := send(h, "GET", "/", "").Body.String(); !strings.Contains(page, "No worker is running") {
		t.Errorf("the overview does not warn:\n%s", page)
	}
	pgtest.Exec(t, o.DB, `
		INSERT INTO processes (id, roles, seen_at, problems) VALUES ('a', '{worker}', now(), '[]');
		UPDATE instance SET offline_until = '2100-01-01'`)
	page := send(h, "GET", "/", "").Body.String()
	for _, says := range []string{"paused queue: cards", "overdue (1)", "network seems to be down", "No process serves the public API"} {
		if !strings.Contains(page, says) {
			t.Errorf("with a worker, the overview does not say %q:\n%s", says, page)
		}
	}

	o.DB.Close()
	got = series(send(h, "GET", "/metrics", "").Body.String())
	if expect(t, got, map[string]float64{"database_up": 0}); len(got) != 1 {
		t.Errorf("figures without a database: %v", got)
	}
	for _, request := range [][2]string{{"GET", "/"}, {"POST", "/pause"}} {
		if status := send(h, request[0], request[1], "").Code; status != http.StatusServiceUnavailable {
			t.Errorf("%v without a database: %d", request, status)
		}
	}
}

func TestAlertRules(t *testing.T) {
	for _, args := range [][]string{{"check", "rules", "--lint-fatal", alerts}, {"test", "rules", "testdata/alerts_test.yml"}} {
		if out, err := exec.CommandContext(t.Context(), tools.Find(t, "promtool"), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, out)
		}
	}
}
