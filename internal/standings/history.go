package standings

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Issued is a scorecard or a withdrawal.
type Issued struct {
	Sequence int64
	Hash     string
	AsOf     time.Time
	// Band is empty for a withdrawal.
	Band      scoring.Band
	Composite *float64
}

const issuedColumns = `sequence, hash, as_of, coalesce(band, '') AS band, composite`

// History lists what was issued for an endpoint before a sequence number, the newest first. An empty tier means all.
func History(ctx context.Context, db postgres.Querier, id string, tier scoring.Tier, before int64, limit int) ([]Issued, error) {
	return postgres.All[Issued](ctx, db, `
		SELECT `+issuedColumns+` FROM unnest(enum_range(NULL::tier)) t (tier), LATERAL (
			SELECT `+issuedColumns+` FROM cards
			WHERE capability_id = $1 AND tier = t.tier AND sequence < $3 ORDER BY sequence DESC LIMIT $4) c
		WHERE $2 IN ('', t.tier::text) ORDER BY sequence DESC LIMIT $4`, id, tier, before, limit)
}

// DailyHistory lists the last scorecard of each day in a scorecard's window, the oldest first.
func DailyHistory(ctx context.Context, db postgres.Querier, card scorecard.Card) ([]Issued, error) {
	return postgres.All[Issued](ctx, db, `
		SELECT DISTINCT ON (as_of::date) `+issuedColumns+` FROM cards
		WHERE capability_id = $1 AND tier = $2 AND as_of > $3 AND as_of <= $4 ORDER BY as_of::date, sequence DESC`,
		card.CapabilityID, card.Tier, card.AsOf.Add(-scoring.Span), card.AsOf)
}

// SampleSpan is the time between a scorecard's first sample and its last.
func SampleSpan(ctx context.Context, db postgres.Querier, card scorecard.Card) (time.Duration, error) {
	return postgres.Value[time.Duration](ctx, db, `
		SELECT coalesce(max(at) - min(at), '0') FROM counted
		WHERE capability_id = $1 AND tier = $2 AND at > $3 AND at <= $4 AND (tier = 'LIVENESS_VERIFIED' OR honesty IS NOT NULL)
		  AND trigger IN ('scheduled', 'operator')`,
		card.CapabilityID, card.Tier, card.AsOf.Add(-scoring.Span), card.AsOf)
}
