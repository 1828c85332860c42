// Package market serves what is known across sellers: every paid entry, and the
// payees whose paid calls mostly failed.
package market

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scoring"
)

const (
	// fewestFailures keeps one bad hour from listing a payee.
	fewestFailures = 3
	// lastCalls is how many settled calls of each capability are weighed.
	lastCalls    = 30
	mostEvidence = 10
)

// Options are the package's parts.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	// CacheFor is how long the list of payouts is reused.
	CacheFor time.Duration
}

type routes struct {
	Options
	streams chan struct{}

	mu       sync.Mutex
	policy   payoutPolicy
	listedAt time.Time
}

// Mount adds the routes.
func Mount(r *rest.Router, o Options) {
	s := &routes{Options: o, streams: make(chan struct{}, mostStreams)}
	rest.JSON(r, huma.Operation{OperationID: "getPayouts", Method: http.MethodGet, Path: "/v1/policy/payouts",
		Summary: "List the payees whose settled calls mostly failed, wherever they were paid"}, s.payouts)
	rest.Stream(r, huma.Operation{OperationID: "getRecords", Method: http.MethodGet, Path: "/v1/market/records",
		Summary: "Stream every paid entry, one a line, in the order of the log"}, recordLines, s.records)
}

type payoutPolicy struct {
	Entries []payout `json:"entries" nullable:"false"`
}

type payout struct {
	Payout   string   `json:"payout" doc:"The address, in lower case."`
	Why      []string `json:"why" enum:"kept,wrong" nullable:"false" doc:"kept: charged and sent no output. wrong: charged and sent output that fails."`
	Evidence []string `json:"evidence" nullable:"false" doc:"The newest failed entries."`
}

// payoutsSQL clears a payee if any one capability delivers half its calls,
// however long ago those were: a thief can name an honest seller's address, but
// can't undo that seller's deliveries. A failure that was refunded is left out.
// Only a 2xx has its latency measured.
const payoutsSQL = `
	WITH failures AS (
		SELECT pay_to, hash, at, CASE WHEN latency_ms IS NULL THEN 'kept' ELSE 'wrong' END AS why
		FROM counted WHERE pay_to IS NOT NULL AND NOT delivered AND honesty < 1 AND at > $1)
	SELECT pay_to, array_agg(DISTINCT why), (array_agg(hash ORDER BY at DESC, hash))[:$4] FROM failures f GROUP BY pay_to
	HAVING count(*) >= $2 AND NOT EXISTS (
		SELECT FROM (
			SELECT capability_id, delivered, row_number() OVER (PARTITION BY capability_id ORDER BY at DESC) AS age
			FROM counted WHERE pay_to = f.pay_to AND delivered IS NOT NULL) calls
		WHERE age <= $3 GROUP BY capability_id HAVING avg(delivered::int) >= 0.5)
	ORDER BY pay_to`

func (s *routes) payouts(ctx context.Context, _ *struct{}) (payoutPolicy, error) {
	// One caller does the work, and the others share it.
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.Clock.Now()
	if now.Sub(s.listedAt) >= s.CacheFor {
		entries, err := postgres.AllByPosition[payout](ctx, s.DB, payoutsSQL, now.Add(-scoring.Span), fewestFailures, lastCalls, mostEvidence)
		if err != nil {
			return payoutPolicy{}, err
		}
		s.policy, s.listedAt = payoutPolicy{entries}, now
	}
	return s.policy, nil
}
