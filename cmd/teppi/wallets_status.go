package main

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/wallets"
)

type walletsStatus struct {
	wallets.Summary
	Funders []wallets.Funder `json:"funding_wallets"`
	Wallets []wallets.Status `json:"wallets"`
	RefundTotal
	// topUpCosts holds the gas of one top-up, by network.
	topUpCosts map[string]money.Amount
}

// RefundTotal is all that sellers have ever sent back, and in how many transfers.
type RefundTotal struct {
	Refunded money.Amount `json:"refunded"`
	Refunds  int          `json:"refunds"`
}

func walletsStatusCommand() *cobra.Command {
	var all bool
	status := &cobra.Command{
		Use: "status", Short: "Show today's spending, every balance, and which addresses to fund", Args: cobra.NoArgs,
		RunE: withPool(func(cmd *cobra.Command, _ []string, in *install.Installation, pool *wallets.Pool) (err error) {
			var s walletsStatus
			if s.Wallets, err = pool.Status(cmd.Context()); err != nil {
				return err
			}
			if s.Funders, err = pool.Funders(cmd.Context()); err != nil {
				return err
			}
			if s.Summary, err = pool.Summary(cmd.Context()); err != nil {
				return err
			}
			s.topUpCosts = map[string]money.Amount{}
			for network, reader := range in.Chains {
				if s.topUpCosts[network], err = reader.TopUpCost(cmd.Context()); err != nil {
					return err
				}
			}
			const total = `SELECT coalesce(sum(amount), 0) AS refunded, count(*) AS refunds FROM refunds`
			if s.RefundTotal, err = postgres.One[RefundTotal](cmd.Context(), in.DB, total); err != nil {
				return err
			}
			s.Wallets = slices.DeleteFunc(s.Wallets, func(w wallets.Status) bool { return !all && w.Retired && sumOf(w.Balances).IsZero() })
			return cli.Print(cmd, s, func(p *cli.Page) {
				s.printWallets(p, in.Config)
				s.printToday(p, in.Config)
				s.printAdvice(p, in.Config)
			})
		}),
	}
	status.Flags().BoolVar(&all, "all", false, "also list the wallets that are retired and empty")
	return status
}

func (s walletsStatus) printWallets(p *cli.Page, c config.Config) {
	p.Line("PROBE WALLET\tNETWORK\tUSDC\tNEEDS\tSTATE")
	for _, w := range s.Wallets {
		state := "in use"
		switch {
		case w.Retired:
			state = "retired"
		case w.ServesUntil != nil:
			state = "in use until " + w.ServesUntil.Format(time.RFC3339)
		case w.RestsUntil != nil:
			state = "waiting between payments, until " + w.RestsUntil.Format(time.RFC3339)
		}
		for _, network := range slices.Sorted(maps.Keys(w.Balances)) {
			lacks := "-"
			if amount, low := w.Lacks[network]; low {
				lacks = amount.Dollars()
			}
			p.Line("%s\t%s\t%s\t%s\t%s", rails.Display(cmp.Or(w.Accounts[network], w.Address.Hex())), rails.NameOf(network),
				w.Balances[network].Dollars(), lacks, state)
		}
	}
	p.Line("")
	p.Line("FUNDING WALLET\tNETWORK\tUSDC\tGAS\tKEY")
	for _, f := range s.Funders {
		key := "from the seed"
		if f.Imported {
			key = "imported"
		}
		known := c.Rails()
		rail := known[slices.IndexFunc(known, func(r rails.Rail) bool { return r.Network == f.Network })]
		gas := new(big.Rat).SetFrac(f.GasWei.Big(), big.NewInt(1e18)).FloatString(6)
		p.Line("%s\t%s\t%s\t%s %s\t%s", rails.Display(f.Account), rail.Name, f.USDC.Dollars(), gas, rail.Coin, key)
	}
	p.Line("")
}

func (s walletsStatus) printToday(p *cli.Page, c config.Config) {
	p.Line("Paid today (UTC): %s of %s allowed.", s.Spent.Dollars(), c.Budget.PerDay.Dollars())
	p.Line("Funded today: %s and %s of gas, of %s allowed. Transfers not yet final: %d.",
		s.TopUps.Dollars(), s.Gas.Dollars(), c.Funding.PerDay.Dollars(), s.OpenTransfers)
	if s.Refunds > 0 {
		p.Line("Sellers have sent back %s in %d refunds. Refunds do not add to the budget.", s.Refunded.Dollars(), s.Refunds)
	}
	if s.WalletsNeeded > 0 {
		p.Line("Scheduled probes cost about %s a day, and need %d wallets that hold %s in all.",
			s.PerDay.Dollars(), s.WalletsNeeded, s.FloatNeeded.Dollars())
	}
}

func (s walletsStatus) printAdvice(p *cli.Page, c config.Config) {
	if s.Paused {
		p.Line("Signing is paused: `teppi resume` starts it again.")
	}
	if s.WalletsNeeded > max(c.Wallets.Size, c.Wallets.MaxSize) {
		p.Line("Raise wallets.max_size to %d, or some probes will find no wallet that can pay.", s.WalletsNeeded)
	}
	for _, n := range c.Networks() {
		var lacking, funds, gas money.Amount
		for _, w := range s.Wallets {
			lacking = lacking.Add(w.Lacks[n.Rail.Network])
		}
		var address string
		for _, f := range s.Funders {
			if f.Network == n.Rail.Network {
				address = cmp.Or(address, rails.Display(f.Account))
				funds = funds.Add(f.USDC)
				gas = gas.Add(f.GasWei)
			}
		}
		if lacking.Exceeds(funds) {
			p.Line("Send at least %s of USDC on %s to %s.", lacking.Sub(funds).Dollars(), n.Rail.Name, address)
		}
		if coin, _ := c.Funding.Coin(n.Rail); !lacking.IsZero() && !gas.Exceeds(s.topUpCosts[n.Rail.Network]) {
			p.Line("Send a little %s for gas on %s to %s.", coin, n.Rail.Name, address)
		}
	}
	if c.Funding.PerDay.IsZero() {
		p.Line("Automatic top-ups are off. Set funding.per_day, or send each probe wallet what it needs yourself.")
	}
}

func sumOf(amounts map[string]money.Amount) (sum money.Amount) {
	for _, amount := range amounts {
		sum = sum.Add(amount)
	}
	return sum
}
