package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/internal/app/cli"
)

const listingTimeout = 10 * time.Second

type statusOptions struct {
	model, host, reference, evidence string
	verifiers                        []string
	floor                            uint16
}

type statusReport struct {
	// Status follows Assay's published rule. Gate adds the floor and Omissions, and is unknown if a recount has findings.
	Status    grade.Status    `json:"status"`
	Gate      grade.Status    `json:"gate"`
	Model     string          `json:"model"`
	Host      string          `json:"host"`
	HostKey   common.Hash     `json:"hostKey"`
	Grade     *grade.Grade    `json:"grade"`
	Verifier  *common.Address `json:"verifier"`
	Reference *grade.Grade    `json:"reference"`
	// Compared is whether there is a Reference. ReferenceHost is its name or host key.
	Compared      bool   `json:"compared"`
	ReferenceHost string `json:"referenceHost,omitempty"`
	bundle.Omissions
	Notes   []string   `json:"notes"`
	Recount *recounted `json:"recount,omitempty"`
}

func statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status --model ID --host HOST --verifiers ADDRESS,...",
		Short: "Read a host's grade from the chain, as posted by verifiers that you trust",
		Long: `Read a host's grade from the chain, as posted by verifiers that you trust.

Exit 0 means that the host passes. It is compared with the reference, which is the
model maker's own API. Without --reference, the one that the grade names is looked for
on the chain, in the evidence and in OpenRouter's list. If none is found, nothing is
compared, and the host must reach the pass rate in --floor-bps.

The chain does not show whether a host refuses a kind of case. With --evidence, one
that does fails, and one that left most of a kind unanswered for any other reason is warn.
If the grade does not follow from the evidence, the status is unknown.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.model, "model", "", "the model's `ID`")
	flags.StringVar(&o.host, "host", "", "the `HOST`: erc8004:<chainId>:<agentId>, openrouter:<tag>, direct:<host> or a 0x host key")
	flags.StringSliceVar(&o.verifiers, "verifiers", nil, "the `ADDRESSES` that you trust; on a tie the first wins")
	flags.StringVar(&o.reference, "reference", "", "the model maker's own `HOST`, to compare with (default the one that the grade names)")
	flags.Uint16Var(&o.floor, "floor-bps", grade.DefaultFloor,
		"the pass rate asked of a host with no reference, in basis points (8000 is 80%)")
	flags.StringVar(&o.evidence, "evidence", "", "download the grade's bundle from the folder at this `URL`, recount, and look for refusals")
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
	var recount *recounted
	var tags []string
	if o.evidence != "" && s.Grade != nil {
		typed, _ := runner.Clients(nil)
		packed, err := bundle.Download(ctx, typed, o.evidence, s.Grade.Evidence)
		if err != nil {
			return err
		}
		recount = &recounted{Recounted: bundle.RecountPosted(*s.Grade, packed)}
		tags = []string{recount.Reference}
	}
	if err := question.FindReference(ctx, chain, &s, tags...); err != nil {
		return err
	}
	if s.Grade != nil && s.Reference == nil && question.Reference == (common.Hash{}) && recount == nil {
		if err := question.FindReference(ctx, chain, &s, o.listedTags(cmd)...); err != nil {
			return err
		}
	}
	if s.Found != "" && !cmd.Flags().Changed("floor-bps") {
		o.floor = 0
	}
	r := o.report(question, s, recount, time.Now())
	if err := cli.Print(cmd, r, r.describe); err != nil || r.Gate == grade.Pass {
		return err
	}
	return cli.ErrFinding
}

// listedTags returns the tags that OpenRouter lists for the model. Only the one whose hash is in the grade is believed.
func (o *statusOptions) listedTags(cmd *cobra.Command) (tags []string) {
	ctx, cancel := context.WithTimeout(cmd.Context(), listingTimeout)
	defer cancel()
	typed, _ := runner.Clients(nil)
	listing, err := openrouter.List(ctx, typed, openRouterURL(), strings.TrimSpace(o.model))
	if err != nil && !errors.Is(err, openrouter.ErrUnlisted) {
		cli.Progress(cmd, "Could not look for the reference at OpenRouter: %v", err)
	}
	for _, e := range listing.Endpoints {
		tags = append(tags, e.Tag)
	}
	return tags
}

func (o *statusOptions) report(q standing.Question, s standing.Standing, recount *recounted, now time.Time) statusReport {
	r := statusReport{
		Status: grade.StatusOf(s.Grade, s.Reference, now), Model: o.model, Host: o.host, HostKey: q.Host, Grade: s.Grade,
		Reference: s.Reference, Notes: []string{}, Recount: recount, Compared: s.Grade != nil && s.Reference != nil,
		ReferenceHost: cmp.Or(s.Found, o.reference),
	}
	// Evidence that does not bear out the grade can neither pass the host nor accuse it.
	unproven := recount != nil && len(recount.Findings) > 0
	if recount != nil && !unproven {
		r.Omissions = recount.Omitted()
	}
	r.Gate = s.Status(o.floor, r.Omissions, now)
	if unproven {
		r.Gate = grade.Unknown
	}
	note := func(applies bool, text string) {
		if applies {
			r.Notes = append(r.Notes, text)
		}
	}
	if s.Grade == nil {
		note(true, "None of these verifiers has posted a grade of this host for this model. Both names are matched exactly as written.")
		note(true, "A verifier may also be holding a grade while the host has 7 days to reply.")
		return r
	}
	r.Verifier = &s.Verifier
	note(unproven, "The status is unknown because the recount failed.")
	note(r.Status == grade.Unknown, "The grade is more than 7 days old.")
	note(r.Status == grade.Warn, "The grade counts fewer than 30 answers.")
	note(r.Status == grade.Fail, "The host's whole 95% confidence interval is below the reference's.")
	for _, refusal := range r.Refusals {
		note(true, fmt.Sprintf("The host refuses %s, which counts as below the reference.", refusal))
	}
	note(len(r.Gaps) > 0,
		fmt.Sprintf("The host answered too few cases of %s to pass. The cause may be the verifier's own account or network.", r.Untested()))
	note(s.Found != "", fmt.Sprintf("The reference is %s, which the grade names.", s.Found))
	note(!r.Compared && o.reference != "", "Nothing was compared: the reference has no grade.")
	note(!r.Compared && o.reference == "",
		"Nothing was compared: no grade was found for the reference that this grade names. Name it with --reference, or give --evidence.")
	floored := !r.Compared || s.Status(o.floor, bundle.Omissions{}, now) != r.Status
	note(floored, fmt.Sprintf("A floor of %s applies to the pass rate.", grade.Percent(o.floor)))
	note(r.Gate != r.Status,
		fmt.Sprintf("By Assay's published rule, which has no floor and counts only answers, the host reads %s.", r.Status))
	note(r.Gate == grade.Pass && recount == nil, "The chain does not show whether the host refuses a kind of case. Give --evidence to check.")
	if s.Reference != nil {
		note(s.Reference.Checks != s.Grade.Checks, "The reference was graded with another suite, so the two may not compare.")
		note(grade.StatusOf(s.Reference, nil, now) == grade.Unknown, "The reference's grade is more than 7 days old.")
	}
	return r
}

func (r statusReport) describe(p *cli.Page) {
	if r.Grade != nil && !r.Compared {
		p.Line("%s: %s for %s, but nothing was compared", r.Gate, r.Host, r.Model)
	} else {
		p.Line("%s: %s for %s", r.Gate, r.Host, r.Model)
	}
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
