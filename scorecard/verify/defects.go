package verify

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/byrail"
	"github.com/teppi/teppi/scorecard/internal/leading"
	"github.com/teppi/teppi/scoring"
)

// checkDefects recomputes the endpoint's current defects, and those of each rail, from the log, and holds /v1/check to them.
func (r *run) checkDefects(ctx context.Context, c *Check) error {
	if r.CardHash != "" || r.report.Result != Same {
		c.skip("defects are recomputed only beside a current scorecard that verifies")
		return nil
	}
	all, unread, err := r.allEntries(ctx, c)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		c.skip("there is no probe result to give defects")
		return nil
	}
	newest := all[len(all)-1]
	if newest.Trigger == "" || r.card.AsOf.Sub(newest.At) > scoring.Span-alarm.Window {
		c.skip("the newest probe result is from an earlier method, or too old to give defects")
		return nil
	}
	for _, e := range unread {
		// Reading it again reports why it cannot be read, which matters only if it may lie within the window.
		expired, err := r.loggedBy(ctx, e, newest.At.Add(-alarm.Window))
		if err == nil && !expired {
			_, _, err = read[judge.Entry](ctx, r, c, "probe result", e.hash)
		}
		if err != nil {
			return err
		}
	}

	all = slices.DeleteFunc(all, func(e *entry) bool { return !e.At.After(newest.At.Add(-alarm.Window)) })
	quoting := byrail.Quoting(resultsOf(all))
	var decisive []*entry
	for i, e := range all {
		judged := slices.ContainsFunc(r.entries, func(judged *entry) bool { return judged.hash == e.hash })
		if !judged && (e.Tier != scoring.Liveness || slices.Contains(quoting, i)) {
			decisive = append(decisive, e)
		}
	}
	if _, err := r.judgeAll(ctx, c, decisive); err != nil {
		return err
	}
	if err := each(ctx, decisive, func(ctx context.Context, e *entry) error { return r.prove(ctx, c, *e.leaf) }); err != nil {
		return err
	}
	r.others = decisive
	if c.Result != Same {
		c.Says = "not recomputed, since the probe results behind them do not all verify"
		return nil
	}

	results := resultsOf(all)
	var unpaid []judge.Entry
	for _, i := range quoting {
		var response []byte
		if hash := byrail.ResponseOf(all[i].Entry); hash != "" {
			if response, err = r.fetch(ctx, c, "transcript", hash); err != nil {
				return err
			}
		}
		results[i].Terms = byrail.TermsOf(all[i].Entry, response)
		unpaid = append(unpaid, *all[i].Entry)
	}
	due := byrail.Assess(results)
	c.Says = describeDefects(due, unpaid)
	return r.compareDefects(ctx, c, due, unpaid)
}

func resultsOf(all []*entry) []byrail.Result {
	results := make([]byrail.Result, len(all))
	for i, e := range all {
		results[i] = byrail.ResultOf(e.Entry)
	}
	return results
}

func describeDefects(due byrail.Assessment, unpaid []judge.Entry) string {
	list := func(codes []string) string { return cmp.Or(strings.Join(codes, ", "), "none") }
	usual := due.Usual().Defects(unpaid)
	var calls int
	var apart string
	for _, rail := range due.Rails {
		calls += rail.Calls
		if own := rail.Defects(unpaid); !slices.Equal(own, usual) {
			apart += fmt.Sprintf("; on %s by %s: %s", rails.NameOf(rail.Network), rail.Method, list(own))
		}
	}
	return fmt.Sprintf("%s, from %d paid calls and %d unpaid requests%s", list(usual), calls, len(unpaid), apart)
}

// allEntries reads the endpoint's probe results that no correction has set aside, the oldest first, and lists those that it cannot.
func (r *run) allEntries(ctx context.Context, c *Check) (all, unread []*entry, err error) {
	for _, tier := range leading.Tiers {
		setAside, err := r.corrections(ctx, c, tier, r.tree.N)
		if err != nil {
			return nil, nil, err
		}
		for _, leaf := range slices.Concat(r.logged(logdoc.KindEntry, tier, r.tree.N), r.logged(logdoc.KindExtraEntry, tier, r.tree.N)) {
			if !setAside[leaf.Hash] {
				all = append(all, &entry{hash: leaf.Hash, leaf: &leaf})
			}
		}
	}
	err = each(ctx, all, func(ctx context.Context, e *entry) (err error) {
		e.Entry, e.document, err = read[judge.Entry](ctx, r, new(Check), "probe result", e.hash)
		if e.Entry != nil && (e.CapabilityID != r.id || e.Trigger.Graded() != (e.leaf.Kind == logdoc.KindEntry)) {
			r.note(c, Different, "probe result %s is logged under the wrong endpoint or kind of leaf", e.hash)
		}
		return err
	})
	unread = slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return e.Entry != nil })
	all = slices.DeleteFunc(all, func(e *entry) bool { return e.Entry == nil })
	slices.SortFunc(all, inScoringOrder)
	return all, unread, err
}

