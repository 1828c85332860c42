package standalone

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/probe/rehearse"
)

// waitForSeller is how long a rehearsal gives the seller to start, without --wait.
const waitForSeller = 30 * time.Second

// How a rehearsed call came out.
const (
	callPassed     = "passed"
	callFailed     = "failed"
	callIncomplete = "incomplete"
)

type rehearseFlags struct {
	address, inputs, method, body string
	strict                        bool
}

func (f *rehearseFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "rehearse", "",
		"judge the paid answer with no money, serving a stand-in facilitator at this loopback `address`, such as 127.0.0.1:4020")
	cmd.Flags().StringVar(&f.inputs, "inputs", "", "with --rehearse: a JSON file of requests to send and what to expect back")
	cmd.Flag("wait").Usage += "; with --rehearse: how long to wait for the seller to start (30s unless given)"
}

// RehearsalReport is what check prints with --rehearse.
type RehearsalReport struct {
	Calls []rehearsedCall `json:"calls"`
	// Rejected says why each bad entry of a listing was left out.
	Rejected []string `json:"rejected"`
}

type rehearsedCall struct {
	CheckReport
	// Input is the input's place in the file of --inputs, from 1.
	Input  int    `json:"input,omitempty"`
	Result string `json:"result"`
	Why    string `json:"why"`
	// Purchase is null if no payment was sent.
	Purchase *rehearsedPurchase `json:"purchase"`
}

type rehearsedPurchase struct {
	Answer *paidAnswer `json:"answer"`
	// Reasons are those of a probe result, the deciding one first.
	Reasons  []string `json:"reasons"`
	Detail   string   `json:"detail,omitempty"`
	Warnings []string `json:"warnings"`
	// Accepted, Settled and Refusal say what the stand-in did with the payment.
	Accepted bool   `json:"accepted"`
	Settled  bool   `json:"settled"`
	Refusal  string `json:"refusal,omitempty"`
}

func (f *rehearseFlags) run(cmd *cobra.Command, target string, wait time.Duration) error {
	for _, name := range []string{"pay", "max-price", "rpc", "key-file", "pay-by", "token", "out"} {
		if cmd.Flags().Changed(name) {
			return cli.Refused(fmt.Errorf("--%s is for paying real money, and --rehearse pays none: give one or the other", name))
		}
	}
	if !cmd.Flags().Changed("wait") {
		wait = waitForSeller
	}
	calls, rejected, err := rehearse.Run(cmd.Context(), rehearse.Options{
		Facilitator: f.address, Target: target, Method: f.method, Body: f.body, InputsFile: f.inputs, Wait: wait, Clock: clock.System{},
		Progress: func(format string, args ...any) { cli.Progress(cmd, format, args...) },
	})
	if errors.As(err, new(rehearse.InvalidError)) {
		return cli.Refused(err)
	} else if err != nil {
		return err
	}
	report := RehearsalReport{Calls: []rehearsedCall{}, Rejected: cli.List(rejected)}
	for _, c := range calls {
		report.Calls = append(report.Calls, newRehearsedCall(c, f.strict))
	}
	return errors.Join(cli.Print(cmd, report, report.print), report.verdict())
}

func newRehearsedCall(c rehearse.Call, strict bool) rehearsedCall {
	r := rehearsedCall{CheckReport: newCheckReport(c.Checked), Input: c.Input}
	if c.NotPaid == nil {
		r.Purchase = &rehearsedPurchase{
			Answer: readAnswer(c.Answer), Reasons: []string{c.Verdict.Inconclusive}, Warnings: []string{},
			Accepted: c.Payment.Accepted, Settled: c.Payment.Transaction != "", Refusal: c.Payment.Refusal,
		}
		if e := c.Verdict.Paid; e != nil {
			r.Purchase.Reasons = e.Reasons
			r.Purchase.Detail = e.Detail
			r.Purchase.Warnings = e.Warnings
		}
	}
	r.Result, r.Why = r.decide(c, strict)
	return r
}

// decide passes only output that passes. A grade gives the seller the benefit of a doubt, and its own test must not.
func (r rehearsedCall) decide(c rehearse.Call, strict bool) (result, why string) {
	if c.Unread != nil {
		return callIncomplete, fmt.Sprintf("The unpaid request got no answer that could be read: %v.", c.Unread)
	} else if c.NotPaid != nil {
		return callFailed, fmt.Sprintf("No purchase was rehearsed, and %v.", c.NotPaid)
	}
	reason := r.Purchase.Reasons[0]
	meaning := findings.OfProbe(reason).Meaning
	switch {
	case slices.Contains([]string{judge.PastOurLimit, judge.AnswerLost, string(judge.OurFailure)}, reason):
		return callIncomplete, meaning
	case reason != judge.Passed:
		return callFailed, meaning
	case r.fails(strict):
		return callFailed, "Its answer passes, but its 402 has a defect, which --strict does not allow."
	case strict && !r.Purchase.Settled:
		return callFailed, "Its answer passes, but it did not settle the payment, which --strict does not allow."
	}
	return callPassed, meaning
}

func (r RehearsalReport) count(result string) (n int) {
	for _, c := range r.Calls {
		if c.Result == result {
			n++
		}
	}
	return n
}

func (r RehearsalReport) verdict() error {
	switch {
	case r.count(callFailed) > 0 || len(r.Rejected) > 0:
		return cli.ErrFinding
	case r.count(callIncomplete) > 0:
		return cli.ErrIncomplete
	}
	return nil
}

func (r RehearsalReport) print(p *cli.Page) {
	for _, c := range r.Calls {
		if c.Input > 0 {
			p.Line("Input %d:", c.Input)
		}
		if c.Status == 0 {
			p.Line("%s %s", c.Method, c.URL)
		} else {
			c.printTerms(p)
		}
		if c.Purchase != nil {
			c.Purchase.print(p)
		}
		p.Line("Result: %s. %s\n", c.Result, c.Why)
	}
	for _, why := range r.Rejected {
		p.Line("The listing has a bad entry at %s", why)
	}
	p.Line("Rehearsed: %d passed, %d failed, %d incomplete. No money moved.",
		r.count(callPassed), r.count(callFailed), r.count(callIncomplete))
}

func (r rehearsedPurchase) print(p *cli.Page) {
	if r.Answer != nil {
		p.Line("\nThe seller answered the payment with %d: %s", r.Answer.Status, r.Answer.Body)
	}
	switch {
	case r.Settled:
		p.Line("It settled the payment, so a real buyer would have been charged.")
	case r.Refusal != "":
		p.Line("The stand-in refused the payment as the seller presented it: %s.", r.Refusal)
	case r.Accepted:
		p.Line("It verified the payment and did not settle it, so a real buyer would not have been charged.")
	default:
		p.Line("It never showed the payment to the stand-in. Check that its facilitator URL is the address given to --rehearse.")
	}
	p.Line("Judged: %s. %s", strings.Join(r.Reasons, ", "), r.Detail)
	if fix := findings.OfProbe(r.Reasons[0]).Fix; fix != "" {
		p.Line("  Fix: %s", fix)
	}
	for _, code := range r.Warnings {
		p.Line("Warning %s: %s", code, findings.OfProbe(code).Meaning)
	}
}
