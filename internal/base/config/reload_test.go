package config

import (
	"slices"
	"strings"
	"testing"
)

const strict = `[rpc]
base = ["http://127.0.0.1:1"]
[budget]
per_day = "2"
per_seller_per_day = "0.10"
per_call = "0.01"
[funding]
eth_price = "9000"
[catalog]
deny = ["/send"]
[[catalog.pay]]
host = "*.example.com"
max_price = "0.01"
`

func loadStrict(t *testing.T, environ ...string) Config {
	c, err := load(t, strict, environ...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestReload(t *testing.T) {
	for _, tt := range []struct {
		name, from, to       string
		changed, needRestart []string
		refusal              string
	}{
		{name: "a comment", from: "[budget]", to: "[budget] # ours"},
		{name: "a budget", from: `"2"`, to: `"1"`, changed: []string{"budget.per_day"}},
		{name: "a funding limit", from: "[funding]", to: "[funding]\nper_day = 3", changed: []string{"funding.per_day"}},
		{name: "an emptied deny list", from: `["/send"]`, to: "[]", changed: []string{"catalog.deny"}},
		{name: "a higher price", from: `max_price = "0.01"`, to: `max_price = "1"`, changed: []string{"catalog.pay"}},
		{name: "a rule and a setting that needs a restart", from: `["/send"]`, to: "['/buy']\nsync_every = '1h'",
			changed: []string{"catalog.deny"}, needRestart: []string{"catalog.sync_every"}},
		{name: "another provider", from: ":1", to: ":2", needRestart: []string{"rpc.base"}},
		{name: "a misspelt key", from: "per_day", to: "perday", refusal: "line 4: budget.perday is not a setting"},
		{name: "an empty file", from: strict, to: "\n", refusal: "is empty"},
		{name: "a lost limit", from: `per_call = "0.01"`, refusal: "budget.per_call is gone"},
		{name: "a lost gas price", from: `eth_price = "9000"`, refusal: "funding.eth_price is gone"},
		{name: "a lost deny list", from: `deny = ["/send"]`, refusal: "catalog.deny is gone"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			c := loadStrict(t)
			changed, needRestart, err := c.File().Reload([]byte(strings.Replace(strict, tt.from, tt.to, 1)))
			if (err == nil) != (tt.refusal == "") || err != nil && !strings.Contains(err.Error(), tt.refusal) {
				t.Fatalf("got %v, want %q", err, tt.refusal)
			}
			if inForce := differences(c, c.Current()); !slices.Equal(changed, tt.changed) || !slices.Equal(inForce, tt.changed) {
				t.Errorf("it names %v and changes %v, want %v", changed, inForce, tt.changed)
			}
			if !slices.Equal(needRestart, tt.needRestart) {
				t.Errorf("%v need a restart, want %v", needRestart, tt.needRestart)
			}
		})
	}
}

func TestNoPartOfAFileLiftsALimit(t *testing.T) {
	for length := range len(strict) {
		c := loadStrict(t)
		_, _, _ = c.File().Reload([]byte(strict[:length]))
		now := c.Current()
		if len(now.Catalog.Pay) == 0 {
			now.Catalog.Pay = c.Catalog.Pay // with no rule, no imported endpoint is paid
		}
		if changed := differences(c, now); len(changed) > 0 {
			t.Errorf("%q changed %v", strict[:length], changed)
		}
	}
}

func TestAVariableOutlastsAReload(t *testing.T) {
	c := loadStrict(t, "TEPPI_BUDGET_PER_DAY=1")
	if _, _, err := c.File().Reload([]byte(strings.Replace(strict, `"2"`, `"9"`, 1))); err != nil {
		t.Fatal(err)
	}
	if got := c.Budget.Current().PerDay.Dollars(); got != "$1.00" {
		t.Errorf("the budget is %s", got)
	}
}

func TestAFirstBudgetWaitsForItsNetwork(t *testing.T) {
	c, err := load(t, string(Template))
	if err != nil {
		t.Fatal(err)
	}
	_, needRestart, err := c.File().Reload([]byte(strict))
	if err == nil || !slices.Equal(needRestart, []string{"rpc.base"}) || !c.Budget.Current().PerDay.IsZero() {
		t.Errorf("got %v, %v", needRestart, err)
	}
}
