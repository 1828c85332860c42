package vitals

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	waitBetweenPayments = 90 * time.Minute
	week                = 7 * 24 * time.Hour
)

// Pool is the wallets on one network, by their last known balances.
type Pool struct {
	Network string
	// Quote is the middle of the week's quotes or, with none, the cap on a call.
	Quote money.Amount
	// Every wallet in service is one of these. An eligible one can pay Quote now, though it
	// may have paid a given seller too lately. A resting one is waiting between payments.
	Eligible, Resting, Unfunded int
	// Held is in probe wallets, and Reserve in funding wallets.
	Held, Reserve money.Amount
	// Gas is what the funding wallets hold of it, at the configured price.
	Gas money.Amount
	// PerDay is the mean spend over the week, or over as much of it as there is.
	PerDay money.Amount
}

// DaysLeft is how long the funds last at PerDay, and nil while nothing is spent.
func (p Pool) DaysLeft() *float64 {
	if p.PerDay.IsZero() {
		return nil
	}
	return new(Dollars(p.Held.Add(p.Reserve)) / Dollars(p.PerDay))
}

func readPools(ctx context.Context, q postgres.Querier, c config.Config, now time.Time) (pools []Pool, err error) {
	for _, n := range c.Networks() {
		_, coinPrice := c.Funding.Coin(n.Rail)
		pool, err := postgres.One[Pool](ctx, q, `
			WITH week AS (
				SELECT coalesce(percentile_disc(0.5) WITHIN GROUP (ORDER BY quote), $5) AS quote,
				       coalesce(ceil(sum(coalesce(s.amount, quote)) / greatest(1, extract(epoch FROM $2 - min(opened_at)) / 86400)), 0)
				           AS per_day
				FROM receipts LEFT JOIN settlements s USING (probe_id) WHERE network = $1 AND opened_at > $3
			), serving AS (
				SELECT coalesce(b.amount, 0) >= week.quote AS funded, last_used_at <= $4 AS rested
				FROM week, wallets w LEFT JOIN balances b ON b.wallet = w.address AND b.network = $1
				WHERE retired_at IS NULL AND (serves_until IS NULL OR serves_until > $2)
			)
			SELECT $1 AS network, quote, eligible, resting, unfunded, held, reserve, gas, per_day FROM week,
				(SELECT count(*) FILTER (WHERE funded AND rested), count(*) FILTER (WHERE funded AND NOT rested), count(*) FILTER (WHERE NOT funded)
				 FROM serving) w (eligible, resting, unfunded),
				(SELECT coalesce(sum(amount), 0) FROM balances WHERE network = $1) b (held),
				(SELECT coalesce(sum(amount), 0), floor(coalesce(sum(gas_wei), 0) * $6 * 1e-18)
				 FROM funding_balances WHERE network = $1) f (reserve, gas)`,
			n.Rail.Network, now, now.Add(-week), now.Add(-waitBetweenPayments), c.Budget.PerCall.Amount, coinPrice)
		if err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}
