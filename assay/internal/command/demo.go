package command

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/demo"
	"github.com/teppi/teppi/assay/internal/gradepage"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/verifier"
	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/text"
)

func demoCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "demo [--listen ADDRESS]",
		Short: "Try receipts and grades on a local chain, with scripts in place of real models",
		Long: `Try receipts and grades on a local chain, with scripts in place of real models.

It needs no key and no network, and leaves nothing behind.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, listen) },
	}
	cmd.Flags().StringVar(&listen, "listen", "", "keep running, with the grades page at this `ADDRESS`, such as "+gradesAddress)
	return cmd
}

func runDemo(cmd *cobra.Command, listen string) (err error) {
	ctx := cmd.Context()
	log := cli.Logger(cmd, slog.LevelWarn)
	var listener net.Listener
	var page string
	if listen != "" {
		if listener, err = net.Listen("tcp", listen); err != nil {
			return err
		}
		defer listener.Close()
		page = "http://" + listener.Addr().String()
	}
	dir, err := os.MkdirTemp("", "assay-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	cli.Progress(cmd, "Starting a chain, Postgres, a verifier and a host.")
	d, err := demo.Start(ctx, dir, page, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	tour, err := d.Tour(ctx)
	if err != nil {
		return err
	}
	err = cli.Print(cmd, tour, func(p *cli.Page) {
		p.Line("%s", demo.Caveat)
		describeReceipt(p, tour)
		describeGrades(p, tour)
		if listener == nil {
			p.Line("\nTo see the grades page and try the commands yourself: assay demo --listen %s", gradesAddress)
		} else {
			describeNextSteps(p, d, tour)
		}
	})
	switch {
	case err != nil:
		return err
	case !tour.Checks.OK() || tour.Altered.OK() || len(tour.Recount.Findings) > 0:
		return cli.ErrFinding
	case listener == nil:
		return nil
	}
	cli.Progress(cmd, "\nThe grades page is at %s until you press Ctrl-C.", page)
	return serveSite(ctx, &gradepage.Site{Verifier: d.Verifier, Log: log, Banner: demo.Caveat}, listener)
}

func describeReceipt(p *cli.Page, t *demo.Tour) {
	p.Line("\n1. Ask\n   %s was asked %q and said %q.\n   Its receipt is %s.", t.Host, t.Prompt, *t.Receipt.Output, t.Receipt.ReceiptHash)
	p.Line("\n2. Anchor\n   The batch's root went on the chain in %s.", t.Receipt.Anchor.Tx)
	p.Line("\n3. Co-sign\n   The host relayed a software passkey's signature in %s.", t.CosignTx)
	having := func(checks receipt.Checks, result receipt.Result) string {
		var names []string
		for _, check := range checks {
			if check.Result == result {
				names = append(names, check.Name)
			}
		}
		return cmp.Or(strings.Join(names, ", "), "none")
	}
	p.Line("\n4. Verify\n   Passed: %s. Failed: %s.", having(t.Checks, receipt.Pass), having(t.Checks, receipt.Fail))
	p.Line("   With one character added to the answer, these fail: %s.", having(t.Altered, receipt.Fail))
}

func describeGrades(p *cli.Page, t *demo.Tour) {
	var results []bundle.Result
	for _, host := range t.Hosts {
		results = append(results, host.Result)
	}
	p.Line("\n5. Grade\n")
	resultTable(p, results)
	p.Line("")
	recounted{Recounted: t.Recount}.describe(p)

	p.Line("\n6. Status, as a reader's gate finds it from the chain and the evidence\n\nHOST\tSTATUS\tGRADE")
	for _, host := range t.Hosts {
		state := string(host.State)
		for _, n := range t.Notices {
			if n.Result.Host != host.Result.Host {
				continue
			}
			if host.State == verifier.Held {
				state += " until a fresh run after " + n.ReplyBy.Format("2 Jan")
			} else {
				state += ", after 7 days to reply"
			}
		}
		p.Line("%s\t%s\t%s", host.Result.Host, host.Status, state)
	}
}

func describeNextSteps(p *cli.Page, d *demo.Demo, t *demo.Tour) {
	chain := d.Chain.Config
	p.Line("\nIn another terminal, try:")
	p.Line("  export MONAD_RPC_URL=%s ANCHOR_ADDRESS=%s VERIFIER_REGISTRY=%s", chain.RPC, chain.Anchor, chain.Verifiers)
	p.Line("  export OPENROUTER_URL=%s OPENROUTER_API_KEY=scripted", d.OpenRouter())
	p.Line("  assay verify %s --rpc $MONAD_RPC_URL", text.Quote(t.ReceiptFile))
	p.Line("  assay recount %s", text.Quote(t.GradesFile))
	p.Line("  assay status --model %s --host %s --reference %s --verifiers %s --evidence %s",
		scripted.Model, t.Host, demo.Reference, t.Verifier, text.Quote(d.Verifier.URL("/evidence")))
	p.Line("\nThe Assay host is at %s. Each host below the reference has its own link:", d.Host.URL)
	for _, n := range t.Notices {
		p.Line("  %s\t%s", n.Result.Host, n.Link)
	}
}
