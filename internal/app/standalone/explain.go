package standalone

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/internal/standings/explanation"
)

// Explain returns the command that asks an instance what failed at an endpoint.
func Explain() *cobra.Command {
	var origin, method string
	cmd := &cobra.Command{
		Use: "explain URL --origin ORIGIN", Short: "Say what failed at an endpoint, how to fix it, and how long recovery takes",
		Args: cobra.ExactArgs(1),
		Long: "Ask a Teppi instance what its probes of an endpoint found: what failed, how to fix it, the command\n" +
			"that repeats it, and about how long its defects and its grade will take to recover. It needs no\n" +
			"config, and sends nothing to the endpoint.\n\n" +
			"Exits 0 whatever was found, 1 if the instance does not probe the URL, and 2 if it gives no answer.",
		RunE: func(cmd *cobra.Command, args []string) error {
			instance, err := remote.Open(origin)
			if err != nil {
				return cli.Refused(fmt.Errorf("--origin: %w", err))
			}
			defer instance.Close()
			query := url.Values{"url": {args[0]}, "method": {method}}
			found, err := remote.JSON[explanation.Explanation](cmd.Context(), instance, "/v1/explain?"+query.Encode())
			if _, refused := errors.AsType[*remote.Refusal](err); refused {
				return cli.Refused(err)
			} else if err != nil {
				return err
			}
			return cli.Print(cmd, found, func(p *cli.Page) { printExplanation(p, found) })
		},
	}
	cmd.Flags().StringVar(&origin, "origin", "", "the address of the Teppi instance to ask")
	cmd.Flags().StringVar(&method, "method", "", "the HTTP method (default: whichever the instance probes, GET first)")
	return cmd
}

func printExplanation(p *cli.Page, e explanation.Explanation) {
	p.Line("%s %s", e.Method, e.URL)
	if len(e.Failures)+len(e.Defects)+len(e.Warnings) == 0 {
		p.Line("\nIt has no defect and no warning, and no recent probe failed.")
	}
	for _, f := range e.Failures {
		what := "An unpaid request"
		if f.Paid {
			what = "A paid call"
		}
		p.Line("\n%s failed on %s (%s). %s", what, f.At.Format(time.DateOnly), f.Code, f.Says)
		if f.Detail != "" {
			p.Line("  Detail:\t%s", f.Detail)
		}
		p.Line("  Fix:\t%s", f.Fix)
		p.Line("  Repeat:\t%s", f.Command)
	}
	printProblems(p, "Defect", e.Defects)
	printProblems(p, "Warning", e.Warnings)
	p.Line("\n%s", e.Grade.Says)
	p.Line("See its probes, or ask for a recheck, at %s", e.Page)
}

func printProblems(p *cli.Page, kind string, problems []explanation.Problem) {
	for _, problem := range problems {
		p.Line("\n%s %s: %s", kind, problem.Code, problem.Says)
		p.Line("  Fix:\t%s", problem.Fix)
		if problem.Recovery != nil {
			p.Line("  Recovery:\t%s", problem.Recovery.Says)
		}
	}
}
