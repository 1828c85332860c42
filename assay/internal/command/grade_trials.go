package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/assay/internal/trials"
	"github.com/teppi/teppi/internal/app/cli"
)

func gradeTrialsCommand() *cobra.Command {
	var count, repeats int
	var seed string
	cmd := &cobra.Command{
		Use:   "trials",
		Short: "Measure how often the suite fails faulty scripted hosts, and wrongly fails good ones",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if count < 1 {
				return cli.Refused(errors.New("--trials must be at least 1"))
			}
			if _, err := suite.Generate("any", repeats); err != nil {
				return cli.Refused(err)
			}
			report, err := trials.Run(cmd.Context(), seed, count, repeats, func(trial int) {
				if trial%20 == 0 {
					cli.Progress(cmd, "%d of %d trials", trial, count)
				}
			})
			if err != nil {
				return err
			}
			return cli.Print(cmd, report, func(p *cli.Page) {
				p.Line("Trials, of %d, in which each host was found below the reference.", report.Trials)
				p.Line("The upstreams are scripted: no model ran.\n")
				p.Line("HOST\tSOUND\tOUR SUITE\tMEAN CASES\tFOUR FIXED PROMPTS\tBEHAVIOUR")
				for _, h := range report.Hosts {
					p.Line("%s\t%t\t%d\t%.0f\t%d\t%s", h.Name, h.Sound, h.Below, h.MeanCases, h.BelowFixed, h.About)
				}
				p.Line("\nHosts that equal the reference were accused in %d of %d runs (%.2f%%).",
					report.EqualBelow, report.EqualRuns, 100*float64(report.EqualBelow)/float64(report.EqualRuns))
				p.Line("The mean number of cases was %.0f for a host, and %.0f for the reference.", report.MeanCases, report.ReferenceMeanCases)
			})
		},
	}
	cmd.Flags().IntVar(&count, "trials", 200, "how many times every host is graded")
	cmd.Flags().IntVar(&repeats, "repeats", suite.DefaultRounds, "cases of each kind, before any more are asked")
	cmd.Flags().StringVar(&seed, "seed", "1", "the random seed for the cases and for the hosts' errors")
	return cmd
}
