package verify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gowebpki/jcs"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/record/remote"
	"github.com/teppi/teppi/scorecard"
)

// clockSlack is how far a card's date may be ahead of this machine's clock. A
// date further ahead could push bad samples out of the window.
const clockSlack = 24 * time.Hour

func (r *run) fetchCard(ctx context.Context) (err error) {
	r.document, err = r.served(ctx)
	// The keys come second, so that they include one that has just been made.
	var keysErr error
	r.keys, keysErr = remote.JSON[scorecard.Keys](ctx, r.instance, "/.well-known/teppi-keys.json")
	if keysErr != nil {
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
	r.report = Report{CapabilityID: r.id, Method: r.card.Method, URL: r.card.URL, Tier: r.card.Tier, CardHash: digest.Of(r.document),
		Figures: []Figure{}}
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
	c.Says = fmt.Sprintf("the scorecard of %s, by %.40s", card.AsOf.Format(time.RFC3339), card.SigningKeyID)
	if _, err := r.keys.Verify(r.document, scorecard.ForCards); errors.Is(err, scorecard.ErrUnverified) {
		r.note(c, Unverified, "the keys document does not list that key for scorecards")
	} else if err != nil {
		r.note(c, Different, "%v", err)
	}
	switch {
	case card.CapabilityID != r.id, r.Tier != "" && card.Tier != r.Tier:
		r.note(c, Different, "it is another scorecard than was asked for: that of %.40s in %.40s", card.CapabilityID, card.Tier)
	case r.CardHash != "" && r.CardHash != r.report.CardHash:
		r.note(c, Different, "it is another scorecard than was asked for: its hash is %s", r.report.CardHash)
	case capability.Address{Method: card.Method, URL: card.URL}.ID() != r.id:
		r.note(c, Different, "its method and URL do not give the id %s", r.id)
	case time.Until(card.AsOf) > clockSlack:
		r.note(c, Different, "it is dated in the future, by this machine's clock")
	}
	return nil
}
