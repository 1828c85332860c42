package main

import (
	"fmt"
	"math/big"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/doctor"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/checkup"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// wrongClock is the machine's clock, set wrong.
type wrongClock struct {
	clock.System
	by time.Duration
}

func (c wrongClock) Now() time.Time { return c.System.Now().Add(c.by) }

func doctorFailures(t *testing.T, report doctor.Report) (names, fixes string) {
	t.Helper()
	var failed []string
	for _, c := range report.Checks {
		if (c.Fix == "") != (c.Status == checkup.OK) || strings.Contains(c.Says+c.Fix, "secret-key") {
			t.Errorf("%+v", c)
		}
		if c.Status == checkup.Failed {
			failed, fixes = append(failed, c.Name), fixes+c.Fix+"\n"
		}
	}
	if report.OK != (len(failed) == 0) {
		t.Errorf("%+v", report)
	}
	return strings.Join(failed, ", "), fixes
}

func TestDoctor(t *testing.T) {
	world, err := evm.Start(evm.Options{Dir: t.TempDir(), Clock: clock.System{}})
	inspectOK(t, err)
	defer world.Close()
	keepUp := func() {
		if time.Since(world.HeadTime()) > 5*time.Second {
			inspectOK(t, world.Seal())
		}
		inspectOK(t, world.Finalize())
	}
	provider, gone := faulty.NewRPC(t, world.URL()), httptest.NewServer(nil)
	gone.Close()
	database := pgtest.URL(t)
	inspectWith(t, database, provider.URL+"/secret-key")
	for i, variable := range []string{"TEPPI_WALLET_SEED", "TEPPI_CARD_KEY", "TEPPI_CHECK_KEY"} {
		t.Setenv(variable, strings.Repeat(fmt.Sprint(i+1), 64))
	}
	if got := teppi(t, "catalog", "add", "https://shop.example/weather", "--price", "0.01"); got.exit != 0 {
		t.Fatalf("%+v", got)
	}

	// Doing what each fix says is enough.
	keepUp()
	names, fixes := doctorFailures(t, teppiJSON[doctor.Report](t, 1, "doctor"))
	if names != "budget, probe wallets on base-sepolia, funding USDC on base-sepolia, funding gas on base-sepolia" {
		t.Fatalf("a new installation fails %s:\n%s", names, fixes)
	}
	t.Setenv("TEPPI_BUDGET_PER_DAY", "1")
	t.Setenv("TEPPI_FUNDING_PER_DAY", "5")
	keepUp()
	_, fixes = doctorFailures(t, teppiJSON[doctor.Report](t, 1, "doctor"))
	send := regexp.MustCompile(`(?s)at least (\S+) of USDC .* at least (\S+) ETH on base-sepolia to (0x\w+)`).FindStringSubmatch(fixes)
	if send == nil {
		t.Fatal(fixes)
	}
	usdc, _ := money.ParseDollars(send[1])
	millionthsOfEther, _ := money.ParseDollars(send[2])
	inspectOK(t, world.Mint(usdc.Big(), common.HexToAddress(send[3])))
	inspectOK(t, world.SendGas(new(big.Int).Mul(millionthsOfEther.Big(), big.NewInt(1e12)), common.HexToAddress(send[3])))
	keepUp()
	if got := teppi(t, "doctor"); got.exit != 0 || strings.Contains(got.stdout, "fix:") {
		t.Fatalf("%+v", got)
	}

	t.Run("beside running daemons", func(t *testing.T) { doctorBesideDaemons(t, database, keepUp) })

	const rpc = "rpc.base_sepolia[1]"
	tests := []struct {
		name         string
		change       func(*config.Config)
		rule         faulty.Rule
		skew         time.Duration
		seed         string
		failed, says string
	}{
		{name: "no database",
			change: func(c *config.Config) { c.DatabaseURL = "postgres://teppi:secret-key@" + gone.Listener.Addr().String() }, failed: "database",
			says: "DATABASE_URL"},
		{name: "a slow clock", skew: -10 * time.Minute, failed: "clock against base-sepolia, clock against the database", says: "NTP"},
		{name: "a fast clock", skew: 10 * time.Minute, failed: "clock against base-sepolia, clock against the database", says: "NTP"},
		{name: "no network", change: func(c *config.Config) { c.RPC["base_sepolia"] = nil }, failed: "rpc", says: "[rpc]"},
		{name: "a second endpoint is down",
			change: func(c *config.Config) { c.RPC["base_sepolia"] = append(c.RPC["base_sepolia"], gone.URL+"/secret-key") },
			failed: "rpc.base_sepolia[2]", says: "URL number 2"},
		{name: "another chain", rule: faulty.Only("eth_chainId", faulty.Always(faulty.Answer(`"0x1"`))), failed: rpc,
			says: "one for base-sepolia"},
		{name: "another token", rule: faulty.Only("eth_call", faulty.Always(faulty.Answer(`"0x01"`))), failed: rpc, says: "one for base-sepolia"},
		{name: "no finality", rule: faulty.Only("eth_getBlockByNumber", faulty.Always(faulty.Answer("null"))), failed: rpc, says: "finalized"},
		{name: "a small pool", change: func(c *config.Config) { c.Wallets.Size, c.Wallets.MaxSize = 10, 10 }, failed: "pool size",
			says: "wallets.max_size to 3"},
		{name: "a proxy that is down",
			change: func(c *config.Config) { c.Probe.Proxy = "socks5://me:secret-key@" + gone.Listener.Addr().String() }, failed: "probe.proxy",
			says: "start the proxy"},
		{name: "another seed", seed: strings.Repeat("9", 64), failed: "wallets", says: "restore"},
		{name: "half a seed", seed: "99", failed: "wallet_seed", says: "restore"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			c, err := config.Load(os.Getenv("TEPPI_CONFIG"), os.Environ())
			if inspectOK(t, err); tt.change != nil {
				tt.change(&c)
			}
			if tt.seed != "" {
				t.Setenv("TEPPI_WALLET_SEED", tt.seed)
			}
			provider.Set(nil, tt.rule)
			keepUp()
			names, fixes := doctorFailures(t, doctor.Run(t.Context(), c, os.Getenv, wrongClock{by: tt.skew}))
			if names != tt.failed || !strings.Contains(fixes, tt.says) {
				t.Errorf("failed: %s\n%s", names, fixes)
			}
		})
	}
	for _, tt := range []struct {
		gate   faulty.Gate
		rule   faulty.Rule
		status checkup.Status
		says   string
	}{
		{status: checkup.OK,
			says: "it can search logs; search old logs; read old balances; list a block's receipts; read many balances in one call"},
		{gate: faulty.NoLogSearch, status: checkup.OK,
			says: "it can't search logs (log search is refused: HTTP 429 Too Many Requests: over rate limit)"},
		{rule: faulty.TenBlockLogs, status: checkup.OK, says: "search logs, 10 blocks at a time"},
		{rule: faulty.NoMulticall, status: checkup.OK, says: "it can't read many balances in one call"},
		{gate: faulty.NoLogSearch, rule: faulty.Pruned(5), status: checkup.Warning, says: "read old balances (missing trie node)"},
	} {
		for range 5 {
			inspectOK(t, world.Seal())
		}
		provider.Set(tt.gate, tt.rule)
		c, err := config.Load(os.Getenv("TEPPI_CONFIG"), os.Environ())
		inspectOK(t, err)
		checks := doctor.Run(t.Context(), c, os.Getenv, clock.System{}).Checks
		got := checks[slices.IndexFunc(checks, func(c checkup.Check) bool { return c.Name == rpc+" abilities" })]
		if got.Status != tt.status || !strings.Contains(got.Says, tt.says) {
			t.Errorf("got %+v, want %s and %q", got, tt.status, tt.says)
		}
	}
	if names, _ := doctorFailures(t, teppiJSON[doctor.Report](t, 1, "doctor", "--config", t.TempDir()+"/none.toml")); names != "settings" {
		t.Errorf("with no settings, failed: %s", names)
	}
}

