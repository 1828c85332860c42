package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/text"
)

type gradeOptions struct {
	runner.Plan
	seed, out string
	dryRun    bool
}

func gradeCommand() *cobra.Command {
	var o gradeOptions
	cmd := &cobra.Command{
		Use:   "grade --model ID --reference HOST [--host HOST]...",
		Short: "Run the same test cases against a model's hosts and its maker's own API",
		Long: `Run the same test cases against a model's hosts and its maker's own API.

The maker's API is the reference, with which each host is compared. The command
writes a grades file, and a bundle: an archive of every request and response.
A host that the first cases leave in doubt is asked more, and so is the reference.
A host that refuses a kind of case which the reference answers counts as below it.

A HOST is openrouter:<tag>, direct:<host name> or erc8004:<chainId>:<agentId>,
and may have options after commas:

  url=URL       the full chat completions URL
  key=NAME      the environment variable that holds its API key
  model=ID      its own name for the model
  price=IN/OUT  US dollars for a million tokens

With --max-cost, no request or retry is sent that could take the run over the cap.
A host that is sent a key then needs a known price, or the run is refused.

OpenRouter's hosts use OPENROUTER_API_KEY. Nothing is posted: see "assay post".
Exit 1 means that a host is below the reference, and 2 that one gave no answer.`,
		Example: `  assay grade --model z-ai/glm-5.3 --reference openrouter:z-ai/fp8 --dry-run
  assay grade --model gemma-4-31b-it --host erc8004:143:10278 \
    --reference direct:api.lab.example,key=LAB_API_KEY`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Model, "model", "", "the model's `ID`")
	flags.StringVar(&o.Reference, "reference", "", "the lab's own `HOST`")
	flags.StringArrayVar(&o.Hosts, "host", nil,
		"a `HOST` to grade; openrouter:* is all that OpenRouter lists, and the default if the reference is there")
	flags.StringVar(&o.Suite, "suite", "", "run the fixed suite in this `FILE`, under its id")
	flags.IntVar(&o.Repeats, "repeats", 0, "cases of each kind (default 30), or repeats of a fixed suite")
	flags.StringVar(&o.seed, "seed", "", "ask the cases of an earlier run again (default a fresh seed)")
	flags.StringVar(&o.MaxCost, "max-cost", "", "spend at most this many US `DOLLARS`, retries included")
	flags.IntVar(&o.MaxCases, "max-cases", 0, "the most cases for a host in doubt (default 2000, or no more with under 30 repeats)")
	flags.StringVar(&o.Operator, "operator", "", "who ran the cases, such as erc8004:143:10279")
	flags.StringVar(&o.Stance, "stance", "ran-grader",
		"the operator's part: ran-grader (it ran the cases) or vouches (it vouches for the run)")
	flags.StringVar(&o.out, "out", "evidence", "the `FOLDER` for the grades file and its bundle")
	flags.BoolVar(&o.dryRun, "dry-run", false, "list the hosts and the cost, and ask them nothing")
	cmd.AddCommand(gradeServeCommand(), gradeNoticesCommand(), gradeTrialsCommand())
	return cmd
}

func (o *gradeOptions) run(cmd *cobra.Command) error {
	if err := o.Check(); err != nil {
		return cli.Refused(err)
	}
	cases, err := o.Cases(o.seed)
	if err != nil {
		return cli.Refused(err)
	}
	r, err := newRunner(cli.Logger(cmd, slog.LevelInfo))
	if err != nil {
		return err
	}
	endpoints, err := r.Resolve(cmd.Context(), o.Plan)
	if err = cmp.Or(o.unusable(endpoints), err); errors.Is(err, openrouter.ErrUnlisted) {
		return cli.Refused(err)
	} else if err != nil {
		return err
	}
	cost := runner.Estimate(o.Plan, cases, endpoints)
	if o.dryRun {
		return printCost(cmd, cost)
	}
	obstacles := []error{cost.Within(o.Plan)}
	for _, e := range endpoints {
		obstacles = append(obstacles, e.Uncappable(o.Plan))
	}
	if err := errors.Join(obstacles...); err != nil {
		return cli.Refused(err)
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	cli.Progress(cmd, "Asking %d hosts %d cases each, for about $%s where prices are known.", len(endpoints), cost.Requests, cost.Likely)
	run, err := r.Run(cmd.Context(), o.Plan, cases, endpoints)
	if err != nil {
		return err
	}
	sealed, err := run.Seal()
	if err != nil {
		return err
	}
	path, err := sealed.Save(o.out)
	if err != nil {
		// The run has been paid for, so it is kept somewhere.
		cli.Progress(cmd, "Could not write to %s: %v", o.out, err)
		spare, err := os.MkdirTemp("", "assay-run-")
		if err != nil {
			return err
		}
		if path, err = sealed.Save(spare); err != nil {
			return err
		}
	}
	return printRun(cmd, path, run, sealed)
}

// unusable lists each distinct obstacle, so that all are mended before anything is spent.
func (o *gradeOptions) unusable(endpoints []runner.Endpoint) error {
	var problems []error
	for _, e := range endpoints {
		problem := e.Problem
		if !o.dryRun {
			problem = e.Unusable()
		}
		if problem != nil && !slices.ContainsFunc(problems, func(p error) bool { return p.Error() == problem.Error() }) {
			problems = append(problems, problem)
		}
	}
	return errors.Join(problems...)
}

func openRouterURL() string { return cmp.Or(getenv("OPENROUTER_URL"), openrouter.API) }

func newRunner(log *slog.Logger) (*runner.Runner, error) {
	r := &runner.Runner{
		Clock: clock.System{}, Log: log, Getenv: getenv, OpenRouter: openRouterURL(),
		// Only an ERC-8004 host needs the chain.
		AgentURI: func(ctx context.Context, chainID uint64, agent *big.Int) (string, error) {
			chain, err := openChain(ctx)
			if err != nil {
				return "", err
			}
			defer chain.Close()
			return standing.AgentURI(ctx, chain, chainID, agent)
		},
	}
	if err := runner.CheckURL(r.OpenRouter); err != nil {
		return nil, fmt.Errorf("OPENROUTER_URL: %w", err)
	}
	var allow []netip.Prefix
	for _, text := range strings.Fields(strings.ReplaceAll(getenv("GRADER_ALLOW_ADDRESSES"), ",", " ")) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("GRADER_ALLOW_ADDRESSES: %q is not a range such as 127.0.0.1/32", text)
		}
		allow = append(allow, prefix)
	}
	r.Typed, r.Guarded = runner.Clients(allow)
	return r, nil
}

