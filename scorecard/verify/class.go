package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/scorecard"
)

// mostMembers is how many members' cards are read without All. They are picked at
// random, so the instance can't know which.
const mostMembers = 200

// checkClass checks the list behind the class median. A member's latency is taken
// from its own card, which is verified apart.
func (r *run) checkClass(ctx context.Context, c *Check) error {
	list, _, err := read[scorecard.Class](ctx, r, c, "class", r.card.ClassHash)
	if r.class == nil || list == nil {
		c.Result, c.Says = worse(c.Result, Incomplete), "no list of members"
		return err
	}
	if list.Day != r.card.AsOf.UTC().Format(time.DateOnly) || list.Tier != r.card.Tier || list.LogSize > r.card.LogSize ||
		list.Class != nil && (*list.Class != r.card.Class || len(list.Members) < scorecard.SmallestClass) {
		r.note(c, Different, "the list is not the one for this scorecard's day, tier and class")
	}
	listed := map[string]float64{}
	for _, m := range list.Members {
		if _, twice := listed[m.Card]; twice {
			r.note(c, Different, "member %.80s is listed twice", m.Card)
		}
		listed[m.Card] = m.P95MS
	}
	if r.All {
		c.Says = fmt.Sprintf("%d members, against all %d scorecards of that kind of evidence", len(listed), len(r.peers))
		return r.checkEveryPeer(ctx, c, listed)
	}
	picked := slices.Clone(list.Members)
	rand.Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	picked = picked[:min(len(picked), mostMembers)]
	c.Says = fmt.Sprintf("%d of %d members, against their scorecards", len(picked), len(listed))
	return each(ctx, picked, func(ctx context.Context, m scorecard.Member) error { return r.checkMember(ctx, c, m) })
}

// belongs reports whether a card is one for the list.
func (r *run) belongs(card *scorecard.Card) bool {
	return card.Tier == r.class.Tier && card.Composite != nil && card.P95MS != nil && (r.class.Class == nil || *r.class.Class == card.Class)
}

func (r *run) checkMember(ctx context.Context, c *Check, m scorecard.Member) error {
	card, _, err := read[scorecard.Card](ctx, r, c, "member", m.Card)
	if card == nil {
		return err
	}
	if !r.belongs(card) || *card.P95MS != m.P95MS {
		r.note(c, Different, "member %s is not a rated scorecard of the class with a p95 of %v ms", m.Card, m.P95MS)
	}
	leaf, err := r.locate(ctx, m.Card)
	if err == nil && (leaf == nil || leaf.Position >= r.class.LogSize) {
		r.note(c, Different, "member %s was not in the log when the list was made", m.Card)
	}
	return err
}

// checkEveryPeer makes the list again from the log.
func (r *run) checkEveryPeer(ctx context.Context, c *Check, listed map[string]float64) error {
	strangers, ofClass := maps.Clone(listed), 0
	for _, leaf := range r.peers {
		delete(strangers, leaf.Hash)
	}
	for hash := range strangers {
		r.note(c, Different, "member %.80s was not a current scorecard when the list was made", hash)
	}
	var done, downloaded int64
	err := each(ctx, slices.Collect(maps.Values(r.peers)), func(ctx context.Context, leaf logdoc.Leaf) error {
		card, cached, err := r.readPeer(ctx, c, leaf)
		r.mu.Lock()
		if done++; !cached {
			downloaded++
		}
		r.progress("scorecards", done, int64(len(r.peers)))
		r.mu.Unlock()
		if card == nil {
			return err
		}
		switch p95, member := listed[leaf.Hash]; {
		case !member && r.belongs(card):
			r.note(c, Different, "the list leaves out scorecard %s", leaf.Hash)
		case member && (!r.belongs(card) || *card.P95MS != p95):
			r.note(c, Different, "member %s is not a rated scorecard of the class with a p95 of %v ms", leaf.Hash, p95)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.belongs(card) && card.Class == r.card.Class && card.Class != "" {
			ofClass++
		}
		return nil
	})
	c.Says += r.describeDownload(downloaded)
	if r.class.Class == nil && ofClass >= scorecard.SmallestClass {
		r.note(c, Different, "the list is the whole tier's, though the class had %d rated scorecards of its own", ofClass)
	}
	return err
}

// readPeer is read for the card of a leaf, which the cache may hold.
func (r *run) readPeer(ctx context.Context, c *Check, leaf logdoc.Leaf) (card *scorecard.Card, cached bool, err error) {
	if json.Unmarshal(r.cache.card(leaf), &card) == nil && card != nil {
		return card, true, ctx.Err()
	}
	card, data, err := read[scorecard.Card](ctx, r, c, "scorecard", leaf.Hash)
	if card != nil {
		r.cache.keepCard(leaf, data)
	}
	return card, false, err
}