func (r *run) compareDefects(ctx context.Context, c *Check, due byrail.Assessment, unpaid []judge.Entry) error {
	// An answer to a URL with a fragment is never cached.
	question := url.Values{"url": {r.card.URL + "#" + strconv.FormatInt(r.tree.N, 10)}, "method": {r.card.Method}}
	answer, err := remote.JSON[scorecard.Answer](ctx, r.instance, "/v1/check?"+question.Encode())
	if err != nil {
		return err
	}
	if answer.CapabilityID == nil || *answer.CapabilityID != r.id {
		c.skip(c.Says + "; not compared, since /v1/check no longer answers for this endpoint")
		return nil
	}
	if answer.InheritedFrom != nil {
		c.Says += fmt.Sprintf("; /v1/check adds those of another spelling of the URL, which you can verify as %.20q", *answer.InheritedFrom)
	}
	problem := departure(answer, due, unpaid)
	if problem == "" {
		return nil
	}
	later, err := remote.JSON[logdoc.Leaves](ctx, r.instance, fmt.Sprintf("/v1/log/leaves?start=%d&capability_id=%s&limit=1", r.tree.N, r.id))
	if err == nil && len(later.Items) > 0 {
		r.note(c, Incomplete, "the endpoint was probed while this ran, so run it again")
	} else {
		r.note(c, Different, "%s", problem)
	}
	return nil
}

// departure says where an answer is not what the log gives. It is empty if the two agree.
func departure(answer scorecard.Answer, due byrail.Assessment, unpaid []judge.Entry) string {
	stated, usual := codesOf(answer.Defects), due.Usual().Defects(unpaid)
	if answer.InheritedFrom != nil && !due.Passed {
		stated = slices.DeleteFunc(stated, func(code string) bool {
			return (code == findings.NotDelivering || code == findings.KeptMoney) && !slices.Contains(usual, code)
		})
	}
	if !slices.Equal(stated, usual) {
		return fmt.Sprintf("/v1/check states the defects %.200q, and the log gives %q", stated, usual)
	}
	var statedRails, dueRails []string
	for _, r := range answer.Rails {
		statedRails = append(statedRails, describeRail(r, codesOf(r.Defects)))
	}
	for _, r := range due.Rails {
		rail := scorecard.Rail{RailOffer: r.RailOffer, Calls: r.Calls, Passed: r.Passed, ShareTaken: r.ShareTaken()}
		dueRails = append(dueRails, describeRail(rail, r.Defects(unpaid)))
	}
	switch {
	case !slices.Equal(statedRails, dueRails):
		return fmt.Sprintf("/v1/check states the rails %.400q, and the log gives %q", statedRails, dueRails)
	case !slices.Equal(answer.PaidPayees, due.PaidPayees):
		return fmt.Sprintf("/v1/check states the paid payees %.100q, and the log gives %q", answer.PaidPayees, due.PaidPayees)
	case answer.Unseen != due.Unseen:
		return fmt.Sprintf("/v1/check states that unseen is %t, and the log gives %t", answer.Unseen, due.Unseen)
	}
	return ""
}

// describeRail has every figure of a rail, so that two descriptions can be compared.
func describeRail(r scorecard.Rail, defects []string) string {
	says := fmt.Sprintf("%+v, %d of %d calls passed, defects %v", r.RailOffer, r.Passed, r.Calls, defects)
	if r.ShareTaken != nil {
		says += fmt.Sprintf(", %v of the ceiling taken", *r.ShareTaken)
	}
	return says
}

func codesOf(all []scorecard.Finding) (codes []string) {
	for _, f := range all {
		codes = append(codes, f.Defect)
	}
	return codes
}
