package command

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/internal/app/cli"
)

type statusOptions struct {
	model, host, reference, evidence string
	verifiers                        []string
	floor                            uint16
}

type statusReport struct {
	// Status follows Assay's published rule, and Gate adds the floor.
	Status    grade.Status    `json:"status"`
	Gate      grade.Status    `json:"gate"`
	Model     string          `json:"model"`
	Host      string          `json:"host"`
	HostKey   common.Hash     `json:"hostKey"`
	Grade     *grade.Grade    `json:"grade"`
	Verifier  *common.Address `json:"verifier"`
	Reference *grade.Grade    `json:"reference"`
	Notes     []string        `json:"notes"`
	Recount   *recounted      `json:"recount,omitempty"`
}

func statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status --model ID --host HOST --verifiers ADDRESS,...",
		Short: "Read a host's grade from the chain, as posted by verifiers that you trust",
		Long: `Read a host's grade from the chain, as posted by verifiers that you trust.

Exit 0 means that the host passes. It is compared with the reference, which is the
model maker's own API. With no reference, it must reach the pass rate in --floor-bps.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.model, "model", "", "the model's `ID`")
	flags.StringVar(&o.host, "host", "", "the `HOST`: erc8004:<chainId>:<agentId>, openrouter:<tag>, direct:<host> or a 0x host key")
	flags.StringSliceVar(&o.verifiers, "verifiers", nil, "the `ADDRESSES` that you trust; on a tie the first wins")
	flags.StringVar(&o.reference, "reference", "", "the model maker's own `HOST`, to compare with")
	flags.Uint16Var(&o.floor, "floor-bps", grade.DefaultFloor,
		"the pass rate asked of a host with no reference, in basis points (8000 is 80%)")
	flags.StringVar(&o.evidence, "evidence", "", "download the grade's bundle from the folder at this `URL`, and recount")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	question, err := standing.Parse(o.model, o.host, o.reference, o.verifiers)
	if err == nil && o.floor > 10000 {
		err = errors.New("--floor-bps is at most 10000")
	}
	if err != nil {
		return cli.Refused(err)
	}
	chain, err := openChain(ctx)
	if err != nil {
		return err
	}
	defer chain.Close()
	s, err := question.Ask(ctx, chain)
	if err != nil {
		return err
	}
	r := o.report(question, s, time.Now())
	var outcome error
	if o.evidence != "" && s.Grade != nil {
		typed, _ := runner.Clients(nil)
		packed, err := bundle.Download(ctx, typed, o.evidence, s.Grade.Evidence)
		if err != nil {
			return err
		}
		r.Recount = &recounted{Recounted: bundle.RecountPosted(*s.Grade, packed)}
		outcome = r.Recount.outcome()
	}
	if r.Gate != grade.Pass {
		outcome = cli.ErrFinding
	}
	return cmp.Or(cli.Print(cmd, r, r.describe), outcome)
}

func (o *statusOptions) report(q standing.Question, s standing.Standing, now time.Time) statusReport {
	r := statusReport{
		Status: grade.StatusOf(s.Grade, s.Reference, now), Gate: grade.StatusAbove(o.floor, s.Grade, s.Reference, now),
		Model: o.model, Host: o.host, HostKey: q.Host, Grade: s.Grade, Reference: s.Reference, Notes: []string{},
	}
	note := func(applies bool, text string) {
		if applies {
			r.Notes = append(r.Notes, text)
		}
	}
	if s.Grade == nil {
		note(true, "None of these verifiers has graded this host for this model. Both names are matched exactly as written.")
		return r
	}
	r.Verifier = &s.Verifier
	note(r.Status == grade.Unknown, "The grade is more than 7 days old.")
	note(r.Status == grade.Warn, "The grade counts fewer than 30 answers.")
	note(r.Status == grade.Fail, "The host's whole 95% confidence interval is below the reference's.")
	note(o.reference != "" && s.Reference == nil, "The reference has no grade, so it counts as none.")
	note(r.Gate != r.Status,
		fmt.Sprintf("With no reference to compare, a floor of %s applies, and by that the host reads %s.", grade.Percent(o.floor), r.Gate))
	if s.Reference != nil {
		note(s.Reference.Checks != s.Grade.Checks, "The reference was graded with another suite, so the two may not compare.")
		note(grade.StatusOf(s.Reference, nil, now) == grade.Unknown, "The reference's grade is more than 7 days old.")
	}
	return r
}

func (r statusReport) describe(p *cli.Page) {
	p.Line("%s: %s for %s", r.Status, r.Host, r.Model)
	if g := r.Grade; g != nil {
		p.Line("  passed\t%d/%d, %s", g.Passed, g.Total, interval(*g))
		if ref := r.Reference; ref != nil {
			p.Line("  reference\t%d/%d, %s", ref.Passed, ref.Total, interval(*ref))
		}
		p.Line("  graded\t%s by %s", g.Time().Format(time.RFC3339), r.Verifier.Hex())
		p.Line("  evidence\t%s", g.Evidence.Hex())
	}
	for _, note := range r.Notes {
		p.Line("%s", note)
	}
	if r.Recount != nil {
		r.Recount.describe(p)
	}
}
