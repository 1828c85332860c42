package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// entry is one that the card cites, or should.
type entry struct {
	hash string
	// leaf is nil if the card's part of the log lacks it.
	leaf           *logdoc.Leaf
	cited, counted bool
	document       []byte
	// Entry is as it was served, until it has been judged again.
	*judge.Entry
	// payment is what the paid request offered, if that could be read.
	payment *pay.Payment
}

func inScoringOrder(a, b *entry) int { return cmp.Or(a.At.Compare(b.At), strings.Compare(a.ID, b.ID)) }

// checkCoverage works out from the log which entries the card must rest on, and
// holds its evidence_hashes to that.
func (r *run) checkCoverage(ctx context.Context, c *Check) error {
	if !knowsWeights(r.card.WeightsVersion) {
		return unknownVersion("weights", r.card.WeightsVersion)
	}
	setAside, err := r.corrections(ctx, c, r.card.Tier, r.card.LogSize)
	if err != nil {
		return err
	}
	all := r.candidates(c, setAside)
	from := r.card.AsOf.Add(-scoring.Span)
	if err := each(ctx, all, func(ctx context.Context, e *entry) error { return r.place(ctx, c, e, from) }); err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(e *entry) bool { return !e.counted })
	r.entries = slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return e.Entry == nil })
	r.whole = len(r.entries) == len(all)
	slices.SortFunc(r.entries, inScoringOrder)
	c.Says = fmt.Sprintf("%d probe results cited, %d due, %d set aside by corrections", len(r.card.EvidenceHashes), len(all), len(setAside))
	return nil
}

// logged returns the capability's leaves of one kind and tier, in a tree of some size.
func (r *run) logged(kind logdoc.Kind, tier scoring.Tier, size int64) []logdoc.Leaf {
	return slices.DeleteFunc(slices.Clone(r.leaves), func(l logdoc.Leaf) bool {
		return l.Kind != kind || l.CapabilityID != r.id || l.Tier != tier || l.Position >= size
	})
}

// corrections returns the hashes of the entries that no longer count.
func (r *run) corrections(ctx context.Context, c *Check, tier scoring.Tier, size int64) (map[string]bool, error) {
	setAside := map[string]bool{}
	return setAside, each(ctx, r.logged(logdoc.KindCorrection, tier, size), func(ctx context.Context, leaf logdoc.Leaf) error {
		correction, _, err := read[logdoc.Correction](ctx, r, c, "correction", leaf.Hash)
		if correction == nil {
			return err
		}
		r.mu.Lock()
		setAside[correction.SetsAside] = true
		r.mu.Unlock()
		return r.prove(ctx, c, leaf)
	})
}

// candidates are the entries that are logged or cited, and not set aside.
func (r *run) candidates(c *Check, setAside map[string]bool) (all []*entry) {
	byHash := map[string]*entry{}
	named := func(hash string) *entry {
		if byHash[hash] == nil {
			byHash[hash] = &entry{hash: hash}
			all = append(all, byHash[hash])
		}
		return byHash[hash]
	}
	for _, leaf := range r.logged(logdoc.KindEntry, r.card.Tier, r.card.LogSize) {
		named(leaf.Hash).leaf = &leaf
	}
	for _, hash := range r.card.EvidenceHashes {
		switch e := named(hash); {
		case e.cited:
			r.note(c, Different, "probe result %.80s is cited twice", hash)
		case setAside[hash]:
			r.note(c, Different, "probe result %.80s is cited, though a correction had set it aside", hash)
		case e.leaf == nil:
			r.note(c, Different, "probe result %.80s is cited, but is not in the log before the scorecard", hash)
		}
		named(hash).cited = true
	}
	return slices.DeleteFunc(all, func(e *entry) bool { return setAside[e.hash] })
}

// place reads an entry and decides whether it counts. No card is dated before an
// entry that is logged ahead of it, so only age can excuse leaving one out.
func (r *run) place(ctx context.Context, c *Check, e *entry, from time.Time) (err error) {
	var own Check
	if e.Entry, e.document, err = read[judge.Entry](ctx, r, &own, "probe result", e.hash); err != nil {
		return err
	}
	if e.Entry == nil {
		if expired, err := r.loggedBy(ctx, e, from); expired || err != nil {
			return err
		}
		e.counted = true
		if !e.cited {
			own.Problems[0] += "; the scorecard leaves it out, which only its date could excuse"
		}
		r.note(c, own.Result, "%s", own.Problems[0])
		return nil
	}
	e.counted = e.At.After(from)
	switch {
	case e.counted && !e.cited:
		r.note(c, Different, "probe result %s of %s is in the log, and the scorecard leaves it out (%s)", e.hash, e.At.Format(time.RFC3339),
			strings.Join(e.Reasons, ", "))
	case e.cited && (!e.counted || e.At.After(r.card.AsOf)):
		r.note(c, Different, "probe result %s is cited, but lies outside the scorecard's window", e.hash)
	case !e.Trigger.Graded():
		r.note(c, Different, "probe result %s was not scheduled, and so may not enter a scorecard", e.hash)
	case e.CapabilityID != r.id || e.Tier != r.card.Tier:
		r.note(c, Different, "probe result %s is of another endpoint or kind of evidence", e.hash)
	}
	if !e.counted || e.leaf == nil {
		return nil
	}
	return r.prove(ctx, c, *e.leaf)
}

// loggedBy reports whether an entry that can't be read, and is not cited, was
// followed in the log by a card of this date or earlier.
func (r *run) loggedBy(ctx context.Context, e *entry, date time.Time) (bool, error) {
	i := slices.IndexFunc(r.leaves, func(l logdoc.Leaf) bool {
		return !e.cited && l.Kind == logdoc.KindCard && l.Position > e.leaf.Position
	})
	if i < 0 {
		return false, nil
	}
	card, _, err := read[scorecard.Card](ctx, r, new(Check), "scorecard", r.leaves[i].Hash)
	return card != nil && !card.AsOf.After(date), err
}
