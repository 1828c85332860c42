package doctor

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/app/plan"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/wallets"
)

// topUpGas is about what one transferWithAuthorization uses.
const topUpGas = 100_000

// need is what the catalog asks for at today's cadences.
type need struct {
	wallets int
	// dearest is the highest price that the budget allows, or its cap if no price is known.
	dearest money.Amount
}

func (d *doctor) wallets(ctx context.Context, in *install.Installation, reachable bool) {
	pool, err := in.Wallets(ctx)
	if err != nil {
		d.fail("wallets", err.Error(), "restore the keys that this database was first used with")
		return
	}
	needed, err := d.poolSize(ctx, in)
	if err == nil && reachable {
		err = d.money(ctx, in, pool, needed)
	}
	if err != nil {
		d.fail("wallets", err.Error(), "run `teppi doctor` again once the database and the RPC answer steadily")
	}
}

func (d *doctor) poolSize(ctx context.Context, in *install.Installation) (need, error) {
	found, err := plan.ReadCatalog(ctx, in.DB, catalog.NewRules(d.config.Catalog), money.Amount{})
	if err != nil {
		return need{}, err
	}
	c, overCap, n := d.config, 0, need{}
	demands := plan.Demands(found.Paid, func(i int) float64 { return in.Rates().At(found.AddedAt[i], d.clock.Now()) })
	for _, demand := range demands {
		if demand.Quote.Exceeds(c.Budget.PerCall.Amount) {
			overCap++
		} else if demand.Quote.Exceeds(n.dearest) {
			n.dearest = demand.Quote
		}
	}
	if n.dearest.IsZero() {
		n.dearest = c.Budget.PerCall.Amount
	}
	switch {
	case len(demands)+found.Unpriced == 0:
		d.warn("catalog", "no endpoint is selected for payment", "run `teppi catalog add URL`, or select imported endpoints with [[catalog.pay]]")
	case overCap > 0:
		d.warn("catalog", fmt.Sprintf("%d of %d endpoints cost more than budget.per_call, so Teppi never pays them", overCap, len(demands)),
			"raise budget.per_call: `teppi plan` suggests it")
	default:
		d.ok("catalog", "%d endpoints are to be paid, of which %d have no known price yet", len(demands)+found.Unpriced, found.Unpriced)
	}

	n.wallets = max(schedule.New(demands, c.Budget, c.Wallets.Policy).Wallets(), schedule.MinEligible)
	if most := max(c.Wallets.Size, c.Wallets.MaxSize); most < n.wallets {
		d.fail("pool size", fmt.Sprintf("the catalog needs %d wallets, and the pool may have %d", n.wallets, most),
			fmt.Sprintf("set wallets.max_size to %d or more, or probe the busiest seller less often", n.wallets))
	} else {
		d.ok("pool size", "the catalog needs %d wallets, and the pool may have %d", n.wallets, most)
	}
	return n, nil
}

func (d *doctor) money(ctx context.Context, in *install.Installation, pool *wallets.Pool, needed need) error {
	funders, err := pool.Funders(ctx)
	if err != nil {
		return err
	}
	all, err := pool.Status(ctx)
	if err != nil {
		return err
	}
	for _, n := range d.config.RPC.Networks() {
		funded := 0
		for _, w := range all {
			if !w.Retired && !needed.dearest.Exceeds(w.Balances[n.Rail.Network]) {
				funded++
			}
		}
		var gasPrice hexutil.Big
		if err := in.Chains[n.Rail.Network].Call(ctx, &gasPrice, "eth_gasPrice"); err != nil {
			return err
		}
		own := slices.DeleteFunc(slices.Clone(funders), func(f wallets.Funder) bool { return f.Network != n.Rail.Network })
		d.funding(n, own, needed, funded, money.FromBig(gasPrice.ToInt()).Times(topUpGas))
	}
	return nil
}

// funding checks that the probe wallets on a network can pay, or will be topped up so that they can.
func (d *doctor) funding(n config.Network, funders []wallets.Funder, needed need, funded int, topUpWei money.Amount) {
	on, lacking := " on "+n.Rail.Name, int64(max(needed.wallets-funded, 0))
	able := fmt.Sprintf("%d of the %d wallets needed can pay %s", funded, needed.wallets, needed.dearest.Dollars())
	automatic := !d.config.Funding.PerDay.IsZero()
	const turnOn = "set funding.per_day, or send each probe wallet what it needs: `teppi wallets status` lists that"
	switch {
	case lacking == 0:
		d.ok("probe wallets"+on, "%d can pay %s", funded, needed.dearest.Dollars())
	case automatic:
		d.ok("probe wallets"+on, "%s, and the daemon tops up the rest", able)
	case funded < schedule.MinEligible:
		d.fail("probe wallets"+on, fmt.Sprintf("%s, and Teppi pays nothing until %d can", able, schedule.MinEligible), turnOn)
	default:
		d.warn("probe wallets"+on, able, turnOn)
	}

	// A funding wallet pays for its own transactions, so the richest one must have gas.
	best := slices.MaxFunc(funders, func(a, b wallets.Funder) int { return a.USDC.Cmp(b.USDC) })
	var usdc money.Amount
	for _, f := range funders {
		usdc = usdc.Add(f.USDC)
	}
	report := d.fail
	if !automatic && funded >= schedule.MinEligible {
		report = d.warn
	}
	topUps := max(lacking, 1)
	if want := needed.dearest.Times(2 * topUps); want.Exceeds(usdc) {
		report("funding USDC"+on, fmt.Sprintf("%s, and the next %d top-ups take %s", usdc.Dollars(), topUps, want.Dollars()),
			send(want.Sub(usdc).Dollars()+" of USDC", on, best.Address))
	} else {
		d.ok("funding USDC"+on, "%s", usdc.Dollars())
	}
	coin, _ := d.config.Funding.Coin(n.Rail)
	if want := topUpWei.Times(topUps); want.Exceeds(best.GasWei) || best.GasWei.IsZero() {
		report("funding gas"+on, fmt.Sprintf("%s, and the next %d top-ups take about %s", coins(best.GasWei, coin), topUps, coins(want, coin)),
			send(coins(want.Times(2), coin), on, best.Address))
	} else {
		d.ok("funding gas"+on, "%s", coins(best.GasWei, coin))
	}
}

func send(what, on string, to common.Address) string {
	return fmt.Sprintf("send at least %s%s to %s", what, on, to)
}

// coins writes wei to six decimals, rounded up so that no need reads as nothing.
func coins(wei money.Amount, symbol string) string {
	millionths := new(big.Int).Div(wei.Add(money.Units(1e12-1)).Big(), big.NewInt(1e12))
	return new(big.Rat).SetFrac(millionths, big.NewInt(1e6)).FloatString(6) + " " + symbol
}
