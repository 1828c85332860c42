package issue

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// regrade returns what a tier needs published, or nil.
func (i issuer) regrade(ctx context.Context, tx pgx.Tx, unlocked *pgx.Batch, r *history, tier scoring.Tier) (change, error) {
	last := r.lastIn(tier)
	news := slices.ContainsFunc(r.fresh, func(f record.Unpublished) bool { return f.Tier == tier && f.Kind != logdoc.KindExtraEntry })
	if !news && (last.ReviewAt == nil || last.ReviewAt.After(r.asOf)) {
		return nil, nil
	}
	cited := r.cited(tier)
	if cited == nil {
		return withdraw(r, last), nil
	}
	g, err := i.grade(ctx, tx, r, tier)
	if err != nil {
		return nil, err
	}
	if !news && g.card.Band == last.Figures.Band && slices.Equal(g.card.Flags, last.Figures.Flags) {
		unlocked.Queue(`UPDATE standings SET review_at = $3 WHERE capability_id = $1 AND tier = $2`, r.capability.ID, tier, g.reviewAt)
		return nil, nil
	}

	if err := readWhole(ctx, tx, r); err != nil {
		return nil, err
	}
	g.card.SettlementTx = cited.SettlementTx
	if cited.Whole != nil {
		g.card.RequestHash, g.card.ResponseHash = cited.Whole.RequestHash, cited.Whole.ResponseHash
	}
	if last.Hash != "" {
		g.card.Previous, g.follows = &last.Hash, last.Sequence
	}
	if last.Figures != nil {
		g.revision, err = evidence.After(ctx, tx, last.Hash)
	}
	return g, err
}

func (i issuer) grade(ctx context.Context, tx pgx.Tx, r *history, tier scoring.Tier) (*grade, error) {
	samples := make([]scoring.Sample, 0, len(r.entries))
	hashes := make([]string, 0, len(r.entries))
	for _, e := range r.entries {
		if e.Tier == tier && e.Trigger.Graded() {
			samples = append(samples, e.Sample)
			hashes = append(hashes, e.Hash)
		}
	}
	c := r.capability
	median, err := classMedian(ctx, tx, r, tier)
	if err != nil {
		return nil, err
	}
	g := &grade{reviewAt: reviewAt(r.asOf, tier, samples), card: scorecard.Card{
		Schema: scorecard.CardSchema, CapabilityID: c.ID, Name: c.Name, URL: c.URL, Method: c.Method, Class: c.Class,
		Tier: tier, AsOf: r.asOf, ClassMedianMS: 1, ClassHash: median.Hash, EvidenceHashes: hashes,
		DrawsPerDay:    i.Rates.For(c.DrawsPerDay).At(c.AddedAt, r.asOf) + draws.Boosts(r.boosts).At(r.asOf),
		WeightsVersion: scoring.WeightsVersion, VerifierVersion: judge.Version,
		MethodURL: i.Origin + "/method/" + scorecard.MethodVersion,
	}}
	if p95, measured := scoring.TrimmedP95(r.asOf, samples); measured {
		g.card.P95MS, g.card.ClassMedianMS = &p95, max(1, p95)
	}
	if median.MS != nil {
		g.card.ClassMedianMS = *median.MS
	}
	g.card.Figures, err = scoring.Score(scoring.Input{
		CapabilityID: c.ID, Tier: tier, AsOf: r.asOf, ClassMedianMS: g.card.ClassMedianMS, Samples: samples,
	})
	return g, err
}

// reviewAt is the first moment at which time alone changes a card's input: its
// oldest sample leaves the window, or its newest counted one goes stale.
func reviewAt(asOf time.Time, tier scoring.Tier, samples []scoring.Sample) time.Time {
	expiry := samples[0].At.Add(scoring.Span)
	for _, s := range slices.Backward(samples) {
		if tier == scoring.Liveness || s.Honesty != nil {
			if stale := s.At.Add(scoring.StaleAfter + time.Second); stale.After(asOf) && stale.Before(expiry) {
				return stale
			}
			break
		}
	}
	return expiry
}

func withdraw(r *history, last lastCard) change {
	if last.Figures == nil {
		return nil
	}
	reason := "no settled payment is left in the window"
	if last.Tier == scoring.Liveness {
		reason = "no sample is left in the window"
	}
	return withdrawal{follows: last.Sequence, Withdrawal: scorecard.Withdrawal{
		Schema: scorecard.WithdrawalSchema, CapabilityID: r.capability.ID, Tier: last.Tier, AsOf: r.asOf, Reason: reason, Previous: last.Hash,
	}}
}
