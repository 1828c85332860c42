// Package schedule works out what a set of endpoints asks of the wallets:
// each one's share of the budget, the size of the pool, and what a wallet should
// hold.
//
// Its figures are forecasts, and so are floats on the way. No cap rests on them.
package schedule

import (
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
)

// The rotation rules.
const (
	// Rest is the least time between two payments of one wallet.
	Rest = 90 * time.Minute
	// SellerGap is the least time between two payments of one wallet to one seller.
	SellerGap = 14 * day
	// MinEligible is how many wallets must be fit to pay before one does.
	MinEligible = 5
	// Service is how long a wallet pays under retire_before_publish.
	Service = day
	// FundingDelay is the mean wait for a top-up or a sweep.
	FundingDelay = time.Hour
)

const day = 24 * time.Hour

// Demand is an endpoint that is to be paid.
type Demand struct {
	CapabilityID string
	Seller       string
	// PayTo is empty if the payee is unknown, or the seller's alone.
	PayTo   string
	Network string
	// Also are the other networks on which it has the same price. Each gets some of its probes.
	Also        []string
	Quote       money.Amount
	DrawsPerDay float64
	// Boost is how many scheduled probes it gets today beyond DrawsPerDay.
	Boost float64
}

func (d Demand) paidOn(network string) bool {
	return d.Network == network || slices.Contains(d.Also, network)
}

// cost is what paying every scheduled probe would come to in a day.
func (d Demand) cost() float64 { return units(d.Quote) * d.DrawsPerDay }

// Schedule is the demands, held to a budget. It is safe for concurrent use.
type Schedule struct {
	demands  []Demand
	retiring bool
	// claims holds each demand's daily cost within its seller's budget, and paid
	// its paid scheduled probes a day within the whole budget.
	claims, paid   []float64
	followUpBudget money.Amount
	boosts         setAside
}

// New shares the budget among the demands, one for each endpoint.
func New(demands []Demand, budget config.Budget, policy string) Schedule {
	s := Schedule{
		demands: demands, retiring: policy == config.RetireBeforePublish,
		claims: make([]float64, len(demands)), paid: make([]float64, len(demands)),
		followUpBudget: Part(budget.PerDay.Amount, budget.FollowUpShare), boosts: newSetAside(demands, budget),
	}
	costs := map[string][]float64{}
	for i, d := range demands {
		if !d.Quote.Exceeds(budget.PerCall.Amount) {
			s.claims[i] = d.cost()
			costs[d.Seller] = append(costs[d.Seller], d.cost())
		}
	}
	perDay, perSeller := units(budget.PerDay.Amount), units(budget.PerSellerPerDay.Amount)
	levels := map[string]float64{}
	for seller, own := range costs {
		levels[seller] = level(own, max(0, perSeller-s.boosts.bySeller[seller]))
	}
	for i, d := range demands {
		s.claims[i] = min(s.claims[i], levels[d.Seller])
	}
	overall := level(s.claims, max(0, perDay-s.boosts.overall))
	for i, d := range demands {
		if boost, _, _ := s.boosts.split(d, perDay, perSeller); s.claims[i]+boost > 0 {
			s.paid[i] = (min(s.claims[i], overall) + boost) / units(d.Quote)
		}
	}
	return s
}

// PaidDraws is how many scheduled probes a day of the demand at this index are paid.
func (s Schedule) PaidDraws(i int) float64 { return s.paid[i] }

// PerDay is the mean daily spend.
func (s Schedule) PerDay() money.Amount {
	var sum float64
	for i, d := range s.demands {
		sum += s.paid[i] * units(d.Quote)
	}
	return amount(sum)
}

func units(a money.Amount) float64 {
	f, _ := new(big.Rat).SetFrac(a.Atomic(money.MostDecimals), money.Units(1).Atomic(money.MostDecimals)).Float64()
	return f
}

func amount(units float64) money.Amount {
	whole, _ := big.NewFloat(math.Round(units)).Int(nil)
	return money.FromBig(whole)
}

func days(d time.Duration) float64 { return float64(d) / float64(day) }
