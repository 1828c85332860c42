package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/operator/plan"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/scoring"
)

func planFor(t *testing.T, flags string) plan.Plan {
	t.Helper()
	return teppiJSON[plan.Plan](t, 0, strings.Fields("plan "+flags)...)
}

func TestPlanNeedsNoInstallation(t *testing.T) {
	template := must(filepath.Abs("../../internal/base/config/teppi.toml"))
	t.Chdir(t.TempDir())
	const catalog = "--capabilities 200 --sellers 40 --price $0.01 "
	p := planFor(t, catalog)
	if p.FirstMonth.CostPerMonth.Dollars() != "$60.00" || cents(p.Later.CostPerMonth) != "$17.15" || p.Wallets != p.FirstMonth.Wallets ||
		p.BestBand == scoring.A {
		t.Errorf("at the method's cadence: %+v", p)
	}
	if p := planFor(t, catalog+"--band a"); p.BestBand != scoring.A || p.Later.DrawsPerDay > 1.5 {
		t.Errorf("for an A: %+v", p)
	}
	if p := planFor(t, catalog+"--budget 30"); p.Later.DrawsPerDay != 0.5 || p.CostPerMonth.Dollars() != "$30.00" ||
		p.Caps.PerDay.Dollars() != "$1.00" {
		t.Errorf("on a budget: %+v", p)
	}
	if p := planFor(t, catalog+"--budget 3 --band A"); !p.BudgetLimited || p.BestBand != scoring.Unrated || p.DaysToFirstGrade != nil {
		t.Errorf("on too small a budget: %+v", p)
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("it left %v", files)
	}

	// Each printed line replaces the line of its key, in its section of the file that init writes.
	_, settings, _ := strings.Cut(teppi(t, strings.Fields("plan "+catalog)...).stdout, "in the same section:")
	file, section := string(must(os.ReadFile(template))), 0
	for line := range strings.Lines(strings.TrimSpace(settings)) {
		if key, _, isSetting := strings.Cut(line, " = "); isSetting {
			before, rest, _ := strings.Cut(file[section:], "\n"+key+" = ")
			_, after, _ := strings.Cut(rest, "\n")
			file = file[:section] + before + "\n" + line + "\n" + after
		} else {
			section = strings.Index(file, "\n"+line)
		}
	}
	for name, text := range map[string]string{"edited.toml": file, "alone.toml": settings} {
		inspectOK(t, os.WriteFile(name, []byte(text), 0o600))
		c, err := config.Load(name, []string{"TEPPI_RPC_BASE=https://rpc.example"})
		if err != nil || c.Wallets.MaxSize != p.Wallets || c.Budget.PerDay.Cmp(p.Caps.PerDay) != 0 {
			t.Errorf("%s does not have the settings: %v\n%s", name, err, settings)
		}
	}
}

func TestPlanRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	const some = "--capabilities 5 --price 0.01 "
	for flags, says := range map[string]string{
		"--capabilities 5":                   "needs --price",
		"--sellers 5 --price 1":              "--capabilities",
		"--capabilities 999999999 --price 1": "from 1 to 200000",
		"--capabilities 5 --price 0,01":      "with a point",
		"--capabilities 5 --price 0":         "more than 0",
		some + "--sellers 6":                 "from 1 to 5",
		some + "--band Z":                    "A, B or C",
		some + "--band A --draws-per-day 1":  "not both",
		some + "--draws-per-day NaN":         "more than 0",
		some + "--budget 0.10":               "at least $0.30",
		some + "--budget 0.000001":           "at least $0.30",
		some + "--policy retire":             "retire_before_publish",
	} {
		if got := teppi(t, strings.Fields("plan "+flags)...); got.exit != 1 || !strings.Contains(got.stderr, says) {
			t.Errorf("%s: %+v", flags, got)
		}
	}
}

func TestPlanReadsTheCatalog(t *testing.T) {
	inspectWith(t, pgtest.URL(t), "")
	if got := teppi(t, "plan"); got.exit != 1 || !strings.Contains(got.stderr, "--capabilities") {
		t.Errorf("with nothing to pay: %+v", got)
	}
	for _, addition := range []string{
		"https://a.shop.example/1 --price 0.01", "https://b.shop.example/2 --price 0.02 --draws-per-day 3", "https://other.example/unpriced",
		"https://other.example/denied --price 5 --method DELETE",
	} {
		if got := teppi(t, strings.Fields("catalog add "+addition)...); got.exit != 0 {
			t.Fatalf("%+v", got)
		}
	}
	if p := planFor(t, ""); p.Capabilities != 2 || p.Sellers != 1 || p.CostPerMonth.Dollars() != "$2.10" {
		t.Errorf("%+v", p)
	}
	if p := planFor(t, "--price 0.10"); p.Capabilities != 3 || p.Sellers != 2 || p.CostPerMonth.Dollars() != "$5.10" {
		t.Errorf("%+v", p)
	}
}
