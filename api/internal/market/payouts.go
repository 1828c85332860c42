// Package market serves what is known across sellers: every paid probe result, and the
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
	"github.com/teppi/teppi/internal/standings"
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
		Summary: "Stream every paid probe result, one a line, in the order of the public log"}, recordLines, s.records)
}

type payoutPolicy struct {
	Entries []payout `json:"entries" nullable:"false"`
}

type payout struct {
	Address  string   `json:"payout" doc:"The address. One that starts with 0x is in lower case."`
	Why      []string `json:"why" enum:"kept,wrong" nullable:"false" doc:"It charged, and sent no output (kept) or bad output (wrong)."`
	Evidence []string `json:"evidence" nullable:"false" doc:"The hashes of the newest failed probe results."`
}

func (s *routes) payouts(ctx context.Context, _ *struct{}) (payoutPolicy, error) {
	// One caller does the work, and the others share it.
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.Clock.Now()
	if now.Sub(s.listedAt) >= s.CacheFor {
		payees, err := standings.FailingPayees(ctx, s.DB, now)
		if err != nil {
			return payoutPolicy{}, err
		}
		entries := make([]payout, len(payees))
		for i, p := range payees {
			entries[i] = payout(p)
		}
		s.policy, s.listedAt = payoutPolicy{entries}, now
	}
	return s.policy, nil
}
