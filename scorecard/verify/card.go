package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/teppi/teppi/internal/capability"
	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/ledger/logdoc"
	"github.com/teppi/teppi/internal/ledger/remote"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/leading"
	"github.com/teppi/teppi/scoring"
)

// clockSlack is how far a card's date may be ahead of this machine's clock. A
// date further ahead could push bad samples out of the window.
const clockSlack = 24 * time.Hour

func (r *run) fetchCard(ctx context.Context) (err error) {
	r.document, err = r.served(ctx)
	// The keys come second, so that they include one that has just been made.
	var keysErr error
	if r.keys, keysErr = remote.JSON[scorecard.Keys](ctx, r.instance, "/.well-known/teppi-keys.json"); keysErr != nil {
		return fmt.Errorf("no keys document at %s, which must be the instance's address and not one of its pages: %w", r.instance.Origin, keysErr)
	}
	if refusal, ok := errors.AsType[*remote.Refusal](err); ok && (refusal.Status == http.StatusNotFound || refusal.Status == http.StatusGone) {
		return fmt.Errorf("%w: %w", ErrNoCard, err)
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(r.document, &r.card); err != nil || r.card.Schema != scorecard.CardSchema {
		return fmt.Errorf("%w: the document is not a %s", ErrNoCard, scorecard.CardSchema)
	}
	r.report = Report{CapabilityID: r.id, Method: r.card.Method, URL: r.card.URL, Tier: r.card.Tier, CardHash: digest.Of(r.document), Figures: []Figure{}}
	return nil
}

// served returns the card that was asked for, in its RFC 8785 form.
func (r *run) served(ctx context.Context) (data []byte, err error) {
	switch {
	case r.CardHash != "":
		data, err = r.instance.Get(ctx, "/v1/evidence/"+r.CardHash)
	case r.Tier != "":
		data, err = r.instance.Get(ctx, "/v1/trust/"+r.id+"?tier="+string(r.Tier))
	default:
		data, err = r.instance.Get(ctx, "/v1/trust/"+r.id)
	}
	if err != nil {
		return nil, err
	}
	if data, err = jcs.Transform(data); err != nil {
		return nil, fmt.Errorf("%w: the document has no RFC 8785 form: %w", ErrNoCard, err)
	}
	return data, nil
}

func (r *run) checkSignature(_ context.Context, c *Check) error {
	card := r.card
	c.Says = fmt.Sprintf("the card of %s, by %.40s", card.AsOf.Format(time.RFC3339), card.SigningKeyID)
	if _, err := r.keys.Verify(r.document, scorecard.ForCards); errors.Is(err, scorecard.ErrUnverified) {
		r.note(c, Unverified, "the keys document does not list that key for cards")
	} else if err != nil {
		r.note(c, Different, "%v", err)
	}
	switch {
	case card.CapabilityID != r.id, r.Tier != "" && card.Tier != r.Tier:
		r.note(c, Different, "it is another card than was asked for: that of %.40s in %.40s", card.CapabilityID, card.Tier)
	case r.CardHash != "" && r.CardHash != r.report.CardHash:
		r.note(c, Different, "it is another card than was asked for: its hash is %s", r.report.CardHash)
	case capability.Address{Method: card.Method, URL: card.URL}.ID() != r.id:
		r.note(c, Different, "its method and URL do not give the id %s", r.id)
	case time.Until(card.AsOf) > clockSlack:
		r.note(c, Different, "it is dated in the future, by this machine's clock")
	}
	return nil
}

// checkStanding checks the card's place among the capability's others.
func (r *run) checkStanding(ctx context.Context, c *Check) error {
	var previous, stated string
	newest := map[scoring.Tier]logdoc.Leaf{}
	for _, leaf := range r.leaves {
		if leaf.Kind != logdoc.KindCard && leaf.Kind != logdoc.KindWithdrawal {
			continue
		}
		if newest[leaf.Tier] = leaf; leaf.Tier == r.card.Tier && leaf.Position < r.card.LogSize {
			previous = leaf.Hash
		}
	}
	if r.card.Previous != nil {
		stated = *r.card.Previous
	}
	if stated != previous {
		r.note(c, Different, "previous is %.80q, but the log has %q before this card", stated, previous)
	}
	if r.CardHash != "" {
		return nil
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
		r.note(c, Different, "this is not the card in force: the log has the %s %s, in %s", due.Kind, due.Hash, due.Tier)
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
		card, _, err := read[scorecard.Card](ctx, r, c, "card", leaf.Hash)
		if card == nil {
			return logdoc.Leaf{}, err
		}
		current[tier] = card.Figures
	}
	return newest[leading.Tier(current)], nil
}
