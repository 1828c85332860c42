package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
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
		len(c.RPC.Base), c.DatabaseURL, c.Probe.AllowAddresses[0].String(), filepath.IsAbs(c.DataDir)}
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
			section = strings.Trim(line, "[]\n") + "_"
		} else if key, _, ok := strings.Cut(line, " = "); ok && line[0] != '#' && !known[strings.ToUpper(section+key)] {
			t.Errorf("no variable overrides %s%s", section, key)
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
