package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/operator/outcomes"
)

func catalogCommand() *cobra.Command {
	return cli.Group("catalog", "Choose which endpoints Teppi probes",
		catalogAddCommand(), catalogImportCommand(), catalogListCommand(), catalogProbeCommand(),
		catalogStatusCommand("pause", "Stop probing an endpoint for now", catalog.Paused),
		catalogStatusCommand("resume", "Probe a paused, retired or delisted endpoint again", catalog.Active),
		catalogStatusCommand("retire", "Stop probing an endpoint; its results stay public, and no import brings it back", catalog.Retired),
	)
}

// catalogError gives exit code 1 to what the catalog refused.
func catalogError(err error) error {
	if errors.Is(err, catalog.ErrUnknown) || errors.As(err, new(catalog.InvalidError)) || errors.As(err, new(listing.InvalidError)) {
		return cli.Refused(err)
	}
	return err
}

// catalogRow is a capability, and whether the rules let it be paid at its price.
type catalogRow struct {
	catalog.Capability
	// Paid is "paid", or "denied", "free_only" or "not_selected".
	Paid string `json:"paid"`
}

func newCatalogRow(c catalog.Capability, rules catalog.Rules) catalogRow {
	var price money.Amount
	if c.Price != nil {
		price = *c.Price
	}
	if refusal := rules.Refuses(c, price); refusal != "" {
		return catalogRow{c, refusal}
	}
	return catalogRow{c, "paid"}
}

func catalogListCommand() *cobra.Command {
	var status, class, search string
	var needsAttention bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the endpoints, which of them Teppi pays, and how their last probes went", Args: cobra.NoArgs,
		RunE: installed(func(cmd *cobra.Command, _ []string, in *install.Installation) error {
			wanted := catalog.Status(strings.ToLower(status))
			if !slices.Contains([]catalog.Status{"", catalog.Active, catalog.Paused, catalog.Retired, catalog.Delisted}, wanted) {
				return cli.Refused(fmt.Errorf("--status is active, paused, retired or delisted, not %q", status))
			}
			found, err := catalog.List(cmd.Context(), in.DB, catalog.Filter{Status: wanted, Class: listing.Class(class), Text: search})
			if err != nil {
				return err
			}
			latest, err := outcomes.ReadLatest(cmd.Context(), in.DB, found, in.Clock.Now())
			if err != nil {
				return err
			}
			rules := catalog.NewRules(in.Config.Catalog)
			rows := []listedRow{}
			for i, c := range found {
				if latest[i].NeedsAttention || !needsAttention {
					rows = append(rows, listedRow{newCatalogRow(c, rules), latest[i]})
				}
			}
			fields, err := catalog.WantedFields(cmd.Context(), in.DB, rules, found)
			if err != nil {
				return err
			}
			return cli.Print(cmd, struct {
				Capabilities []listedRow           `json:"capabilities"`
				WantedFields []catalog.WantedField `json:"wanted_fields"`
			}{rows, cli.List(fields)}, func(p *cli.Page) {
				switch {
				case len(found) == 0:
					p.Line("The catalog has no such endpoints. Add some with `teppi catalog add` or `teppi catalog import`.")
				case len(rows) == 0:
					p.Line("No endpoint needs attention.")
				default:
					printEndpoints(p, rows)
					printHolds(p, rows)
					if needsAttention {
						printTroubles(p, rows)
					}
				}
				showWantedFields(p, fields)
			})
		}),
	}
	cmd.Flags().StringVar(&status, "status", "", "list only endpoints that are active, paused, retired or delisted")
	cmd.Flags().StringVar(&class, "class", "", "list only endpoints in this category")
	cmd.Flags().StringVar(&search, "search", "", "list only endpoints with this text in their URL or name")
	cmd.Flags().BoolVar(&needsAttention, "needs-attention", false,
		"list only active endpoints that are on hold, did not pass, or could not be paid, and say what to do about each")
	return cmd
}

func catalogStatusCommand(verb, short string, status catalog.Status) *cobra.Command {
	var method string
	cmd := &cobra.Command{
		Use: verb + " ID_OR_URL", Short: short, Args: cobra.ExactArgs(1),
		RunE: installed(func(cmd *cobra.Command, args []string, in *install.Installation) error {
			c, err := catalog.Find(cmd.Context(), in.DB, method, args[0])
			if err != nil {
				return catalogError(err)
			}
			if err := catalog.SetStatus(cmd.Context(), in.DB, c.ID, status, in.Clock.Now()); err != nil {
				return err
			}
			c.Status = status
			return cli.Print(cmd, newCatalogRow(c, catalog.NewRules(in.Config.Catalog)), func(p *cli.Page) {
				p.Line("%s (%s %s) is %s.", c.ID, c.Method, c.URL, status)
			})
		}),
	}
	cmd.Flags().StringVar(&method, "method", "", "the HTTP method, if the catalog has this URL under several")
	return cmd
}
