package standalone

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/prober/check"
	"github.com/teppi/teppi/internal/record/dispute"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
)

// CounterProbeReport is what counter-probe prints.
type CounterProbeReport struct {
	// ID is empty after a dry run.
	logdoc.Filed
	File string `json:"file"`
	// Theirs and Yours are the reasons of the two probe results. Refiling leaves them out.
	Theirs []string `json:"their_reasons,omitempty"`
	Yours  []string `json:"your_reasons,omitempty"`

	program, origin string
	// unpaid means that the user asked to answer a paid call with an unpaid request.
	unpaid bool
}

// CounterProbe returns the command with which a seller disputes a probe result.
func CounterProbe() *cobra.Command {
	var origin, file string
	var dryRun, unpaid bool
	var pay payFlags
	cmd := &cobra.Command{
		Use: "counter-probe {ENTRY_HASH | --file FILING} --origin URL", Args: cobra.MaximumNArgs(1),
		Short: "Dispute a probe result by publishing a probe of your own",
		Long: "Repeat a probe of your own endpoint, save the result to a file, and send it to the instance, which\n" +
			"publishes it beside the result that you dispute. It changes no grade, and needs no config.\n\n" +
			"ENTRY_HASH names the disputed result. A scorecard lists these hashes in evidence_hashes.\n" +
			"The result of a paid call needs --pay, since an unpaid request shows nothing about it.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 1) == (file != "") || file != "" && (pay.on || dryRun) {
				return cli.Refused(errors.New("give a probe result's hash to probe, or --file alone to file a saved probe"))
			}
			if unpaid && pay.on {
				return cli.Refused(errors.New("give --pay or --unpaid, not both"))
			}
			instance, err := remote.Open(origin)
			if err != nil {
				return cli.Refused(fmt.Errorf("--origin: %w", err))
			}
			defer instance.Close()
			report := CounterProbeReport{File: file, program: cmd.Root().Name(), origin: instance.Origin, unpaid: unpaid}
			if file == "" {
				if err := report.probe(cmd, instance, args[0], &pay, dryRun); err != nil {
					return refusedByInstance(err)
				}
			} else if err := report.checkSaved(cmd.Context(), instance); err != nil {
				return refusedByInstance(err)
			}
			if !dryRun {
				if err := report.send(cmd.Context(), instance); err != nil {
					return refusedByInstance(fmt.Errorf("%s was not filed, and --file tries it again: %w", report.File, err))
				}
			}
			return cli.Print(cmd, report, report.print)
		},
	}
	cmd.Flags().StringVar(&origin, "origin", "", "the address of the instance that published the disputed result")
	cmd.Flags().StringVar(&file, "file", "", "send a saved counter-probe, again or for the first time")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "probe (paying, with --pay) and save the result, but do not send it")
	cmd.Flags().BoolVar(&unpaid, "unpaid", false, "publish an unpaid request even though the disputed result is of a paid call")
	pay.register(cmd)
	cmd.Flag("out").Usage = "the folder in which the counter-probe is saved"
	return cmd
}

var errUnpaidAnswer = errors.New("nothing was filed: that probe result is of a paid call, which an unpaid request does not answer. " +
	"Probe with --pay, --max-price, --rpc and --key-file, or add --unpaid to publish the unpaid request for good")

// checkSaved refuses a saved probe that would need --unpaid if it were made now.
func (r *CounterProbeReport) checkSaved(ctx context.Context, instance *remote.Instance) error {
	if r.unpaid {
		return nil
	}
	filing, err := os.ReadFile(r.File)
	if err != nil {
		return err
	}
	mismatched, err := dispute.NewlyAnswersPaidWithUnpaid(ctx, instance, filing)
	if mismatched {
		return cli.Refused(errUnpaidAnswer)
	}
	return err
}

func refusedByInstance(err error) error {
	if errors.As(err, new(*remote.Refusal)) || errors.Is(err, dispute.ErrNotAResult) {
		return cli.Refused(err)
	}
	return err
}

