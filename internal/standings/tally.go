package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scoring"
)

// Tally counts how an endpoint's paid calls ended, those outside the schedule too.
type Tally struct {
	Passed, Failed, Unseen int
	// Kept counts the failed calls for which it kept money, and Streak those since the last that passed.
	Kept, Streak int
}

// Calls is their number.
func (t Tally) Calls() int { return t.Passed + t.Failed + t.Unseen }

// TallyCalls goes back from the newest paid call as far as a scorecard does.
func TallyCalls(ctx context.Context, db postgres.Querier, id string) (Tally, error) {
	return postgres.One[Tally](ctx, db, `
		WITH calls AS (
			SELECT at, delivered, unseen, honesty < 1 AS kept, NOT delivered OR honesty < 1 AS failed, max(at) OVER () AS newest,
			       max(at) FILTER (WHERE delivered) OVER () AS last_pass
			FROM counted WHERE capability_id = $1 AND tier <> 'LIVENESS_VERIFIED' AND (honesty IS NOT NULL OR unseen))
		SELECT count(*) FILTER (WHERE delivered) AS passed, count(*) FILTER (WHERE failed) AS failed, count(*) FILTER (WHERE unseen) AS unseen,
		       count(*) FILTER (WHERE kept) AS kept, count(*) FILTER (WHERE failed AND at > last_pass) AS streak
		FROM calls WHERE at > newest - $2::interval`, id, scoring.Span)
}
