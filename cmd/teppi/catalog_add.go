package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
)

type catalogAddFlags struct {
	method, name, class, price, body, inputs string
	drawsPerDay                              float64
	freeOnly                                 bool
}

func catalogAddCommand() *cobra.Command {
	var f catalogAddFlags
	cmd := &cobra.Command{
		Use: "add URL", Short: "Add an endpoint to probe and pay, or change one (flags left out keep their values)", Args: cobra.ExactArgs(1),
		RunE: installed(func(cmd *cobra.Command, args []string, in *install.Installation) error {
			a, err := f.addition(cmd, args[0])
			if err == nil && f.method == "" {
				err = chooseMethod(cmd.Context(), in.DB, &a)
			}
			if err != nil {
				return catalogError(err)
			}
			c, err := catalog.Add(cmd.Context(), in.DB, a, in.Clock.Now())
			if err != nil {
				return catalogError(err)
			}
			rules := catalog.NewRules(in.Config.Catalog)
			row := newCatalogRow(c, rules)
			return cli.Print(cmd, row, func(p *cli.Page) {
				p.Line("%s is %s %s, in the category %s.", c.ID, c.Method, c.URL, c.Class)
				switch {
				case c.Status != catalog.Active:
					p.Line("It is still %s. To probe it, run `teppi catalog resume %s`.", c.Status, c.ID)
				case rules.Skips(c):
					p.Line("Teppi sends it nothing, because it matches catalog.deny. To send it unpaid requests, add it again with --free-only.")
				case row.Paid == catalog.Denied:
					p.Line("Teppi sends it only unpaid requests, because it matches catalog.deny.")
				case row.Paid != "paid":
					p.Line("Teppi sends it only unpaid requests. To pay it, add it again with --free-only=false.")
				case in.Config.Budget.PerDay.IsZero():
					p.Line("Teppi sends it only unpaid requests until you set budget.per_day.")
				default:
					p.Line("It is paid within the budget.")
				}
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.method, "method", "", "GET, POST, PUT, PATCH or DELETE (default: as in the catalog, else POST with a body, else GET)")
	flags.StringVar(&f.name, "name", "", "the name to show")
	flags.StringVar(&f.class, "class", "", "its category, such as weather; latency is compared within a category")
	flags.StringVar(&f.price, "price", "", "the advertised price in dollars, such as 0.01")
	flags.Float64Var(&f.drawsPerDay, "draws-per-day", 0, "how many times a day to probe it, on average (default: as in the config)")
	flags.BoolVar(&f.freeOnly, "free-only", false, "never pay it; --free-only=false undoes that")
	flags.StringVar(&f.body, "body", "", "the JSON body to send, which becomes public")
	flags.StringVar(&f.inputs, "inputs", "", "a JSON file of requests to send and what to expect back; they become public")
	return cmd
}

func (f catalogAddFlags) addition(cmd *cobra.Command, url string) (a catalog.Addition, err error) {
	given := cmd.Flags().Changed
	a.Name, a.Class = f.name, f.class
	a.Amend = slices.ContainsFunc([]string{"name", "class", "price", "draws-per-day", "free-only", "body", "inputs"}, given)
	if a.Address, err = capability.Parse(f.method, url); err != nil {
		return a, cli.Refused(err)
	}
	if given("price") {
		price, err := money.ParseDollars(f.price)
		if err != nil {
			return a, cli.Refused(fmt.Errorf("--price: %w", err))
		}
		a.Price = &price
	}
	if given("draws-per-day") {
		a.DrawsPerDay = &f.drawsPerDay
	}
	if given("free-only") {
		a.Pay = new(!f.freeOnly)
	}
	switch {
	case given("body") && given("inputs"):
		return a, cli.Refused(errors.New("give --body or --inputs, not both: an input in the file can have a body"))
	case given("body"):
		a.Inputs = []catalog.Input{{Input: capability.Input{Source: capability.FromOperator, Body: f.body}}}
	case given("inputs"):
		file, err := os.Open(f.inputs)
		if err != nil {
			return a, err
		}
		defer file.Close()
		if a.Inputs, err = catalog.ReadInputs(file); err != nil {
			return a, fmt.Errorf("%s: %w", f.inputs, err)
		}
	}
	return a, nil
}

// chooseMethod picks the HTTP method when --method is left out.
func chooseMethod(ctx context.Context, db postgres.Querier, a *catalog.Addition) error {
	known, err := catalog.Find(ctx, db, "", a.URL)
	if err == nil {
		a.Method = known.Method
	} else if !errors.Is(err, catalog.ErrUnknown) {
		return err
	}
	if a.Method == http.MethodGet && slices.ContainsFunc(a.Inputs, func(in catalog.Input) bool { return in.Body != "" }) {
		a.Method = http.MethodPost
		// The POST is a new endpoint, but giving a body is no decision to start paying.
		if err == nil && a.Pay == nil {
			a.Pay = new(known.Pay != nil && *known.Pay)
		}
	}
	a.MethodAssumed = a.Method == http.MethodGet
	return nil
}
