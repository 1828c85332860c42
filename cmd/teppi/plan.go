package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/operator/plan"
	"github.com/teppi/teppi/scoring"
)

const mostPlanned = 200_000

type planFlags struct {
	capabilities, sellers       int
	drawsPerDay                 float64
	price, budget, band, policy string
}

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use: "plan", Short: "Forecast the cost, the wallets needed, and how soon there will be grades", Args: cobra.NoArgs,
		Example: "  teppi plan\n  teppi plan --capabilities 200 --sellers 40 --price 0.01 --band A\n  teppi plan --budget 50",
	}
	flags := cmd.Flags()
	flags.IntVar(&f.capabilities, "capabilities", 0, "plan for this many endpoints instead of the catalog; needs --price, and no database")
	flags.IntVar(&f.sellers, "sellers", 0, "how many sellers share those endpoints evenly (default: one each)")
	flags.StringVar(&f.price, "price", "", "the price of a call in dollars; with the catalog, it is used where no price is known")
	flags.Float64Var(&f.drawsPerDay, "draws-per-day", 0, "how many times a day to probe each endpoint (default: as in the config)")
	flags.StringVar(&f.band, "band", "", "probe just often enough for a flawless seller to keep this grade: A, B or C")
	flags.StringVar(&f.budget, "budget", "", "the most dollars to spend in 30 days; by itself, it decides how often to probe")
	flags.StringVar(&f.policy, "policy", "", "the wallet policy, rotate or retire_before_publish (default: as in the config)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !flags.Changed("capabilities") && !flags.Changed("sellers") {
			return installed(f.forCatalog)(cmd, args)
		}
		c := config.Default()
		if _, err := os.Stat(configPath(cmd)); !errors.Is(err, fs.ErrNotExist) || flags.Changed("config") {
			if c, err = loadConfig(cmd); err != nil {
				return err
			}
		}
		capabilities, err := f.even(cmd)
		if err != nil {
			return cli.Refused(err)
		}
		return f.print(cmd, c, plan.Catalog{Paid: capabilities})
	}
	return cmd
}

// positiveDollars reads a flag that is either absent or more than nothing.
func positiveDollars(cmd *cobra.Command, flag, text string) (money.Amount, error) {
	if !cmd.Flags().Changed(flag) {
		return money.Amount{}, nil
	}
	amount, err := money.ParseDollars(text)
	if err == nil && (amount.IsZero() || amount.Exceeds(money.Units(1e15))) {
		err = errors.New("it must be more than 0, and at most a billion dollars")
	}
	if err != nil {
		return money.Amount{}, cli.Refused(fmt.Errorf("--%s: %w", flag, err))
	}
	return amount, nil
}

func (f *planFlags) even(cmd *cobra.Command) ([]plan.Capability, error) {
	if !cmd.Flags().Changed("sellers") {
		f.sellers = f.capabilities
	}
	price, err := positiveDollars(cmd, "price", f.price)
	switch {
	case err != nil:
		return nil, err
	case f.capabilities < 1 || f.capabilities > mostPlanned:
		return nil, fmt.Errorf("--capabilities must be from 1 to %d", mostPlanned)
	case f.sellers < 1 || f.sellers > f.capabilities:
		return nil, fmt.Errorf("--sellers must be from 1 to %d, the number of endpoints", f.capabilities)
	case price.IsZero():
		return nil, errors.New("--capabilities needs --price, in dollars a call, such as 0.01")
	}
	return plan.Even(f.capabilities, f.sellers, price), nil
}

func (f *planFlags) forCatalog(cmd *cobra.Command, _ []string, in *install.Installation) error {
	assumed, err := positiveDollars(cmd, "price", f.price)
	if err != nil {
		return err
	}
	found, err := plan.ReadCatalog(cmd.Context(), in.DB, catalog.NewRules(in.Config.Catalog), assumed)
	switch {
	case err != nil:
		return err
	case len(found.Paid) == 0 && found.Unpriced > 0:
		return cli.Refused(errors.New("none of the endpoints to pay has a known price yet: assume one with --price"))
	case len(found.Paid) == 0:
		return cli.Refused(errors.New("the catalog has no endpoint to pay: add one, or describe a catalog with --capabilities and --price"))
	}
	return f.print(cmd, in.Config, found)
}