func printCost(cmd *cobra.Command, cost runner.Cost) error {
	return cli.Print(cmd, cost, func(p *cli.Page) {
		p.Line("HOST\tQUANTIZATION\tCOST")
		unpriced := 0
		for _, host := range cost.Hosts {
			likely := "unknown"
			if host.Likely != nil {
				likely = "$" + *host.Likely
			} else {
				unpriced++
			}
			p.Line("%s\t%s\t%s", host.Host, cmp.Or(host.Quantization, "-"), likely)
		}
		p.Line("\nEach host would get %d requests of %s. None was sent.", cost.Requests, cost.Checks)
		if unpriced < len(cost.Hosts) {
			p.Line("About $%s in all, and $%s if every answer ran to its token limit.", cost.Likely, cost.Most)
		}
		if cost.MostRequests > cost.Requests {
			p.Line("A host that these leave in doubt would get up to %d, and so would the reference, at a cost in proportion.", cost.MostRequests)
		}
		if unpriced > 0 {
			p.Line("Hosts of unknown cost are not counted: give each price=IN/OUT. With --max-cost, any that is sent a key must have one.")
		}
	})
}

func printRun(cmd *cobra.Command, path string, run *bundle.Run, sealed *bundle.Sealed) error {
	contents, err := bundle.Open(sealed.Bundle)
	if err != nil {
		return err
	}
	results, skipped := sealed.Grades.Results(contents), sealed.Grades.Skipped
	err = cli.Print(cmd, struct {
		GradesFile string          `json:"grades_file"`
		Grades     []bundle.Result `json:"grades"`
		Skipped    []string        `json:"skipped"`
		Spent      string          `json:"spent_usd,omitempty"`
		Stopped    bundle.Stop     `json:"stopped,omitempty"`
	}{path, results, skipped, run.Spent, run.Stopped}, func(p *cli.Page) {
		resultTable(p, results)
		for _, tag := range skipped {
			p.Line("%s answered no case, and has no grade.", tag)
		}
		if run.Spent != "" {
			p.Line("\n$%s was counted against the cost cap.", run.Spent)
		}
		if run.Stopped != "" {
			p.Line("The %s stopped the run with cases left to ask.", run.Stopped)
		}
		p.Line("\nTo post these grades: assay post %s", text.Quote(path))
	})
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(results, func(r bundle.Result) bool { return r.BelowReference }):
		return cli.ErrFinding
	case len(skipped) > 0:
		return cli.ErrIncomplete
	}
	return nil
}

func resultTable(p *cli.Page, results []bundle.Result) {
	p.Line("HOST\tPASSED\t95%% INTERVAL\tUNANSWERED\tNOTE")
	for _, r := range results {
		var notes []string
		if r.Host == r.ReferenceHost {
			notes = append(notes, "reference")
		} else if r.BelowReference {
			notes = append(notes, "BELOW REFERENCE")
		}
		if refused := r.Refused(); refused != "" {
			notes = append(notes, "refuses "+refused)
		}
		if weak := r.Weak(); weak != "" {
			notes = append(notes, "weak in "+weak)
		}
		if untested := r.Untested(); untested != "" {
			notes = append(notes, "answered too few of "+untested)
		}
		p.Line("%s\t%d/%d\t%s\t%d\t%s", r.Host, r.Passed, r.Total, interval(r.Grade), r.Unanswered, strings.Join(notes, "; "))
	}
}

func interval(g grade.Grade) string {
	return grade.Percent(g.CiLowBps) + " to " + grade.Percent(g.CiHighBps)
}
