package wallets

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/internal/rules/judge"
)

// followUps is what the follow-ups and paid rechecks have used.
type followUps struct {
	// These are today's, settled or reserved. Rechecks are part of the other two.
	// A payment that a restore has lost may have been a recheck, and counts as one.
	Total, OfSeller, Rechecks money.Amount
	// Resting wallets have lately paid for one. Away are those, and the ones that cannot pay this seller because of one.
	Resting, Away int
	// Funded is how many wallets in service hold the price.
	Funded int
}

func (p *Pool) queueFollowUps(batch *pgx.Batch, into *followUps, w Want, now time.Time) {
	postgres.QueueOne(batch, into, `
		WITH lost AS (
			SELECT coalesce(sum(amount), 0) AS total, coalesce(sum(amount) FILTER (WHERE $2 = ANY (sellers) OR sellers = '{}'), 0) AS of_seller
			FROM lost_transfers WHERE day = ($4::timestamptz AT TIME ZONE 'UTC')::date AND kind = 'payment')
		SELECT coalesce(sum(cost) FILTER (WHERE today), 0) + (SELECT total FROM lost) AS total,
		       coalesce(sum(cost) FILTER (WHERE today AND seller = $2), 0) + (SELECT of_seller FROM lost) AS of_seller,
		       coalesce(sum(cost) FILTER (WHERE today AND trigger = 'recheck'), 0) + (SELECT total FROM lost) AS rechecks,
		       count(DISTINCT wallet) FILTER (WHERE in_service AND opened_at > $5) AS resting,
		       count(DISTINCT wallet) FILTER (WHERE in_service AND (opened_at > $5 OR seller = $2 OR pay_to = $3)) AS away,
		       (SELECT count(*) FROM wallets w JOIN balances b ON b.wallet = w.address
		        WHERE `+serving+` AND b.network = $7 AND b.amount >= $8) AS funded
		FROM (
			SELECT p.trigger, r.wallet, r.seller, r.pay_to, r.opened_at, r.opened_at >= $4 AS today, coalesce(s.amount, r.quote) AS cost,
			       `+serving+` AS in_service
			FROM probes p JOIN receipts r ON r.probe_id = p.id JOIN wallets w ON w.address = r.wallet
			LEFT JOIN settlements s ON s.probe_id = p.id
			WHERE p.trigger IN ('follow_up', 'recheck') AND p.outcome = 'paid' AND p.drawn_at > $6) paid`,
		now, w.Seller, w.payee(), now.Truncate(24*time.Hour), now.Add(-schedule.Rest), now.Add(-schedule.SellerGap), w.Network, w.Quote)
}

// affordFollowUp holds a follow-up to its share of the budgets, and to the wallets that scheduled probes can spare.
func (p *Pool) affordFollowUp(w Want, used followUps) error {
	if w.Trigger.Graded() {
		return nil
	}
	caps := p.o.Budget.Current()
	share := caps.FollowUpShare
	within := func(spent, budget money.Amount, share float64) bool {
		return !spent.Add(w.Quote).Exceeds(schedule.Part(budget, share))
	}
	switch needs := p.recent.Load(); {
	case !within(used.Total, caps.PerDay.Amount, share), !within(used.OfSeller, caps.PerSellerPerDay.Amount, share),
		w.Trigger == judge.Recheck && !within(used.Rechecks, caps.PerDay.Amount, share/2):
		return followUpShareSpent
	case needs == nil, used.Funded-used.Away <= needs.Wallets(w.CapabilityID), used.Funded-used.Resting <= needs.WalletsFrom(w.Network,
		w.Quote):
		return noSpareWallet
	}
	return nil
}

// readNeeds makes sure that affordFollowUp knows what the schedule needs.
func (p *Pool) readNeeds(ctx context.Context, w Want, now time.Time) (err error) {
	if !w.Trigger.Graded() {
		_, err = p.recentShares(ctx, now)
	}
	return err
}