func doctorBesideDaemons(t *testing.T, database string, keepUp func()) {
	db, err := postgres.Connect(t.Context(), database)
	inspectOK(t, err)
	defer db.Close()
	defer pgtest.Exec(t, db, `DELETE FROM processes`)
	t.Setenv("TEPPI_CHECK_KEY", "")
	for _, tt := range []struct {
		name, problems, flag, failed string
		running                      []string
	}{
		{name: "a worker's container", running: []string{"worker,console", "api", "console"}},
		{name: "a worker's container, with the API down", running: []string{"worker,console"}},
		{name: "a worker that has not started", flag: "worker"},
		{name: "one process has lost a key", running: []string{"api,worker,console"}, failed: "check_key"},
		{name: "a key is lost before the start", failed: "check_key"},
		{name: "no worker", running: []string{"api"}, flag: "worker", failed: "worker"},
		{name: "two workers raise one problem", running: []string{"worker", "worker"},
			problems: `{"name": "disk", "says": "It is full.", "fix": "Free some space."}`, failed: "disk"},
	} {
		pgtest.Exec(t, db, `DELETE FROM processes`)
		pgtest.Exec(t, db, `
			INSERT INTO processes (id, roles, seen_at, problems)
			SELECT n::text, string_to_array(roles, ','), now(), $2 FROM unnest($1::text[]) WITH ORDINALITY p (roles, n)`,
			tt.running, "["+tt.problems+"]")
		keepUp()
		exit := min(len(tt.failed), 1)
		if names, fixes := doctorFailures(t, teppiJSON[doctor.Report](t, exit, "doctor", "--roles="+tt.flag)); names != tt.failed {
			t.Errorf("%s: failed %q, want %q\n%s", tt.name, names, tt.failed, fixes)
		}
	}
}
