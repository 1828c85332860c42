package checkup

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/plan"
	"github.com/teppi/teppi/internal/pay/schedule"
)

// need is what the catalog asks for at today's cadences.
type need struct {
	wallets int
	// dearest is the highest price that the budget allows, or its cap if no price is known.
	dearest money.Amount
}

// funder is a funding wallet on one network.
type funder struct {
	Address      string
	USDC, GasWei money.Amount
}

func (d *run) wallets(ctx context.Context, q postgres.Querier, connections Connections, needed need, working bool) error {
	for _, n := range d.Config.Networks() {
		topUpCost, reachable := connections.topUpCosts[n.Rail.Network]
		if !reachable {
			continue
		}
		// The funding wallets are read together, so one that was read long before the rest is no longer in use.
		funders, err := postgres.All[funder](ctx, q, `
			SELECT address_on(address, $1) AS address, amount AS usdc, gas_wei
			FROM funding_balances JOIN funding_wallets ON address = wallet
			WHERE network = $1 AND checked_at > (SELECT max(checked_at) FROM funding_balances WHERE network = $1) - interval '1 minute'
			ORDER BY imported, wallet`, n.Rail.Network)
		if err != nil {
			return err
		}
		if len(funders) == 0 {
			d.warn("wallets on "+n.Rail.Name, "their balances have not been read yet",
				"wait a minute for a worker to read them, or run `teppi wallets status`")
			continue
		}
		funded, err := postgres.Value[int](ctx, q, `
			SELECT count(*) FROM wallets JOIN balances ON wallet = address WHERE network = $1 AND retired_at IS NULL AND amount >= $2`,
			n.Rail.Network, needed.dearest)
		if err != nil {
			return err
		}
		d.probeWallets(n, needed, funded, working)
		d.funding(n, funders, needed, funded, topUpCost)
	}
	return nil
}

func (d *run) poolSize(ctx context.Context, q postgres.Querier) (need, error) {
	found, err := plan.ReadCatalog(ctx, q, catalog.NewRules(d.Config.Catalog), money.Amount{})
	if err != nil {
		return need{}, err
	}
	c, overCap, n := d.Config, 0, need{}
	rates := draws.Rates{New: c.Probe.DrawsPerDayNew, Established: c.Probe.DrawsPerDay}
	demands := plan.Demands(found.Paid, func(i int) float64 { return rates.At(found.AddedAt[i], d.Clock.Now()) })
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
		d.ok("catalog", "endpoints to be paid: %d, of which without a known price: %d", len(demands)+found.Unpriced, found.Unpriced)
	}

	s := schedule.New(demands, c.Budget, c.Wallets.Policy)
	n.wallets = max(s.Wallets()-s.SpareWallets(), schedule.MinEligible)
	most := max(c.Wallets.Size, c.Wallets.MaxSize)
	says := fmt.Sprintf("the catalog needs %d wallets, and the pool may have %d", n.wallets, most)
	switch {
	case most < n.wallets:
		d.fail("pool size", says, fmt.Sprintf("set wallets.max_size to %d or more, or probe the busiest seller less often", n.wallets))
	case most < s.Wallets():
		d.warn("pool size", says+", so few are left for follow-ups",
			fmt.Sprintf("set wallets.max_size to %d or more, or set budget.follow_up_share to 0", s.Wallets()))
	default:
		d.ok("pool size", "%s", says)
	}
	return n, nil
}

// probeWallets checks that the probe wallets on a network can pay, or will be topped up so that they can.
func (d *run) probeWallets(n config.Network, needed need, funded int, working bool) {
	on := " on " + n.Rail.Name
	able := fmt.Sprintf("%d of the %d wallets needed can pay %s", funded, needed.wallets, needed.dearest.Dollars())
	automatic := !d.Config.Funding.PerDay.IsZero()
	const turnOn = "set funding.per_day, or send each probe wallet what it needs: `teppi wallets status` lists that"
	switch {
	case funded >= needed.wallets:
		d.ok("probe wallets"+on, "%d can pay %s", funded, needed.dearest.Dollars())
	case automatic && working && funded < schedule.MinEligible:
		d.warn("probe wallets"+on, fmt.Sprintf("%s, and Teppi pays nothing until %d can", able, schedule.MinEligible),
			"keep USDC and gas in the funding wallet, and wait for the worker's top-ups")
	case automatic:
		d.ok("probe wallets"+on, "%s, and the daemon tops up the rest", able)
	case funded < schedule.MinEligible:
		d.fail("probe wallets"+on, fmt.Sprintf("%s, and Teppi pays nothing until %d can", able, schedule.MinEligible), turnOn)
	default:
		d.warn("probe wallets"+on, able, turnOn)
	}
}

// funding checks that the funding wallets on a network can make the next top-ups.
func (d *run) funding(n config.Network, funders []funder, needed need, funded int, topUpWei money.Amount) {
	on, lacking := " on "+n.Rail.Name, int64(max(needed.wallets-funded, 0))
	// A funding wallet pays for its own transactions, so the richest one must have gas.
	best := slices.MaxFunc(funders, func(a, b funder) int { return a.USDC.Cmp(b.USDC) })
	var usdc money.Amount
	for _, f := range funders {
		usdc = usdc.Add(f.USDC)
	}
	report := d.fail
	if d.Config.Funding.PerDay.IsZero() && funded >= schedule.MinEligible {
		report = d.warn
	}
	topUps, next := int64(1), "the next top-up takes"
	if lacking > 1 {
		topUps, next = lacking, fmt.Sprintf("the next %d top-ups take", lacking)
	}
	if want := needed.dearest.Times(2 * topUps); want.Exceeds(usdc) {
		report("funding USDC"+on, fmt.Sprintf("the funding wallets hold %s, and %s %s", usdc.Dollars(), next, want.Dollars()),
			send(want.Sub(usdc).Dollars()+" of USDC", on, best.Address))
	} else {
		d.ok("funding USDC"+on, "%s", usdc.Dollars())
	}
	coin, _ := d.Config.Funding.Coin(n.Rail)
	if want := topUpWei.Times(topUps); want.Exceeds(best.GasWei) || best.GasWei.IsZero() {
		report("funding gas"+on,
			fmt.Sprintf("the funding wallet holds %s, and %s about %s", coins(best.GasWei, coin), next, coins(want, coin)),
			send(coins(want.Times(2), coin), on, best.Address))
	} else {
		d.ok("funding gas"+on, "%s", coins(best.GasWei, coin))
	}
}

func send(what, on string, to string) string {
	return fmt.Sprintf("send at least %s%s to %s", what, on, rails.Display(to))
}

// coins writes wei to six decimals, rounded up so that no need reads as nothing.
func coins(wei money.Amount, symbol string) string {
	millionths := new(big.Int).Div(wei.Add(money.Units(1e12-1)).Big(), big.NewInt(1e12))
	return new(big.Rat).SetFrac(millionths, big.NewInt(1e6)).FloatString(6) + " " + symbol
}
