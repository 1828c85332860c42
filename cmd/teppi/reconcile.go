package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/app/reconcile"
)

// finalityPoll is how often the chain is asked while lost signatures may still be cashed.
const finalityPoll = 10 * time.Second

func reconcileCommand() *cobra.Command {
	var o reconcile.Options
	cmd := &cobra.Command{
		Use: "reconcile", Short: "After a restore, record the payments that the backup lacks, and allow signing again", Args: cobra.NoArgs,
		Long: "Run this after you restore the database from a backup. It stops all payments and scorecards, waits until every\n" +
			"signature that the backup may lack has expired in a final block (about half an hour on Base), and records those\n" +
			"that were cashed. If the public log lost leaves, it starts a log under a new name and publishes why.\n\n" +
			"Daemons may keep running. If you interrupt it, nothing is signed until you run it again.",
	}
	cmd.Flags().BoolVar(&o.NewLog, "new-log", false, "start a new log even if this data folder does not show that leaves were lost")
	cmd.Flags().StringVar(&o.Reason, "reason", reconcile.DefaultReason, "the reason that is published with a new log")
	cmd.RunE = installed(func(cmd *cobra.Command, _ []string, in *install.Installation) error {
		if o.Reason = strings.TrimSpace(o.Reason); o.Reason == "" {
			return cli.Refused(errors.New("--reason must not be empty, since it is published"))
		}
		o.Progress = func(step string) { cli.Progress(cmd, "%s", step) }
		for {
			report, err := reconcile.Run(cmd.Context(), in, o)
			if early, ok := errors.AsType[reconcile.TooEarly](err); ok {
				o.Progress(early.Error())
				if err := early.Wait(cmd.Context(), in.Clock, finalityPoll); err != nil {
					return err
				}
				continue
			} else if err != nil {
				return err
			}
			return cli.Print(cmd, report, func(p *cli.Page) { printReconciled(p, report) })
		}
	})
	return cmd
}

func printReconciled(p *cli.Page, r reconcile.Report) {
	for _, t := range r.Lost {
		p.Line("%s\t%s\t%s from %s to %s in transaction %s", t.MinedAt.Format(time.RFC3339), t.Kind, t.Amount.Dollars(), t.From, t.To,
			t.Transaction)
	}
	p.Line("Lost payments and transfers that are now on record: %d.", len(r.Lost))
	if r.NewLog != nil {
		p.Line("The public log goes on as %s. The reason is published at /v1/evidence/%s.", r.NewLog.Name, r.NewLog.Notice)
		p.Line("Ask each of your witnesses to add that origin, with the key %s", r.NewLog.Key)
	}
	p.Line("The database is reconciled. `teppi audit` checks it against the chain.")
}
