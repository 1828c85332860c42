package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/scoring"
)

// derived is the part of a card that follows from its entries and its class.
type derived struct {
	scoring.Figures
	P95MS         *float64 `json:"p95_ms"`
	ClassMedianMS float64  `json:"class_median_ms"`
	SettlementTx  *string  `json:"settlement_tx"`
	RequestHash   *string  `json:"request_hash"`
	ResponseHash  *string  `json:"response_hash"`
}

// checkFigures scores the entries as they were judged again.
func (r *run) checkFigures(_ context.Context, c *Check) error {
	c.Says = "none recomputed"
	if !r.whole || r.class == nil {
		r.note(c, Incomplete, "scoring needs every probe result, and the class")
		return nil
	}
	d, cause := r.derive()
	if cause != nil {
		r.note(c, Different, "the probe results give no scorecard: %.200s", cause)
		return nil
	}
	recomputed, err := digest.Canonical(d)
	if err != nil {
		return err
	}
	r.report.Figures = compare("", r.document, recomputed)
	same := 0
	for _, f := range r.report.Figures {
		c.Result = worse(c.Result, f.Result)
		if f.Result == Same {
			same++
		}
	}
	c.Says = fmt.Sprintf("%d of %d the same, under weights %s", same, len(r.report.Figures), r.card.WeightsVersion)
	return nil
}

func (r *run) derive() (d derived, err error) {
	card := r.card
	samples := make([]scoring.Sample, len(r.entries))
	for i, e := range r.entries {
		samples[i] = e.Sample
	}
	d.ClassMedianMS = 1
	if p95, measured := scoring.TrimmedP95(card.AsOf, samples); measured {
		d.P95MS, d.ClassMedianMS = &p95, max(1, p95)
	}
	if median, listed := r.class.Median(); listed {
		d.ClassMedianMS = median
	}
	input := scoring.Input{CapabilityID: r.id, Tier: card.Tier, AsOf: card.AsOf, ClassMedianMS: d.ClassMedianMS, Samples: samples}
	if d.Figures, err = scoring.Score(input); err != nil {
		return d, err
	}
	for _, e := range slices.Backward(r.entries) {
		if e.Settlement != nil {
			d.SettlementTx = &e.Settlement.Transaction
		}
		if e.Settlement != nil || card.Tier == scoring.Liveness {
			d.RequestHash, d.ResponseHash = e.RequestHash, e.ResponseHash
			return d, nil
		}
	}
	return d, fmt.Errorf("a scorecard in %s needs a settled payment", card.Tier)
}
