package verify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/leading"
	"github.com/teppi/teppi/scoring"
)

// checkStanding checks the card's place among the capability's others.
func (r *run) checkStanding(ctx context.Context, c *Check) error {
	var previous, stated string
	newest := map[scoring.Tier]logdoc.Leaf{}
	for _, leaf := range r.leaves {
		if leaf.Kind != logdoc.KindCard && leaf.Kind != logdoc.KindWithdrawal {
			continue
		}
		newest[leaf.Tier] = leaf
		if leaf.Tier == r.card.Tier && leaf.Position < r.card.LogSize {
			previous = leaf.Hash
		}
	}
	if r.card.Previous != nil {
		stated = *r.card.Previous
	}
	if stated != previous {
		r.note(c, Different, "previous is %.80q, but the log has %q before this scorecard", stated, previous)
	}
	if r.CardHash != "" {
		return nil
	}
	for _, tier := range leading.Tiers {
		if r.Tier == "" || r.Tier == tier {
			if err := r.checkUpToDate(ctx, c, tier, newest[tier]); err != nil {
				return err
			}
		}
	}
	due, err := r.dueCard(ctx, c, newest)
	if err != nil || due.Hash == "" || due.Hash == r.report.CardHash {
		return err
	}
	// The record may have moved on since the card was fetched.
	again, err := r.served(ctx)
	if _, withdrawn := errors.AsType[*remote.Refusal](err); withdrawn {
		return nil
	}
	if err == nil && digest.Of(again) == r.report.CardHash {
		r.note(c, Different, "this is not the scorecard in force: the log has the %s %s, in %s", due.Kind, due.Hash, due.Tier)
	}
	return err
}

// dueCard returns the leaf that the instance should have served.
func (r *run) dueCard(ctx context.Context, c *Check, newest map[scoring.Tier]logdoc.Leaf) (logdoc.Leaf, error) {
	if r.Tier != "" || newest[r.card.Tier].Hash != r.report.CardHash {
		return newest[r.card.Tier], nil
	}
	current := map[scoring.Tier]scoring.Figures{}
	for tier, leaf := range newest {
		if leaf.Kind != logdoc.KindCard {
			continue
		}
		card, _, err := read[scorecard.Card](ctx, r, c, "scorecard", leaf.Hash)
		if card == nil {
			return logdoc.Leaf{}, err
		}
		current[tier] = card.Figures
	}
	return newest[leading.Tier(current)], nil
}

// checkUpToDate finds evidence that a tier's newest card or withdrawal ignores.
// Entries and corrections enter the log together with the card that follows from
// them, and a paid tier has a card for as long as a payment is in its window.
func (r *run) checkUpToDate(ctx context.Context, c *Check, tier scoring.Tier, newest logdoc.Leaf) error {
	entries := r.logged(logdoc.KindEntry, tier, r.tree.N)
	if newest.Kind == logdoc.KindCard {
		for _, leaf := range slices.Concat(entries, r.logged(logdoc.KindCorrection, tier, r.tree.N)) {
			if leaf.Position > newest.Position {
				r.note(c, Different, "%s %s is in the log, and no scorecard in %s follows it", leaf.Kind, leaf.Hash, tier)
			}
		}
		return nil
	}
	setAside, err := r.corrections(ctx, c, tier, r.tree.N)
	if err != nil {
		return err
	}
	from := time.Now().Add(clockSlack - scoring.Span)
	return each(ctx, entries, func(ctx context.Context, leaf logdoc.Leaf) error {
		if setAside[leaf.Hash] {
			return nil
		}
		e, _, err := read[judge.Entry](ctx, r, new(Check), "probe result", leaf.Hash)
		if e != nil && e.Settlement != nil && e.At.After(from) {
			r.note(c, Different, "probe result %s is a settled payment in the window, yet %s has no scorecard", leaf.Hash, tier)
		}
		return err
	})
}
