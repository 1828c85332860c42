package vitals

import (
	"context"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
)

const week = 7 * 24 * time.Hour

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

// usage is how one network was used in the last week.
type usage struct {
	Network       string
	Quote, PerDay money.Amount
}

// readUsage bounds the settlements by time as well as the receipts, or the join would read them all.
// It takes the median from a count of each quote, which saves sorting the receipts.
func readUsage(ctx context.Context, q postgres.Querier, now time.Time) ([]usage, error) {
	return postgres.All[usage](ctx, q, `
		WITH by_quote AS (
			SELECT network, quote, count(*) AS calls, sum(coalesce(s.amount, quote)) AS spent, min(opened_at) AS since
			FROM receipts r LEFT JOIN settlements s ON s.probe_id = r.probe_id AND resolved_at > $2
			WHERE opened_at > $2 GROUP BY network, quote
		), ranked AS (
			SELECT network, quote, spent, since,
			       2 * sum(calls) OVER (PARTITION BY network ORDER BY quote) >= sum(calls) OVER (PARTITION BY network) AS upper_half
			FROM by_quote)
		SELECT network, min(quote) FILTER (WHERE upper_half) AS quote,
		       ceil(sum(spent) / greatest(1, extract(epoch FROM $1 - min(since)) / 86400)) AS per_day
		FROM ranked GROUP BY network`, now, now.Add(-week))
}

func readPools(ctx context.Context, q postgres.Querier, c config.Config, now time.Time) (pools []Pool, err error) {
	all, err := readUsage(ctx, q, now)
	if err != nil {
		return nil, err
	}
	for _, n := range c.Networks() {
		used := usage{Quote: c.Budget.PerCall.Amount}
		if i := slices.IndexFunc(all, func(u usage) bool { return u.Network == n.Rail.Network }); i >= 0 {
			used = all[i]
		}
		_, coinPrice := c.Funding.Coin(n.Rail)
		pool, err := postgres.One[Pool](ctx, q, `
			WITH serving AS (
				SELECT coalesce(b.amount, 0) >= $3 AS funded, last_used_at <= $4 AS rested
				FROM wallets w LEFT JOIN balances b ON b.wallet = w.address AND b.network = $1
				WHERE retired_at IS NULL AND (serves_until IS NULL OR serves_until > $2)
			)
			SELECT $1 AS network, $3::numeric AS quote, eligible, resting, unfunded, held, reserve, gas, $5::numeric AS per_day FROM
				(SELECT count(*) FILTER (WHERE funded AND rested), count(*) FILTER (WHERE funded AND NOT rested), count(*) FILTER (WHERE NOT funded)
				 FROM serving) w (eligible, resting, unfunded),
				(SELECT coalesce(sum(amount), 0) FROM balances WHERE network = $1) b (held),
				(SELECT coalesce(sum(amount), 0), floor(coalesce(sum(gas_wei), 0) * $6 * 1e-18)
				 FROM funding_balances WHERE network = $1) f (reserve, gas)`,
			n.Rail.Network, now, used.Quote, now.Add(-schedule.Rest), used.PerDay, coinPrice)
		if err != nil {
			return nil, err
		}
		pools = append(pools, pool)
	}
	return pools, nil
}
