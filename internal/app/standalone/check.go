// Package standalone holds the commands that teppi and teppi-check share. They need no config, and must import no database
// or Ethereum node, so that teppi-check stays small.
package standalone

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/prober/check"
	"github.com/teppi/teppi/internal/rules/terms"
)

// CheckReport is what check prints.
type CheckReport struct {
	URL         string     `json:"url"`
	Method      string     `json:"method"`
	Status      int        `json:"status"`
	Payable     bool       `json:"payable"`
	X402Version *int       `json:"x402_version"`
	Rail        *checkRail `json:"rail"`
	// Rails lists every network and method that is offered, and NotPaid the ways of paying that Teppi only recognises.
	Rails           []terms.Rail   `json:"rails"`
	NotPaid         []string       `json:"not_paid"`
	HasOutputSchema bool           `json:"has_output_schema"`
	Defects         []string       `json:"defects"`
	DefectDetails   []terms.Defect `json:"defect_details"`
	Warnings        []string       `json:"warnings"`
	WarningDetails  []checkWarning `json:"warning_details"`
	Offers          []terms.Offer  `json:"offers"`
	MissingInput    []string       `json:"missing_input"`
	ExampleStatus   *int           `json:"example_status,omitempty"`
	Paid            *paidReport    `json:"paid,omitempty"`
}

type checkRail struct {
	Scheme  string `json:"scheme"`
	Network string `json:"network"`
	Asset   string `json:"asset"`
	Amount  string `json:"amount"`
	PayTo   string `json:"pay_to"`

	offer terms.Offer
}

// Check returns the command that sends one probe and judges the answer.
func Check() *cobra.Command {
	var method, body string
	var strict bool
	var pay payFlags
	var rehearsal rehearseFlags
	cmd := &cobra.Command{
		Use: "check URL", Short: "Check whether an endpoint's 402 answer can be paid", Args: cobra.ExactArgs(1),
		Long: "Send the unpaid request that Teppi's probes send, and report the payment offers and defects in\n" +
			"the 402 answer. It needs no config, and pays nothing without --pay.\n\n" +
			"With --rehearse it also judges the paid answer, with no money: it serves a stand-in facilitator\n" +
			"for the seller to use, and pays with a throwaway key. URL may then be a listing, or a listing's file.\n\n" +
			"Exits 1 if nothing can be paid, with --strict on any defect, and with --pay or --rehearse if the\n" +
			"output does not pass. Exits 2 if the seller or the chain gives no answer.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("rehearse") {
				rehearsal.method, rehearsal.body, rehearsal.strict = method, body, strict
				return rehearsal.run(cmd, args[0], pay.wait)
			} else if cmd.Flags().Changed("inputs") {
				return cli.Refused(errors.New("--inputs needs --rehearse: without it, give one input with --body"))
			}
			payer, err := pay.payer(cmd)
			if err != nil {
				return err
			}
			checked, err := check.URL(cmd.Context(), method, args[0], body, payer)
			if err != nil {
				return cli.Refused(err)
			}
			if checked.Unread != nil {
				return fmt.Errorf("%s %s: %w", checked.Method, checked.URL, checked.Unread)
			}
			report := newCheckReport(checked)
			var verdict error
			if report.fails(strict) {
				verdict = cli.ErrFinding
			}
			if payer != nil && verdict == nil {
				if report.Paid, err = pay.run(cmd, checked, *payer); err != nil {
					return err
				}
				verdict = report.Paid.verdict()
			}
			return errors.Join(cli.Print(cmd, report, report.print), verdict)
		},
	}
	cmd.Flags().StringVar(&method, "method", "", "the HTTP method (default: GET, then POST)")
	cmd.Flags().StringVar(&body, "body", "", "the JSON to send (default: the seller's example)")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 on any defect, even one that does not prevent payment")
	pay.register(cmd)
	rehearsal.register(cmd)
	return cmd
}

func newCheckReport(c *check.Checked) CheckReport {
	terms := c.Reading
	r := CheckReport{
		URL: c.URL, Method: c.Method, Status: c.Status, HasOutputSchema: terms.OutputSchema != nil,
		Defects: terms.Codes(), DefectDetails: cli.List(terms.Defects), Offers: cli.List(terms.Offers), MissingInput: cli.List(c.MissingInput),
		ExampleStatus: c.ExampleStatus, Warnings: []string{}, WarningDetails: cli.List(checkWarnings(c)),
		Rails: cli.List(terms.Rails), NotPaid: cli.List(terms.Unpaid),
	}
	for _, w := range r.WarningDetails {
		r.Warnings = append(r.Warnings, w.Code)
	}
	if terms.Version != 0 {
		r.X402Version = &terms.Version
	}
	if o, found := terms.Rail(); found {
		r.Payable, r.Rail = true, &checkRail{o.Scheme, o.Network, o.Asset, o.Amount, o.PayTo, o}
	}
	return r
}