func (f *planFlags) request(cmd *cobra.Command, c config.Config) (r plan.Request, err error) {
	r = plan.Request{
		Rates: draws.Rates{New: c.Probe.DrawsPerDayNew, Established: c.Probe.DrawsPerDay},
		Band:  scoring.Band(strings.ToUpper(f.band)), Policy: cmp.Or(f.policy, c.Wallets.Policy),
		FollowUpsPerDay: c.Probe.FollowUpsPerDay, FollowUpShare: c.Budget.FollowUpShare,
	}
	cadence := cmd.Flags().Changed("draws-per-day")
	switch {
	case cadence && f.band != "":
		return r, errors.New("--band decides how often to probe: give it or --draws-per-day, not both")
	case cadence && !(f.drawsPerDay > 0 && f.drawsPerDay <= 86400):
		return r, errors.New("--draws-per-day must be more than 0, and at most 86400")
	case r.Policy != config.Rotate && r.Policy != config.RetireBeforePublish:
		return r, fmt.Errorf("--policy must be %s or %s", config.Rotate, config.RetireBeforePublish)
	case cadence:
		r.Rates = draws.Rates{New: f.drawsPerDay, Established: f.drawsPerDay}
	}
	r.Budget, err = positiveDollars(cmd, "budget", f.budget)
	r.Spend = !cadence && !r.Budget.IsZero()
	return r, err
}

func (f *planFlags) print(cmd *cobra.Command, c config.Config, found plan.Catalog) error {
	r, err := f.request(cmd, c)
	if err != nil {
		return cli.Refused(err)
	}
	r.Capabilities = found.Paid
	made, err := plan.Make(r)
	if err != nil {
		return cli.Refused(err)
	}
	document := struct {
		plan.Plan
		Unpriced int `json:"unpriced"`
	}{made, found.Unpriced}
	return cli.Print(cmd, document, func(p *cli.Page) {
		printPlan(p, made)
		if found.Unpriced > 0 {
			p.Line("\nEndpoints left out because their price is unknown: %d. Assume one with --price.", found.Unpriced)
		}
	})
}

func printPlan(p *cli.Page, m plan.Plan) {
	first, later := m.FirstMonth, m.Later
	days := func(n *int) string {
		if n == nil {
			return "over 365"
		}
		return strconv.Itoa(*n)
	}
	p.Line("Endpoints: %d. Sellers: %d. Wallet policy: %s.\n", m.Capabilities, m.Sellers, m.Policy)
	p.Line("\tfirst 30 days\tafterwards")
	p.Line("Probes a day, per endpoint\t%.3g\t%.3g", first.DrawsPerDay, later.DrawsPerDay)
	p.Line("Paid probes a day, in all\t%.1f\t%.1f", first.PaidPerDay, later.PaidPerDay)
	p.Line("Cost a month, without gas\t%s\t%s", cents(first.CostPerMonth), cents(later.CostPerMonth))
	p.Line("Follow-ups may add\t%s\t%s", cents(first.FollowUpCost), cents(later.FollowUpCost))
	p.Line("Wallets needed\t%d\t%d", first.Wallets, later.Wallets)
	p.Line("Of those, for follow-ups\t%d\t%d", first.SpareWallets, later.SpareWallets)
	p.Line("Funds in the probe wallets\t%s\t%s\n", cents(first.Float), cents(later.Float))
	p.Line("Days to a first grade\t%s (nine in ten within %s)", days(m.DaysToFirstGrade), days(m.DaysAtMost))
	p.Line("Best possible grade\t%s in the long run, %s at the first grade", m.BestBand, m.FirstBand)
	if m.BudgetLimited {
		p.Line("\nThe budget pays for only some of the probes. The grades shown are for the endpoint that is paid least often.")
	}
	p.Line("\nTo follow this plan, edit teppi.toml. Each line replaces the one with the same key, in the same section:\n")
	p.Line("[budget]\nper_day = %q\nper_seller_per_day = %q\nper_call = %q",
		m.Caps.PerDay.Dollars()[1:], m.Caps.PerSellerPerDay.Dollars()[1:], m.Caps.PerCall.Dollars()[1:])
	p.Line("[wallets]\nmax_size = %d  # or more", m.Wallets)
	p.Line("[probe]\ndraws_per_day_new = %s\ndraws_per_day = %s", tomlFloat(first.DrawsPerDay), tomlFloat(later.DrawsPerDay))
}

// cents rounds a forecast up to whole cents.
func cents(a money.Amount) string {
	const cent = 10_000
	up := a.Add(money.Units(cent - 1)).Big()
	return money.FromBig(up.Div(up, money.Units(cent).Big())).Times(cent).Dollars()
}

func tomlFloat(v float64) string {
	text := strconv.FormatFloat(v, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
