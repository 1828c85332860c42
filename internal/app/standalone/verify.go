package standalone

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/scoring"
)

// mostProblems is how many problems of one check a person is shown.
const mostProblems = 10

// EvidenceKinds says what was done to earn a grade of each tier.
var EvidenceKinds = map[scoring.Tier]string{
	scoring.Outcome:  "paid, and checked against its schema",
	scoring.Delivery: "paid, and checked for delivery",
	scoring.Liveness: "unpaid requests only",
}

// Verify returns the command that recomputes a scorecard.
func Verify() *cobra.Command {
	var o verify.Options
	var tier, stateDir string
	var forget bool
	cmd := &cobra.Command{
		Use: "verify CAP_ID --origin URL", Short: "Recompute an endpoint's grade from its published evidence", Args: cobra.ExactArgs(1),
		Long: "Check the signed scorecard behind a grade: its signature, its place in the public log, the\n" +
			"verdict on each stored response, and every figure. It needs no config.\n\n" +
			"CAP_ID is the endpoint's capability id (cap_…), which the instance's /v1/check?url= gives.\n\n" +
			"Exits 1 on any difference or an unlisted key, and 2 if something could not be checked.",
		RunE: func(cmd *cobra.Command, args []string) error {
			instance, err := remote.Open(o.Origin)
			if err != nil {
				return cli.Refused(fmt.Errorf("--origin: %w", err))
			}
			memory, err := memoryOf(instance.Origin, stateDir)
			if err == nil && !forget {
				o.Remembered, err = memory.read()
			}
			if err != nil {
				return err
			}
			o.Tier = scoring.Tier(strings.ToUpper(tier))
			bars := progressBars{cmd: cmd}
			o.CacheDir, o.Progress = memory.cacheDir(), bars.show
			report, err := verify.Card(cmd.Context(), args[0], o)
			bars.end()
			if errors.Is(err, verify.ErrNoCard) {
				return cli.Refused(err)
			} else if err != nil {
				return err
			}
			verdict := map[verify.Result]error{
				verify.Different: cli.ErrFinding, verify.Unverified: cli.ErrFinding, verify.Incomplete: cli.ErrIncomplete,
			}
			if err := cli.Print(cmd, report, func(p *cli.Page) { printVerified(p, report) }); err != nil {
				return err
			}
			if err := memory.update(cmd, report, o.Remembered); err != nil {
				cli.Progress(cmd, "The log's checkpoint was not saved, so the next run can't detect a rewritten log: %v. "+
					"Give another folder with --state-dir.", err)
			}
			return verdict[report.Result]
		},
	}
	cmd.Flags().StringVar(&o.Origin, "origin", "", "the instance's address, such as https://teppi.example")
	cmd.Flags().StringArrayVar(&o.RPC, "rpc", nil, "check each payment through this JSON-RPC URL; repeat it for more networks")
	cmd.Flags().BoolVar(&o.All, "all", false,
		"check the whole public log, to prove that nothing was left out; later runs download only what is new")
	cmd.Flags().StringVar(&tier, "tier", "", "verify the scorecard for one kind of evidence: "+
		"OUTCOME_VERIFIED, DELIVERY_VERIFIED or LIVENESS_VERIFIED (default: the main scorecard)")
	cmd.Flags().StringVar(&o.CardHash, "card", "", "verify the scorecard with this hash, past or current")
	cmd.Flags().StringArrayVar(&o.Witnesses, "witness", nil, "demand a cosignature by the witness with this key; repeat it for more")
	cmd.Flags().IntVar(&o.Quorum, "quorum", 0, "how many of the witnesses must have cosigned (default: all)")
	cmd.Flags().DurationVar(&o.WitnessMaxAge, "witness-max-age", 0, "ignore cosignatures older than this, such as 2h (default: any age)")
	cmd.Flags().StringVar(&o.LogName, "log-name", "", "demand that the public log has this name, such as teppi.example/v1/log")
	cmd.Flags().StringVar(&stateDir, "state-dir", "", "where to remember each log's state (default: teppi/checkpoints in your config folder)")
	cmd.Flags().BoolVar(&forget, "forget", false, "accept the instance's log as it is now, even if it was rewritten since your last run")
	return cmd
}

// progressBars draws one bar for each thing that is read.
type progressBars struct {
	cmd  *cobra.Command
	what string
	bar  *cli.Bar
}

func (p *progressBars) show(what string, done, total int64) {
	if what != p.what {
		p.end()
		cli.Progress(p.cmd, "Checking %d %s:", total, what)
		p.what, p.bar = what, cli.NewBar(p.cmd)
	}
	p.bar.Show(int(done), int(total))
}

func (p *progressBars) end() {
	if p.bar != nil {
		p.bar.End()
	}
}

func printVerified(p *cli.Page, r verify.Report) {
	p.Line("%s %s\n%s (%s), scorecard %s", r.Method, r.URL, r.CapabilityID, EvidenceKinds[r.Tier], r.CardHash)
	if len(r.Figures) > 0 {
		p.Line("\nFIGURE\tRESULT\tRECOMPUTED")
	}
	for _, f := range r.Figures {
		stated := strings.Trim(string(f.Stated), `"`)
		recomputed := strings.Trim(string(f.Recomputed), `"`)
		if f.Result == verify.Same {
			p.Line("%s\t%s\t%s", f.Name, f.Result, recomputed)
		} else {
			p.Line("%s\t%s\t%s, where the scorecard says %.200s", f.Name, f.Result, recomputed, stated)
		}
	}
	p.Line("\nCHECK\tRESULT\tWHAT WAS CHECKED")
	for _, c := range r.Checks {
		p.Line("%s\t%s\t%s", c.Name, c.Result, c.Says)
		for _, problem := range c.Problems[:min(len(c.Problems), mostProblems)] {
			p.Line("\t\t! %s", problem)
		}
		if more := len(c.Problems) - mostProblems; more > 0 {
			p.Line("\t\t! and %d more, which --json lists", more)
		}
	}
	p.Line("\n%s: %s.", r.Result, conclusion(r))
}

func conclusion(r verify.Report) string {
	differsInMore := slices.ContainsFunc(r.Checks, func(c verify.Check) bool { return c.Result == verify.Different && c.Name != "name" })
	if r.Result == verify.Different && !differsInMore {
		return "the log's name differs from the one given with --log-name"
	}
	return map[verify.Result]string{
		verify.Same:       "the scorecard follows from its evidence",
		verify.Incomplete: "nothing differed, but not everything could be checked",
		verify.Different:  "the instance's published evidence does not support this scorecard",
		verify.Unverified: "the instance does not list the key that signed this scorecard",
	}[r.Result]
}
