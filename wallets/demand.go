package wallets

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
)

// forecastLife is how long one reading of the demand serves every probe.
const forecastLife = time.Minute

type forecast struct {
	schedule.Shares
	at     time.Time
	budget config.Budget
}

func (w Want) scheduled() bool {
	return w.Trigger == "" && w.CapabilityID != "" && w.DrawsPerDay > 0 && !w.Quote.IsZero()
}

// queueDemand records that an endpoint is to be paid, whether or not it can be.
func queueDemand(batch *pgx.Batch, w Want, now time.Time) {
	if !w.scheduled() {
		return
	}
	// It is only a forecast, so this need not wait for the disk.
	batch.Queue(lazyCommit)
	batch.Queue(`
		INSERT INTO demand (capability_id, network, pay_to, quote, draws_per_day, asked_at)
		SELECT id, $2, $3, $4, $5, $6 FROM capabilities WHERE id = $1
		ON CONFLICT (capability_id, network) DO UPDATE
		SET pay_to = EXCLUDED.pay_to, quote = EXCLUDED.quote, draws_per_day = EXCLUDED.draws_per_day, asked_at = EXCLUDED.asked_at`,
		w.CapabilityID, w.Network, w.payee(), w.Quote, w.DrawsPerDay, now)
}

// demands counts each endpoint once, on the cheapest network that we can fund, and names the others that tie with it.
// One that has not asked for seven of its mean gaps is no longer being paid.
func (p *Pool) demands(ctx context.Context, now time.Time) ([]schedule.Demand, error) {
	return postgres.All[schedule.Demand](ctx, p.o.DB, `
		SELECT DISTINCT ON (c.id) c.id AS capability_id, c.seller, d.pay_to, d.network, d.quote, d.draws_per_day, coalesce(b.per_day, 0) AS boost,
		       array_remove(array_agg(d.network) FILTER (WHERE fundable) OVER (PARTITION BY c.id, d.quote), d.network) AS also
		FROM (SELECT capability_id, network, pay_to, quote, draws_per_day, asked_at, max(asked_at) OVER (PARTITION BY capability_id) AS newest,
		             network IN (SELECT network FROM funding_balances WHERE amount > 0 AND gas_wei > 0) AS fundable
		      FROM demand WHERE network = ANY ($2)) d
		JOIN capabilities c ON c.id = d.capability_id LEFT JOIN boosts b ON b.capability_id = c.id AND b.day = $3
		WHERE c.status = 'active' AND c.pay IS NOT FALSE AND d.asked_at > d.newest - interval '1 minute'
		  AND extract(epoch FROM $1 - d.asked_at) < 86400 * greatest(2, 7 / d.draws_per_day)
		ORDER BY c.id, fundable DESC, d.quote, d.network`,
		now, p.networks(), now.Truncate(24*time.Hour))
}

func (p *Pool) schedule(ctx context.Context) (schedule.Schedule, error) {
	now := p.o.Clock.Now()
	demands, err := p.demands(ctx, now)
	if err != nil {
		return schedule.Schedule{}, err
	}
	budget := p.o.Budget.Current()
	s := schedule.New(demands, budget, p.o.Wallets.Policy)
	p.recent.Store(&forecast{s.Shares(), now, budget})
	return s, nil
}

// recentShares lets one probe at a time read the whole demand, which serves the rest.
func (p *Pool) recentShares(ctx context.Context, now time.Time) (schedule.Shares, error) {
	p.forecasting.Lock()
	defer p.forecasting.Unlock()
	if recent := p.recent.Load(); recent == nil || now.Sub(recent.at).Abs() >= forecastLife || recent.budget != p.o.Budget.Current() {
		if _, err := p.schedule(ctx); err != nil {
			return schedule.Shares{}, err
		}
	}
	return p.recent.Load().Shares, nil
}
