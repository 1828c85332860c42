package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"

	"github.com/teppi/teppi/docs"
)

func load(t *testing.T, text string, environ ...string) (Config, error) {
	path := filepath.Join(t.TempDir(), "teppi.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, environ)
}

func TestTemplateSpendsNothing(t *testing.T) {
	c, err := load(t, string(Template))
	if err != nil || !c.Budget.PerDay.IsZero() || len(c.Probe.AllowAddresses) > 0 || c.Probe.DrawsPerDay != 2.0/7 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestFileAndEnvironment(t *testing.T) {
	c, err := load(t, "\ufeff[budget]\r\nper_day = 2.5\r\nper_call = '$0.001'\r\n[[catalog.pay]]\r\nmax_price = 1\r\n",
		"TEPPI_RPC_BASE=http://a.example,http://b.example", "TEPPI_BUDGET_PER_CALL=0.02", "DATABASE_URL=postgres://db",
		"TEPPI_PROBE_ALLOW_ADDRESSES=127.0.0.0/8")
	if err != nil {
		t.Fatal(err)
	}
	got := []any{c.Budget.PerDay.String(), c.Budget.PerCall.String(), c.Catalog.Pay[0].MaxPrice.String(),
		len(c.RPC["base"]), c.DatabaseURL, c.Probe.AllowAddresses[0].String(), filepath.IsAbs(c.DataDir)}
	if want := []any{"2500000", "20000", "1000000", 2, "postgres://db", "127.0.0.0/8", true}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryKeyHasItsVariable(t *testing.T) {
	params, err := env.GetFieldParamsWithOptions(new(Config), env.Options{UseFieldNameByDefault: true})
	if err != nil {
		t.Fatal(err)
	}
	known := map[string]bool{}
	for _, p := range params {
		known[p.Key] = true
	}
	section := ""
	for line := range strings.Lines(string(Template)) {
		if strings.HasPrefix(line, "[") {
			section = strings.ReplaceAll(strings.Trim(line, "[]\n"), ".", "_") + "_"
		} else if key, _, ok := strings.Cut(line, " = "); ok && line[0] != '#' && !known[strings.ToUpper(section+key)] {
			c := Default()
			if err := c.overrideTable("TEPPI_"+strings.ToUpper(section+key), "7"); err != nil || reflect.DeepEqual(c, Default()) {
				t.Errorf("no variable overrides %s%s", section, key)
			}
		}
	}
}

const described = `[networks.mine]
token = "0xd996633a415985DBd7D6D12f4A4343E31f5037cf"
token_name = "Dollar"
token_version = "1"
decimals = 18
coin = "gem"
`

func TestANetworkCanBeDescribed(t *testing.T) {
	c, err := load(t, described+"chain_id = 7\n[rpc]\nmine = ['http://a.example']\n[funding.coin_prices]\ngem = 3",
		"TEPPI_RPC_SOLANA=http://b.example")
	if err != nil {
		t.Fatal(err)
	}
	networks := c.Networks()
	if len(networks) != 2 || networks[0].Rail.Name != "solana" || networks[1].Rail.Network != "eip155:7" || networks[1].Key != "rpc.mine" {
		t.Fatalf("the networks are %+v", networks)
	}
	for i, want := range []string{"SOL $500.00", "GEM $3.00"} {
		if coin, price := c.Funding.Coin(networks[i].Rail); coin+" "+price.Dollars() != want {
			t.Errorf("gas is in %s at %s, want %s", coin, price.Dollars(), want)
		}
	}
}

func TestErrorsNameTheKeyAndTheFix(t *testing.T) {
	tests := []struct{ text, variable, want string }{
		{"[budget]\nperday = 1", "", "line 2: budget.perday is not a setting"},
		{"[budget]\nper_day = '1,50'", "", `budget.per_day: "1,50" is not a sum of dollars: write it like 0.05`},
		{"[budget]\nper_day = -1", "", "is not a sum of dollars"},
		{"[budget]\nper_day = 1", "", "budget.per_day is set but there is no network"},
		{"[probe]\npace = 2", "", `line 2: pace: "2" is not a length of time`},
		{"[probe]\ndraws_per_day = 0", "", "probe.draws_per_day must be more than 0"},
		{"[probe]\nallow_addresses = ['127.0.0.1']", "", "probe.allow_addresses"},
		{"[wallets]\nsize = 4", "", "wallets.size must be at least 5"},
		{"[wallets]\npolicy = 'retire'", "", "wallets.policy must be one of: rotate retire_before_publish"},
		{"[wallets]\npolicy = 'retire_before_publish'", "TEPPI_BUDGET_PER_DAY=1", "it needs funding.per_day"},
		{"[rpc]\npolygon = ['http://a.example']", "TEPPI_FUNDING_POL_PRICE=0", "funding.pol_price must be more than 0"},
		{"[rpc]\noptimsm = ['http://a.example']", "", "rpc.optimsm is not a setting"},
		{"[rpc]\nsolana = ['http://a.example']", "TEPPI_RPC_SOLANA_DEVNET=http://b.example", "rpc.solana_devnet is a test network"},
		{"[rpc]\nsolana = ['http://a.example']", "TEPPI_FUNDING_COIN_PRICES_SOL=0", "funding.coin_prices.sol must be more than 0"},
		{"[funding.coin_prices]\nSOL = '1'", "", "write it as funding.coin_prices.sol"},
		{"[funding.coin_prices]\neth = '1'", "", "write it as funding.eth_price"},
		{described + "chain_id = 10", "", "networks.mine has the name or the chain id of optimism"},
		{described, "", "networks.mine.chain_id must be at least 1"},
		{strings.Replace(described, "0xd9", "0xD9", 1) + "chain_id = 7", "", "networks.mine.token fails its checksum"},
		{strings.Replace(described, "18", "2", 1) + "chain_id = 7", "", "networks.mine.decimals must be at least 6"},
		{described + "chain_id = 7", "TEPPI_RPC_MINE=http://a.example", "funding.coin_prices.gem must be more than 0"},
		{"[api]\nlisten = '8402'", "", "api.listen must be a host and a port"},
		{"[rpc]\nbase = ['rpc.example']", "", "rpc.base[0] must be a URL"}, {"[rpc]\nbase = 'http://a.example'", "", "rpc.base"},
		{"[rpc]\nbase = ['http://a.example']\nbase_sepolia = ['http://b.example']", "", "can't share a database"},
		{"[probe]\nproxy = 'a proxy'", "", "probe.proxy must be a URL"},
		{"[[catalog.pay]]\nhost = 'https://a.example'", "", "catalog.pay[0].host must be a host name alone"},
		{"[catalog.values]\nurl = 'a'\nURL = 'b'", "", `catalog.values has both "URL" and "url"`},
		{"[catalog.values]\nurls = ['a']", "", "line 2: catalog.values.urls"},
		{"[catalog.values]\nurl = ''", "", "must not be empty"},
		{"", "TEPPI_BUDGET_PER_DAY=lots", `TEPPI_BUDGET_PER_DAY: "lots" is not a sum of dollars`},
	}
	for _, tt := range tests {
		if _, err := load(t, tt.text, tt.variable); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%q gave %v, want %q", tt.text, err, tt.want)
		}
	}
}

func TestTheManualHasEveryNetwork(t *testing.T) {
	networks, _ := docs.Manual.ReadFile("networks.md")
	method, _ := docs.Manual.ReadFile("method.md")
	for _, r := range Default().Rails() {
		row := "`" + keyOf(r) + "` |"
		if !r.Test && r.ChainID != 0 {
			row += fmt.Sprintf(" %d | %s |", r.ChainID, r.Coin)
		}
		if !strings.Contains(string(networks), row) || !strings.Contains(string(method), "`"+r.Name+"`") {
			t.Errorf("docs/networks.md lacks %q, or docs/method.md lacks %s", row, r.Name)
		}
	}
	var turnedOn []string
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllSubmatch(networks, -1) {
		c, err := load(t, string(example[1]))
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range c.Networks() {
			turnedOn = append(turnedOn, n.Rail.Name)
		}
	}
	if got := strings.Join(turnedOn, " "); got != "base solana flare" {
		t.Errorf("the examples turn on %q", got)
	}
}
