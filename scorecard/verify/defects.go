package verify

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/leading"
	"github.com/teppi/teppi/scoring"
)

// checkDefects recomputes the endpoint's current defects from the log, and holds /v1/check to them.
func (r *run) checkDefects(ctx context.Context, c *Check) error {
	if r.CardHash != "" || r.report.Result != Same {
		c.Says = "left out: defects are recomputed only beside a current scorecard that verifies"
		return nil
	}
	all, unread, err := r.allEntries(ctx, c)
	if err != nil || len(all) == 0 {
		return err
	}
	newest := all[len(all)-1]
	if newest.Trigger == "" || r.card.AsOf.Sub(newest.At) > scoring.Span-alarm.Window {
		c.Says = "left out: the newest probe result is from an earlier method, or too old to give defects"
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

	var unpaid []judge.Entry
	var calls []alarm.Call
	var decisive []*entry
	for _, e := range slices.Backward(all) {
		switch {
		case !e.At.After(newest.At.Add(-alarm.Window)), e.Tier == scoring.Liveness && len(unpaid) == 2:
			continue
		case e.Tier == scoring.Liveness:
			unpaid = append(unpaid, *e.Entry)
		}
		if call, judged := alarm.CallOf(e.Entry); judged {
			calls = append(calls, call)
		}
		if !slices.ContainsFunc(r.entries, func(judged *entry) bool { return judged.hash == e.hash }) {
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
	slices.Reverse(calls)
	due := alarm.Defects(unpaid, alarm.Run(calls))
	c.Says = fmt.Sprintf("%s, from %d paid calls and %d unpaid requests", cmp.Or(strings.Join(due, ", "), "none"), len(calls), len(unpaid))
	if c.Result != Same {
		return nil
	}
	return r.compareDefects(ctx, c, due)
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
	slices.SortFunc(all, func(a, b *entry) int { return cmp.Or(a.At.Compare(b.At), strings.Compare(a.ID, b.ID)) })
	return all, unread, err
}

func (r *run) compareDefects(ctx context.Context, c *Check, due []string) error {
	// An answer to a URL with a fragment is never cached.
	question := url.Values{"url": {r.card.URL + "#" + strconv.FormatInt(r.tree.N, 10)}, "method": {r.card.Method}}
	answer, err := remote.JSON[scorecard.Answer](ctx, r.instance, "/v1/check?"+question.Encode())
	if err != nil {
		return err
	}
	if answer.CapabilityID == nil || *answer.CapabilityID != r.id {
		c.Says += "; /v1/check no longer answers for this endpoint"
		return nil
	}
	stated := []string{}
	for _, f := range answer.Defects {
		stated = append(stated, f.Defect)
	}
	if slices.Equal(stated, due) {
		return nil
	}
	later, err := remote.JSON[logdoc.Leaves](ctx, r.instance, fmt.Sprintf("/v1/log/leaves?start=%d&capability_id=%s&limit=1", r.tree.N, r.id))
	if err == nil && len(later.Items) > 0 {
		r.note(c, Incomplete, "the endpoint was probed while this ran, so run it again")
	} else {
		r.note(c, Different, "/v1/check states the defects %.200q, and the log gives %q", stated, due)
	}
	return nil
}
