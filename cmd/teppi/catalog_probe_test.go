package main

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// startProbing runs `teppi catalog probe`, and returns once it has asked for its probes.
func startProbing(ctx context.Context, t *testing.T, r *rig.Rig, args ...string) (wait func() outcome) {
	root := rootCommand()
	var stdout, stderr strings.Builder
	root.SetIn(strings.NewReader(""))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(append([]string{"catalog", "probe"}, args...))
	ctx, cancel := context.WithTimeout(ctx, patience)
	t.Cleanup(cancel)
	exit := make(chan int, 1)
	go func() { exit <- cli.Run(ctx, root) }()
	wait = func() outcome { return outcome{exit: <-exit, stdout: stdout.String(), stderr: stderr.String()} }
	for poll := time.Tick(20 * time.Millisecond); !pgtest.Value[bool](t, r.DB, `SELECT count(*) > 0 FROM extra_probes`); <-poll {
		if len(exit) > 0 {
			t.Fatalf("it asked for no probe: %+v", wait())
		}
	}
	return wait
}

func TestCatalogProbe(t *testing.T) {
	// The command reads the machine's clock, so the rig's starts there.
	r := rig.New(t, rig.Options{Start: time.Now().Truncate(time.Second)})
	t.Setenv("TEPPI_CONFIG", catalogFile(t, "teppi.toml", "[budget]\nper_day = 100\n[rpc]\nbase_sepolia = ['"+r.Chain.URL()+"']\n"))
	t.Setenv("DATABASE_URL", r.Config.DatabaseURL)
	seller := r.Seller("honest")
	paid := r.Add(seller, catalog.Addition{Price: new(money.Units(10000))})
	seller.Name = "free"
	r.Add(seller, catalog.Addition{Pay: new(false)})
	seller.Name = "paused"
	paused := r.Add(seller, catalog.Addition{})
	for _, step := range []struct {
		args string
		exit int
		says string
	}{
		{args: "probe --dry-run " + paused.URL, says: "not known yet, for at most $0.05 more"},
		{args: "pause " + paused.ID, says: "is paused"},
		{args: "probe " + paused.URL, exit: 1, says: "teppi catalog resume"},
		{args: "probe", exit: 1, says: "or give --all"},
		{args: "probe --all " + paid.ID, exit: 1, says: "not both"},
		{args: "probe --all --times 0", exit: 1, says: "--times must be"},
		{args: "probe cap_0123456789abcdef", exit: 1, says: "no such endpoint"},
		{args: "probe --dry-run --times 3 " + paid.ID + " " + paid.URL, says: "make: 3. Of those, 3 may be paid at a known price, for $0.03"},
	} {
		got := teppi(t, strings.Fields("catalog "+step.args)...)
		if got.exit != step.exit || !strings.Contains(got.stdout+got.stderr, step.says) {
			t.Errorf("%s: %+v", step.args, got)
		}
	}

	ctx, interrupt := context.WithCancel(t.Context())
	wait := startProbing(ctx, t, r, "--all")
	interrupt()
	if got := wait(); got.exit != 2 || !strings.Contains(got.stderr, "are cancelled") {
		t.Errorf("interrupted: %+v", got)
	}
	r.Run(time.Hour)
	if draws := r.Draws(paid); len(draws) > 0 {
		t.Fatalf("a refused, dry or interrupted run made %+v", draws)
	}

	wait = startProbing(t.Context(), t, r, "--all", "--times", "2", "--json")
	r.Run(2 * time.Hour)
	got := wait()
	says(t, got.stderr, "for $0.02 in all", "] 4 of 4")
	report := decoded[roundReport](t, got.stdout)
	if got.exit != 0 || !maps.Equal(report.Outcomes, map[string]int{"paid": 2, "free_only": 2}) {
		t.Errorf("%+v", got)
	}
	spent := pgtest.Value[string](t, r.DB, `SELECT sum(amount)::text FROM settlements`)
	if card := r.Card(paid); card.SampleCount != 2 || spent != report.Cost.String() {
		t.Errorf("the card has %d samples, and %s was spent where %s was shown", card.SampleCount, spent, report.Cost)
	}
}

func TestCatalogProbeNeedsAWorker(t *testing.T) {
	t.Setenv("TEPPI_CONFIG", catalogFile(t, "teppi.toml", ""))
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	teppi(t, "catalog", "add", "http://127.0.0.1:1/tides")
	if got := teppi(t, "catalog", "probe", "--all"); got.exit != 2 || !strings.Contains(got.stderr, "start `teppi serve`") {
		t.Errorf("%+v", got)
	}
}

func TestCatalogListRanksTheFieldsThatLackAValue(t *testing.T) {
	t.Setenv("TEPPI_CONFIG", catalogFile(t, "teppi.toml", "[catalog.values]\nDays = 2\n"))
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	var items []string
	for path, fields := range map[string]string{
		"a": `"port":"string"`, "b": `"port":"string","days":"integer"`, "c": `"port":"string","ship":"string"`, "d": `"days":"integer"`,
	} {
		input := `{"queryParams":{` + fields + `}}`
		items = append(items, `{"resource":"http://127.0.0.1:1/`+path+`","extensions":{"bazaar":{"info":{"input":`+input+`}}}}`)
	}
	teppi(t, "catalog", "import", catalogFile(t, "listing.json", `{"items":[`+strings.Join(items, ",")+`]}`))
	says(t, strings.Join(strings.Fields(teppi(t, "catalog", "list").stdout), " ")+".", "FIELD WOULD UNLOCK NEEDED BY port 2 3 ship 0 1.")
}
