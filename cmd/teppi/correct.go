package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/record/amend"
)

func hashArgument(text string) (string, error) {
	hash, ok := digest.Parse(strings.TrimSpace(text))
	if !ok {
		return "", cli.Refused(fmt.Errorf("a hash is 64 hex digits, with or without sha256: before them, not %.100q", text))
	}
	return hash, nil
}

var errDryRun = errors.New("a dry run")

// amending runs an amendment in one transaction, which a dry run rolls back, and
// wakes the issuer to publish it.
func amending(cmd *cobra.Command, in *install.Installation, dryRun bool, work func(pgx.Tx) error) error {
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
		cli.Progress(cmd, "A dry run: nothing below was done.")
		return nil
	}
	return err
}

func correctCommand() *cobra.Command {
	var faulty amend.Faulty
	var reason string
	var dryRun bool
	cmd := &cobra.Command{
		Use: "correct {ENTRY_HASH | --verifier-version V} --reason TEXT", Short: "Set entries aside, in public, and have new cards issued", Args: cobra.MaximumNArgs(1),
		Long: "Append a correction for one entry, or for all that a faulty verifier version judged.\n" +
			"The entries and the old cards stay public. A correction cannot be undone.",
		RunE: installed(func(cmd *cobra.Command, args []string, in *install.Installation) (err error) {
			if (len(args) == 1) == (faulty.Version != "") {
				return cli.Refused(errors.New("give either an entry's hash or --verifier-version"))
			}
			if len(args) == 1 {
				if faulty.Entry, err = hashArgument(args[0]); err != nil {
					return err
				}
			}
			var done amend.Corrected
			if err := amending(cmd, in, dryRun, func(tx pgx.Tx) (err error) {
				done, err = amend.Correct(cmd.Context(), tx, faulty, reason, in.Clock.Now())
				return err
			}); err != nil {
				return err
			}
			done.Capabilities = list(done.Capabilities)
			return cli.Print(cmd, done, func(p *cli.Page) {
				p.Line("Entries set aside\t%d\nSet aside before\t%d\nCapabilities to be graded again\t%d", done.SetAside, done.Already, len(done.Capabilities))
				if done.Correction != "" {
					p.Line("Correction\t%s", done.Correction)
				}
				p.Line("A running worker publishes each correction together with its new cards.")
			})
		}),
	}
	cmd.Flags().StringVar(&faulty.Version, "verifier-version", "", "set aside every entry that this version judged")
	cmd.Flags().StringVar(&reason, "reason", "", "why; it is published")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count the entries, and change nothing")
	return cmd
}
