package wallets

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/money"
	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/internal/schedule"
)

// Refusal is our own reason for not paying. It is recorded with the draw, and
// never counts against the seller.
type Refusal string

func (r Refusal) Error() string { return string(r) }

const (
	noBudget          Refusal = "no_budget"
	paused            Refusal = "paused"
	overCap           Refusal = "over_per_call_cap"
	budgetSpent       Refusal = "budget_spent"
	sellerBudgetSpent Refusal = "seller_budget_spent"
	budgetShared      Refusal = "budget_shared"
	noNetwork         Refusal = "no_network"
	noWallet          Refusal = "no_wallet"
	chainUnreachable  Refusal = "chain_unreachable"
)

// permitted checks what needs neither the database nor the chain.
func (p *Pool) permitted(w Want) error {
	switch {
	case p.o.Budget.PerDay.IsZero():
		return noBudget
	case p.o.Chains[w.Network] == nil:
		return noNetwork
	case w.Quote.Exceeds(p.o.Budget.PerCall.Amount):
		return overCap
	}
	return nil
}

// affordable checks the pause and today's budgets, which count both what has
// settled and what is reserved.
func (p *Pool) affordable(ctx context.Context, q postgres.Querier, w Want, now time.Time) (schedule.Left, error) {
	var isPaused bool
	var total, seller money.Amount
	err := q.QueryRow(ctx, `
		SELECT paused,
		       coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = ''), 0),
		       coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = $2), 0)
		FROM instance`, now.UTC(), w.Seller).Scan(&isPaused, &total, &seller)
	left := schedule.Left{Overall: p.o.Budget.PerDay.Sub(total), Seller: p.o.Budget.PerSellerPerDay.Sub(seller)}
	switch {
	case err != nil:
		return left, err
	case isPaused:
		return left, paused
	case w.Quote.Exceeds(left.Overall):
		return left, budgetSpent
	case w.Quote.Exceeds(left.Seller):
		return left, sellerBudgetSpent
	}
	return left, nil
}

// withinShare thins the draws of a capability that asks for more than its share.
// It goes by lot, which keeps the paid draws a Poisson process: with an allowance,
// a seller that had just been paid would know that it was safe for a while.
func (p *Pool) withinShare(ctx context.Context, w Want, left schedule.Left, now time.Time) error {
	if !w.scheduled() {
		return nil
	}
	s, err := p.recentSchedule(ctx, now)
	if err != nil {
		return err
	}
	chance := s.Chance(schedule.Demand{CapabilityID: w.CapabilityID, Seller: w.Seller, Quote: w.Quote, DrawsPerDay: w.DrawsPerDay}, left, now)
	if chance >= 1 {
		return nil
	}
	var drawnAt time.Time
	if err := p.o.DB.QueryRow(ctx, `
		SELECT coalesce(max(drawn_at), $2) FROM probes WHERE capability_id = $1 AND state = 'drawn'`, w.CapabilityID, now).Scan(&drawnAt); err != nil {
		return err
	}
	if p.keys.Lot(w.CapabilityID, drawnAt) >= chance {
		return budgetShared
	}
	return nil
}
