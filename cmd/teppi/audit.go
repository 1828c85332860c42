package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/install"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit", Short: "Compare recorded payments with the chain, and stored evidence with its hashes", Args: cobra.NoArgs,
	}
	since := cmd.Flags().String("since", "", "audit from this UTC day on, such as 2026-03-01 (default: since the database was made)")
	all := cmd.Flags().Bool("all-wallets", false, "search for retired wallets in every block, even while they were out of use")
	restart := cmd.Flags().Bool("restart", false, "forget the progress of an unfinished audit, and read everything again")
	cmd.MarkFlagsMutuallyExclusive("since", "restart")
	cmd.RunE = installed(func(cmd *cobra.Command, _ []string, in *install.Installation) (err error) {
		o := audit.Options{
			DB: in.DB, Chains: in.Chains, AllWallets: *all, Folder: filepath.Join(in.Config.DataDir, "audit"),
			Progress: func(step string) { cli.Progress(cmd, "%s", step) },
		}
		if *restart {
			if err := os.RemoveAll(o.Folder); err != nil {
				return err
			}
		}
		if *since != "" {
			if o.Since, err = time.Parse(time.DateOnly, *since); err != nil || o.Since.After(in.Clock.Now()) {
				return cli.Refused(fmt.Errorf("--since is %q: give today or an earlier day, such as 2026-03-01", *since))
			}
		}
		report, err := audit.Run(cmd.Context(), o)
		if err != nil {
			return err
		}
		switch err := cli.Print(cmd, report, func(p *cli.Page) { printAudit(p, report) }); {
		case err != nil:
			return err
		case len(report.Differences) > 0:
			return cli.ErrFinding
		case len(report.Unchecked) > 0:
			return cli.ErrIncomplete
		}
		return nil
	})
	return cmd
}

func printAudit(p *cli.Page, r audit.Report) {
	for _, b := range r.Networks {
		p.Line("%s, blocks %d to %d: %s left the wallets in %d transfers; the database has %s as spent, and %s as not yet final",
			b.Network, b.FromBlock, b.ToBlock, b.OnChain.Dollars(), b.Outflows, b.Recorded.Dollars(), b.InFlight.Dollars())
		if b.Refunds > 0 {
			p.Line("Sellers sent back %s in %d refunds.", b.Refunded.Dollars(), b.Refunds)
		}
		if b.Caveat != "" {
			p.Line("Note: %s.", b.Caveat)
		}
	}
	for _, note := range r.Notes {
		p.Line("Note: %s.", note)
	}
	p.Line("Receipts checked: %d. Pieces of evidence checked: %d.", r.Receipts, r.Evidence)
	for _, d := range r.Differences {
		p.Line("%s %s: %s", d.Kind, d.Subject, d.Says)
	}
	for _, what := range r.Unchecked {
		p.Line("Not checked: %s", what)
	}
	if len(r.Unchecked) == 0 || len(r.Differences) > 0 {
		p.Line("Differences: %d.", len(r.Differences))
	}
}