// probe runs the seller's own probe and saves its filing.
func (r *CounterProbeReport) probe(cmd *cobra.Command, instance *remote.Instance, argument string, pay *payFlags, dryRun bool) error {
	hash, err := cli.Hash(argument)
	if err != nil {
		return err
	}
	theirs, err := dispute.ReadTarget(cmd.Context(), instance, hash)
	if err != nil {
		return err
	}
	payer, err := pay.payer(cmd)
	if err != nil {
		return err
	}
	if payer == nil && theirs.Paid() && !r.unpaid {
		if !dryRun {
			return cli.Refused(errUnpaidAnswer)
		}
		cli.Progress(cmd, "That probe result is of a paid call. Without --pay, yours holds only the unpaid request, "+
			"and filing it needs --unpaid.")
	}
	cli.Progress(cmd, "Probing %s %s", theirs.Address.Method, theirs.URL)
	address, err := capability.Parse(theirs.Address.Method, theirs.URL)
	if err != nil {
		return cli.Refused(err)
	}
	checked, err := check.UnpaidFor(cmd.Context(), check.Request{Address: address, Input: theirs.Input}, payer)
	if err != nil {
		return cli.Refused(err)
	} else if checked.Unread != nil {
		return fmt.Errorf("nothing was filed: %s: %w", checked.URL, checked.Unread)
	}
	own := checked.Verdict.Free
	if payer != nil {
		paid, err := pay.run(cmd, checked, *payer)
		if err != nil {
			return err
		}
		// Until the chain has spoken, whoever reads the request could cash it.
		own = paid.Entry
		if paid.Receipt.State == "unknown" {
			return fmt.Errorf("nothing was filed: the chain has not shown the payment, "+
				"whose receipt is in %s; a longer --wait sees one to its end", paid.SavedIn)
		}
	}
	if own == nil {
		return cli.Refused(fmt.Errorf("nothing was filed: your probe was inconclusive (%s)", checked.Verdict.Inconclusive))
	}
	filing, whole, err := theirs.Answer(own, checked.Evidence)
	if err != nil {
		return err
	}
	if !whole {
		cli.Progress(cmd, "The response is too large to file. Your probe result names its hash, so you can publish it elsewhere.")
	}
	r.Theirs = theirs.Reasons
	r.Yours = own.Reasons
	r.EvidenceHash = digest.Of(filing)
	r.ProofURL = theirs.Address.Origin() + logdoc.ProofPath
	r.File = filepath.Join(pay.out, "teppi-counter-probe-"+r.EvidenceHash[len("sha256:"):][:12]+".json")
	return durable.Replace(r.File, filing)
}

func (r *CounterProbeReport) send(ctx context.Context, instance *remote.Instance) error {
	filing, err := os.ReadFile(r.File)
	if err == nil {
		r.Filed, err = remote.Post[logdoc.Filed](ctx, instance, "/v1/counter-probe", filing)
	}
	return err
}

func (r CounterProbeReport) print(p *cli.Page) {
	if r.Yours != nil {
		p.Line("Their result\t%s\nYour result\t%s\nSaved as\t%s\n", strings.Join(r.Theirs, ", "), strings.Join(r.Yours, ", "), r.File)
	}
	switch {
	case r.OriginProven:
		p.Line("Filed as %s, and proven to be yours.", r.ID)
		return
	case r.ID == "":
		p.Line("Not filed yet.")
	default:
		p.Line("Filed as %s. It is public, and labelled unproven.", r.ID)
	}
	p.Line("To prove that it is yours, serve this line at %s\n\n%s\n", r.ProofURL, r.EvidenceHash)
	p.Line("The instance looks for that line for seven days after each filing. Once it is in place, this files and has it look at once:")
	command := r.program + " counter-probe --file " + text.Quote(r.File) + " --origin " + text.Quote(r.origin)
	if r.unpaid {
		command += " --unpaid"
	}
	p.Line("  %s", command)
}
