package main

import (
	"cmp"
	"math/big"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestServeFollowsItsSettings(t *testing.T) {
	t.Parallel()
	world, database, console := liveSandbox(t), pgtest.URL(t), freeAddress()
	db := must(postgres.Connect(t.Context(), database))
	defer db.Close()
	s := newTerminal(t, "DATABASE_URL="+database, "TEPPI_API_LISTEN=127.0.0.1:0", "TEPPI_API_OPERATOR_LISTEN="+console)
	s.run("teppi init")
	settings := "[rpc]\nbase_sepolia = ['" + world.Chain.URL() + "']\n[probe]\npace = '0s'\n[wallets]\nsize = 6\n" +
		"[budget]\nper_day = '1'\n[catalog]\ndeny = []\n"
	edit := func(from, to string) {
		settings = strings.Replace(settings, from, to, 1)
		s.write("teppi.toml", settings)
	}
	edit("", "")
	s.write("command.toml", settings)
	for _, w := range decoded[walletsStatus](t, s.run("teppi wallets status --json")).Wallets {
		if err := cmp.Or(world.Chain.Mint(big.NewInt(1e6), w.Address), world.Tick()); err != nil {
			t.Fatal(err)
		}
	}
	s.run("teppi wallets status")
	honest, _ := sellers.Find("honest")
	url := world.Market.Add(honest)
	daemon := s.start("teppi serve")

	nextProbeIs := func(want string) {
		t.Helper()
		const outcomes = `SELECT outcome FROM probes WHERE outcome IS NOT NULL ORDER BY drawn_at`
		before := len(must(postgres.Column[string](t.Context(), db, outcomes)))
		s.run("teppi catalog add --config command.toml --draws-per-day 1e-9 " + url)
		var got []string
		daemon.until("the probe has an outcome", func() bool {
			got = must(postgres.Column[string](t.Context(), db, outcomes))
			return len(got) > before
		})
		if got[before] != want {
			t.Fatalf("the outcomes are %v, and the last should be %s", got, want)
		}
	}
	reports := func(words string) {
		t.Helper()
		daemon.until("the only problem is: "+words, func() bool {
			problems := must(health.Processes(t.Context(), db))[0].Problems
			return words == "" && len(problems) == 0 || len(problems) == 1 && words != "" && strings.Contains(problems[0].Says, words)
		})
	}
	hangUp := func() {
		if err := daemon.process.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
	}

	// Only the signal can cause a reload of a file that has not changed.
	hangUp()
	daemon.logs(`changed=""`)

	began := time.Now()
	edit("deny = []", "deny = ['127.0.0.1', 'localhost']")
	daemon.logs("changed=catalog.deny")
	t.Log("the edit applied after", time.Since(began))
	nextProbeIs("denied")

	half, _, _ := strings.Cut(settings, "[catalog]")
	for words, text := range map[string]string{"is empty": "", "catalog.deny is gone": half, "is not a setting": settings + "denny = 1"} {
		s.write("teppi.toml", text)
		hangUp()
		reports(words)
	}
	if err := os.Remove(s.dir + "/teppi.toml"); err != nil {
		t.Fatal(err)
	}
	reports("no such file")
	nextProbeIs("denied")

	edit("'1'\n[catalog]\ndeny = ['127.0.0.1', 'localhost']", "'0.001'\n[catalog]\ndeny = []")
	hangUp()
	reports("")
	nextProbeIs("budget_spent")
	says(t, s.run("curl -s http://"+console+"/metrics"), `budget_dollars{budget="probes"} 0.001`)

	edit("size = 6\n[budget]\nper_day = '0.001'", "size = 7\n[budget]\nper_day = '2'")
	reports("need a restart: wallets.size.")
	nextProbeIs("paid")
}
