package main

import (
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/record/amend"
)

var errDryRun = errors.New("a dry run")

// runAmendment runs an amendment in one transaction, which a dry run rolls back, and
// wakes the issuer to publish it.
func runAmendment(cmd *cobra.Command, in *install.Installation, dryRun bool, work func(pgx.Tx) error) error {
	err := pgx.BeginFunc(cmd.Context(), in.DB, func(tx pgx.Tx) error {
		if err := work(tx); err != nil {
			return err
		} else if dryRun {
			return errDryRun
		}
		_, err := in.Queue.InsertTx(cmd.Context(), tx, jobs.Review{}, &river.InsertOpts{Queue: jobs.ChoreQueue, MaxAttempts: 1})
		return err
	})
	if _, refused := errors.AsType[amend.Refusal](err); refused {
		return cli.Refused(err)
	} else if errors.Is(err, errDryRun) {
		cli.Progress(cmd, "This is a dry run, so none of the following was done.")
		return nil
	}
	return err
}

func correctCommand() *cobra.Command {
	var faulty amend.Faulty
	var reason string
	var dryRun bool
	cmd := &cobra.Command{
		Use: "correct {ENTRY_HASH | --verifier-version V} --reason TEXT", Args: cobra.MaximumNArgs(1),
		Short: "Publicly exclude faulty probe results from the grades",
		Long: "Publish a correction for one probe result (an entry), or for all that a faulty version of the\n" +
			"judging rules made. New scorecards leave those results out. The results and the old scorecards\n" +
			"stay public. A correction cannot be undone.",
		RunE: installed(func(cmd *cobra.Command, args []string, in *install.Installation) (err error) {
			if (len(args) == 1) == (faulty.Version != "") {
				return cli.Refused(errors.New("give either a probe result's hash or --verifier-version"))
			}
			if len(args) == 1 {
				if faulty.Entry, err = cli.Hash(args[0]); err != nil {
					return err
				}
			}
			var done amend.Corrected
			if err := runAmendment(cmd, in, dryRun, func(tx pgx.Tx) (err error) {
				done, err = amend.Correct(cmd.Context(), tx, faulty, reason, in.Clock.Now())
				return err
			}); err != nil {
				return err
			}
			done.Capabilities = cli.List(done.Capabilities)
			return cli.Print(cmd, done, func(p *cli.Page) {
				p.Line("Probe results excluded\t%d\nAlready excluded\t%d", done.SetAside, done.Already)
				p.Line("Endpoints to be graded again\t%d", len(done.Capabilities))
				if done.Correction != "" {
					p.Line("Correction\t%s", done.Correction)
				}
				p.Line("A running worker publishes each correction together with its new scorecards.")
			})
		}),
	}
	cmd.Flags().StringVar(&faulty.Version, "verifier-version", "", "exclude every probe result that this version of the judging rules made")
	cmd.Flags().StringVar(&reason, "reason", "", "your reason, which is published")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count the probe results, and change nothing")
	return cmd
}