// fails reports whether the unpaid request alone fails the check.
func (r CheckReport) fails(strict bool) bool {
	return !r.Payable || strict && (len(r.Defects) > 0 || r.ExampleStatus != nil)
}

func (r CheckReport) print(p *cli.Page) {
	r.printTerms(p)
	if r.Paid != nil {
		r.Paid.print(p)
	} else if r.Payable {
		p.Line("The paid answer was not tested. --rehearse tests it with no money.")
	}
}

func (r CheckReport) printTerms(p *cli.Page) {
	p.Line("%s %s answered %d.", r.Method, r.URL, r.Status)
	if len(r.Offers) > 0 {
		p.Line("\nOffers, in x402 v%d:", *r.X402Version)
	}
	for i, o := range r.Offers {
		if o.Payable {
			p.Line("  %d. %s", i+1, describeOffer(o))
		} else {
			p.Line("  %d. %s on %s, skipped: %s", i+1, o.Scheme, o.Network, o.Skipped)
		}
	}
	for _, d := range r.DefectDetails {
		effect := map[terms.Blocks]string{
			terms.BlocksReply: "blocks payment", terms.BlocksOffer: "blocks an offer", terms.BlocksNone: "does not block",
		}
		p.Line("\nDefect %s (%s)\n  %s\n  Fix: %s", d.Code, effect[d.Blocks], d.Says, d.Fix)
	}
	r.printRails(p)
	for _, w := range r.WarningDetails {
		p.Line("\nWarning %s\n  %s %s", w.Code, w.Says, w.Fix)
	}
	if !r.Payable {
		p.Line("\nNot payable.")
		return
	}
	if len(r.Rails) > 1 {
		// A probe takes the cheapest rail that its operator has funded, which may be another.
		p.Line("\nPayable. Most buyers would pay %s.", describeOffer(r.Rail.offer))
	} else {
		p.Line("\nPayable. Teppi would pay %s.", describeOffer(r.Rail.offer))
	}
	if r.HasOutputSchema {
		p.Line("It publishes an output schema, so paid answers are checked against it (OUTCOME_VERIFIED).")
	} else {
		p.Line("It publishes no output schema, so paid answers are checked only for delivery (DELIVERY_VERIFIED).")
	}
	if len(r.MissingInput) > 0 {
		p.Line("It needs input for which it publishes no example, so the prober can't pay: %s.", strings.Join(r.MissingInput, ", "))
	}
	if r.ExampleStatus != nil {
		p.Line("But the request with its own example got no terms (status %d), and the prober sends that one. Fix the example.", *r.ExampleStatus)
	}
}

var mechanismNames = map[string]string{
	"batch_settlement": "batch settlement", "circle_gateway": "Circle Gateway", "escrow": "escrow", "mpp": "MPP",
	terms.Unsponsored: "Permit2 with no sponsored approval",
}

// printRails says nothing where the offers and defects above have said it all.
func (r CheckReport) printRails(p *cli.Page) {
	if len(r.Rails) > 1 {
		p.Line("\nRails (each is a network and a method of paying):")
		for _, rail := range r.Rails {
			if rail.Payable {
				p.Line("  %s", describeOffer(rail.Offer))
			} else {
				p.Line("  %s can't be paid: %s", strings.TrimSpace(rails.NameOf(rail.Network)+methodWords[rail.Method]), rail.Skipped)
			}
			for _, d := range rail.Defects {
				p.Line("    Defect %s: %s Fix: %s", d.Code, d.Says, d.Fix)
			}
		}
	}
	var names []string
	for _, mechanism := range r.NotPaid {
		names = append(names, mechanismNames[mechanism])
	}
	if len(names) > 0 {
		p.Line("\nTeppi recognises these ways of paying, and does not use them: %s.", strings.Join(names, ", "))
	}
}

var methodWords = map[string]string{rails.Permit2: " through Permit2", rails.Upto: " by upto"}

// describeOffer takes a payable offer.
func describeOffer(o terms.Offer) string {
	price := pay.Price(o).Dollars()
	if o.Method == rails.Upto {
		price = "at most " + price
	}
	if rail, builtIn := rails.Find(o.Network); builtIn {
		return fmt.Sprintf("%s in USDC on %s (%s)%s, to %s", price, rail.Name, o.Network, methodWords[o.Method], o.PayTo)
	}
	return fmt.Sprintf("%s in the token %s on %s%s, to %s", price, o.Asset, o.Network, methodWords[o.Method], o.PayTo)
}
