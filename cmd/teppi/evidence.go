package main

import (
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/record/amend"
	"github.com/teppi/teppi/internal/record/ledger"
)

const (
	checkpointWait = 3 * time.Second
	checkpointPoll = 50 * time.Millisecond
)

func evidenceCommand() *cobra.Command {
	return cli.Group("evidence", "Manage the stored evidence", goneCommand(), evidenceMoveCommand())
}

func goneCommand() *cobra.Command {
	var gone amend.Gone
	var dryRun bool
	cmd := &cobra.Command{
		Use: "gone HASH --reason TEXT", Short: "Delete one piece of evidence, and record that in the public log", Args: cobra.ExactArgs(1),
		Long: "Delete a stored request or response, a schema, a probe result or a counter-probe. Its URL then\n" +
			"answers 410 with your reason, and `teppi verify` reports scorecards that need it as incomplete.\n" +
			"No grade changes. This cannot be undone.",
		RunE: installed(func(cmd *cobra.Command, args []string, in *install.Installation) (err error) {
			if gone.Hash, err = cli.Hash(args[0]); err != nil {
				return err
			}
			var done amend.Withheld
			if err := runAmendment(cmd, in, dryRun, func(tx pgx.Tx) (err error) {
				done, err = amend.Withhold(cmd.Context(), tx, gone, in.Clock.Now())
				return err
			}); err != nil {
				return err
			}
			if !dryRun {
				if _, err := in.Bucket.Erase(cmd.Context(), in.DB); err != nil {
					return fmt.Errorf("%s now answers 410, but its object stays in the bucket until a worker can delete it: %w", done.Hash, err)
				}
				if err := awaitCheckpoint(cmd, in); err != nil {
					return err
				}
			}
			return cli.Print(cmd, done, func(p *cli.Page) {
				if done.Withholding == "" {
					p.Line("%s was gone already: %s", done.Hash, done.Reason)
				} else {
					p.Line("%s now answers 410: %s\nThe public log records that as %s.", done.Hash, done.Reason, done.Withholding)
				}
				if done.Lingers {
					p.Line("A running probe still needs these bytes. Teppi no longer serves them, and deletes them once that probe is judged.")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&gone.Reason, "reason", "", "your reason, which is published")
	cmd.Flags().BoolVar(&gone.NeverKept, "never-kept", false, "declare that Teppi never stored the bytes with this hash")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check that it can be done, and change nothing")
	return cmd
}

// awaitCheckpoint has a worker sign the log now. Until it has, a verifier would find a 410 with no withholding.
func awaitCheckpoint(cmd *cobra.Command, in *install.Installation) error {
	ctx := cmd.Context()
	if _, err := in.Queue.Insert(ctx, jobs.Review{}, &river.InsertOpts{Queue: jobs.ChoreQueue}); err != nil {
		return err
	}
	for range checkpointWait / checkpointPoll {
		if sealed, err := ledger.Sealed(ctx, in.DB); sealed || err != nil {
			return err
		}
		if err := (clock.System{}).Wait(ctx, checkpointPoll); err != nil {
			return err
		}
	}
	cli.Progress(cmd, "No worker has signed the public log yet. Until one does, `teppi verify` reports this 410 as a difference.")
	return nil
}
