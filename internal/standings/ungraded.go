package standings

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
)

// PaidCalls sums up an endpoint's published paid calls, less those that a correction has set aside.
type PaidCalls struct {
	Calls, Passed int
	// LastCall is nil if there was none.
	LastCall *time.Time
}

// selectPaidCalls ends where the endpoint's id goes.
const selectPaidCalls = `
	SELECT count(*) AS calls, count(*) FILTER (WHERE delivered) AS passed, max(at) AS last_call FROM counted
	WHERE tier IN ('DELIVERY_VERIFIED', 'OUTCOME_VERIFIED') AND (honesty IS NOT NULL OR unseen) AND capability_id = `

// Ungraded is what can be said of an endpoint before it has a grade.
type Ungraded struct {
	PaidCalls
	// NeedsInput means that its last probe could not buy, for want of an input.
	NeedsInput bool
}

// GetUngraded returns those facts for the endpoint with this capability id.
func GetUngraded(ctx context.Context, db postgres.Querier, id string) (Ungraded, error) {
	return postgres.One[Ungraded](ctx, db, `
		SELECT calls, passed, last_call, coalesce((
			SELECT outcome = 'needs_input' FROM probes WHERE capability_id = $1 AND state = 'done' AND may_pay AND outcome <> 'missed'
			ORDER BY drawn_at DESC LIMIT 1), false) AS needs_input
		FROM (`+selectPaidCalls+`$1) paid`, id)
}
