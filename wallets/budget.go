package wallets

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/money"
	"github.com/teppi/teppi/internal/postgres"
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
func (p *Pool) affordable(ctx context.Context, q postgres.Querier, w Want, now time.Time) error {
	var isPaused bool
	var total, seller money.Amount
	err := q.QueryRow(ctx, `
		SELECT paused,
		       coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = ''), 0),
		       coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = $2), 0)
		FROM instance`, now.UTC(), w.Seller).Scan(&isPaused, &total, &seller)
	switch {
	case err != nil:
		return err
	case isPaused:
		return paused
	case total.Add(w.Quote).Exceeds(p.o.Budget.PerDay.Amount):
		return budgetSpent
	case seller.Add(w.Quote).Exceeds(p.o.Budget.PerSellerPerDay.Amount):
		return sellerBudgetSpent
	}
	return nil
}
