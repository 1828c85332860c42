package rails

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/rig"
)

var flare = evm.Network{ChainID: 14, Token: common.Address{0: 1, 19: 0xaa}, Name: "USD₮0", Version: "1", Decimals: 18}

func TestPermit2AndUpto(t *testing.T) {
	t.Parallel()
	w := &world{T: t}
	w.start(rig.Options{Code: official.Permit2Code(t), Beside: func(r *rig.Rig) { w.market = official.StartEVM(t, r.Chain) }}, 6,
		func(*config.Config) {})
	w.endow(w.Chain, big.NewInt(100e6))
	w.fund()
	all := w.expectVerdicts(
		verdict{seller: "permit2", reason: judge.Passed, taken: "10000"},
		verdict{seller: "upto", reason: judge.Passed, taken: "10000"},
		verdict{seller: "upto-part", reason: judge.Passed, taken: "3700"},
		verdict{seller: "upto-zero", reason: judge.Passed},
		verdict{seller: "upto-underreports", reason: judge.Passed, taken: "10000", warnings: []string{judge.TookMoreThanReported}},
		verdict{seller: "permit2-unsponsored", outcome: terms.Unsponsored},
		verdict{seller: "eip3009", reason: judge.Passed, taken: "10000"},
	)
	if e := w.lastPaid(all[2]); *e.ShareTaken != 0.37 || *e.PriceStability != 1 {
		t.Errorf("a metered call has the share %v and the price stability %v", *e.ShareTaken, *e.PriceStability)
	}
	if spent := must(w.pool.Summary(t.Context())).Spent; spent.Cmp(money.Units(43_700)) != 0 {
		t.Errorf("%s counts as spent", spent.Dollars())
	}

	// The facilitator may still take the whole ceiling until the deadline.
	w.Draw(all[3])
	w.ok(w.Driver.Dispatch(t.Context()))
	for _, step := range []struct {
		after time.Duration
		spent int64
	}{{30 * time.Second, 53_700}, {10 * time.Minute, 43_700}} {
		w.Rig.Run(step.after)
		if spent := must(w.pool.Summary(t.Context())).Spent; spent.Cmp(money.Units(step.spent)) != 0 {
			t.Errorf("%s later, %s is spent or reserved", step.after, spent.Dollars())
		}
	}
	w.expectSound(append(all[:5], all[6])...)
}

func TestANetworkWithoutPermit2IsNotPaidThroughIt(t *testing.T) {
	t.Parallel()
	w := &world{T: t}
	w.start(rig.Options{Beside: func(r *rig.Rig) { w.market = official.StartEVM(t, r.Chain) }}, 6, func(*config.Config) {})
	w.endow(w.Chain, big.NewInt(100e6))
	w.fund()
	w.expectVerdicts(verdict{seller: "permit2", outcome: "no_contract"})
}

func TestADescribedNetworkWithEighteenDecimals(t *testing.T) {
	t.Parallel()
	w := &world{T: t}
	var chain *evm.Chain
	w.start(rig.Options{Beside: func(r *rig.Rig) {
		chain = must(r.AddChain(t.TempDir(), flare, official.Permit2Code(t)))
		w.market = official.StartEVM(t, chain)
	}}, 10, func(c *config.Config) {
		c.RPC = config.RPC{"flare": {chain.URL()}}
		c.Described = map[string]config.Described{"flare": {
			ChainID: flare.ChainID, Token: flare.Token.Hex(), TokenName: flare.Name, TokenVersion: flare.Version, Decimals: 18, Coin: "eth",
		}}
	})
	w.endow(chain, new(big.Int).Mul(big.NewInt(100), big.NewInt(1e18)))
	w.fund()
	all := w.expectVerdicts(
		verdict{seller: "eip3009", reason: judge.Passed, taken: "10000000000000000"},
		verdict{seller: "upto-part", reason: judge.Passed, taken: "3700000000000000"},
	)
	w.Probe(all...)
	if spent := must(w.pool.Summary(t.Context())).Spent; spent.Dollars() != "$0.0274" || *w.lastPaid(all[0]).PriceStability != 1 {
		t.Errorf("%s counts as spent, and the last result is %+v", spent.Dollars(), w.lastPaid(all[0]))
	}
	w.expectSound(all...)
}
