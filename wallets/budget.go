package wallets

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/pay/schedule"
)

// Refusal is our own reason for not paying. It is recorded with the probe, and
// never counts against the seller.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const (
	noBudget           Refusal = "no_budget"
	paused             Refusal = "paused"
	databaseBehind     Refusal = "database_behind"
	overCap            Refusal = "over_per_call_cap"
	budgetSpent        Refusal = "budget_spent"
	sellerBudgetSpent  Refusal = "seller_budget_spent"
	budgetShared       Refusal = "budget_shared"
	followUpShareSpent Refusal = "follow_up_share_spent"
	noSpareWallet      Refusal = "no_spare_wallet"
	noNetwork          Refusal = "no_network"
	noWallet           Refusal = "no_wallet"
	chainUnreachable   Refusal = "chain_unreachable"
	ownAddress         Refusal = "our_own_address"
)

// permitted checks what needs neither the database nor the chain.
func (p *Pool) permitted(w Want) error {
	budget := p.o.Budget.Current()
	switch {
	case budget.PerDay.IsZero():
		return noBudget
	case p.o.Chains[w.Network] == nil:
		return noNetwork
	case w.Quote.Exceeds(budget.PerCall.Amount):
		return overCap
	}
	return nil
}

// means is what the database says of a payment that is wanted.
type means struct {
	paused bool
	// behind means that the database may lack payments that were made.
	behind bool
	// left counts both what has settled today and what is reserved.
	left     schedule.Left
	eligible int
	// followUps is read only for a payment that is one.
	followUps followUps
}

// With its limit as a parameter, it would be planned anew each time.
var countEligible = fmt.Sprintf(`
	SELECT count(*) AS wallets FROM (SELECT %s ORDER BY w.last_used_at, w.address LIMIT %d) some_wallets`, eligible, schedule.MinEligible)

// readMeans sends a batch, with its own questions at the end.
func (p *Pool) readMeans(ctx context.Context, q postgres.Querier, batch *pgx.Batch, w Want, now time.Time) (means, error) {
	var today struct {
		Paused        bool
		Total, Seller money.Amount
	}
	var canPay struct{ Wallets int }
	postgres.QueueOne(batch, &today, `
		SELECT paused,
		       coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = ''), 0) AS total,
		       coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = $2), 0)
		       + (SELECT coalesce(sum(amount), 0) FROM lost_transfers WHERE day = $1 AND kind = 'payment' AND sellers = '{}') AS seller
		FROM instance`, now.UTC(), w.Seller)
	postgres.QueueOne(batch, &canPay, countEligible, p.eligibleArgs(w, now, now.Add(-schedule.SellerGap))...)
	var used followUps
	if !w.Trigger.Graded() {
		p.queueFollowUps(batch, &used, w, now)
	}
	var standing restore.Standing
	restore.QueueCheck(ctx, batch, &standing)
	err := q.SendBatch(ctx, batch).Close()
	budget := p.o.Budget.Current()
	left := schedule.Left{Overall: budget.PerDay.Sub(today.Total), Seller: budget.PerSellerPerDay.Sub(today.Seller)}
	return means{paused: today.Paused, behind: standing.Behind(), left: left, eligible: canPay.Wallets, followUps: used}, err
}

// afford checks the pause and today's budgets.
func (m means) afford(w Want) error {
	switch {
	case m.paused:
		return paused
	case m.behind:
		return databaseBehind
	case w.Quote.Exceeds(m.left.Overall):
		return budgetSpent
	case w.Quote.Exceeds(m.left.Seller):
		return sellerBudgetSpent
	}
	return nil
}

func (m means) enoughWallets() error {
	if m.eligible < schedule.MinEligible {
		return noWallet
	}
	return nil
}

// withinShare skips some scheduled probes of an endpoint that asks for more than its share.
// It skips at random, which keeps the paid probes a Poisson process: with an allowance,
// a seller that had just been paid would know that it was safe for a while.
func (p *Pool) withinShare(ctx context.Context, w Want, left schedule.Left, now time.Time) error {
	if !w.scheduled() {
		return nil
	}
	s, err := p.recentShares(ctx, now)
	if err != nil {
		return err
	}
	chance := s.Chance(schedule.Demand{CapabilityID: w.CapabilityID, Seller: w.Seller, Quote: w.Quote, DrawsPerDay: w.DrawsPerDay}, left, now)
	if chance >= 1 {
		return nil
	}
	drawnAt, err := postgres.Value[time.Time](ctx, p.o.DB, `
		SELECT coalesce(max(drawn_at), $2) FROM probes WHERE capability_id = $1 AND state = 'drawn'`, w.CapabilityID, now)
	if err != nil {
		return err
	}
	if p.keys.Lot(w.CapabilityID, drawnAt) >= chance {
		return budgetShared
	}
	return nil
}
