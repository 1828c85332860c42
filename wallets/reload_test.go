package wallets_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/wallets"
)

func TestALoweredLimitBindsAPaymentThatIsUnderWay(t *testing.T) {
	const network = "[rpc]\nbase_sepolia = ['http://127.0.0.1:1']\n"
	const generous = network + "[funding]\nper_day = 5\n[budget]\nper_day = 1\n"
	path := filepath.Join(t.TempDir(), "teppi.toml")
	if err := os.WriteFile(path, []byte(generous), 0o600); err != nil {
		t.Fatal(err)
	}
	c := must(config.Load(path, nil))
	reload := func(text string) error {
		_, _, err := c.File().Reload([]byte(text))
		return err
	}
	w := newWorld(t, 12, func(o *wallets.Options) { o.Budget, o.Funding = c.Budget, c.Funding })
	w.mint(dollar)
	for why, lowered := range map[wallets.Refusal]string{
		"no_budget":           "per_day = 0",
		"budget_spent":        "per_day = 0.005",
		"seller_budget_spent": "per_day = 1\nper_seller_per_day = 0",
		"over_per_call_cap":   "per_day = 1\nper_call = 0",
	} {
		w.ok(reload(generous + "per_seller_per_day = 1\nper_call = 0.05"))
		_, err := w.pool.Open(t.Context(), w.order(w.want("a", cent)), func(pgx.Tx, string) error {
			return reload(network + "[budget]\n" + lowered)
		})
		if !errors.Is(err, why) {
			t.Errorf("%q gave %v, want %s", lowered, err, why)
		}
	}
	w.expect("receipts", w.count(`SELECT count(*) FROM receipts`), 0)
	w.hasObstacle(must(w.pool.Fund(t.Context(), money.Units(2*dollar))), "funding is off")
	w.ok(reload(generous + "per_seller_per_day = 1\nper_call = 0.05"))
	w.open(w.want("a", cent))
}
