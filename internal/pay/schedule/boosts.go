package schedule

import (
	"math"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/scoring"
)

const (
	// MostBoost is the most scheduled probes that a boost adds in a day.
	MostBoost = 2
	// goodShare is how often a seller must deliver to earn more than a D, as a rule.
	goodShare = 0.9
)

// BoostDay is the first UTC day that begins more than a whole day from now.
func BoostDay(now time.Time) time.Time { return now.Truncate(day).Add(2 * day) }

// MayBeGood reports whether a paid D or F rests on so little evidence that the seller may be a good one.
func MayBeGood(f scoring.Figures) bool {
	ruledOut := func(c *scoring.Component) bool {
		return c != nil && wilsonUpper(c.Point, c.EffectiveSamples) < goodShare
	}
	return (f.Band == scoring.D || f.Band == scoring.F) && !ruledOut(f.Components.Correctness) && !ruledOut(f.Components.Honesty)
}

// wilsonUpper is the top of the 95% interval whose bottom a scorecard states.
func wilsonUpper(p, n float64) float64 {
	const z = 1.96
	return (p + z*z/(2*n) + z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))) / (1 + z*z/n)
}

// Boosts splits the boosts' share of the budgets evenly among the chosen endpoints, and returns the probes a day that it buys each.
func Boosts(chosen []Demand, budget config.Budget) map[string]float64 {
	budget.PerDay.Amount = Part(budget.PerDay.Amount, budget.BoostShare)
	budget.PerSellerPerDay.Amount = Part(budget.PerSellerPerDay.Amount, budget.BoostShare)
	var wanted []Demand
	for _, d := range chosen {
		d.DrawsPerDay, d.Boost = MostBoost, 0
		wanted = append(wanted, d)
	}
	s, perDay := New(wanted, budget, ""), map[string]float64{}
	for i, d := range wanted {
		if s.paid[i] > 0 {
			perDay[d.CapabilityID] = s.paid[i]
		}
	}
	return perDay
}

// setAside is what today's boosts cost in a day. It comes off the budgets before the usual probes share them.
type setAside struct {
	overall      float64
	bySeller     map[string]float64
	byCapability map[string]float64
}

func newSetAside(demands []Demand, budget config.Budget) setAside {
	a := setAside{bySeller: map[string]float64{}, byCapability: map[string]float64{}}
	for _, d := range demands {
		if cost := d.Boost * units(d.Quote); cost > 0 && !d.Quote.Exceeds(budget.PerCall.Amount) {
			a.overall += cost
			a.bySeller[d.Seller] += cost
			a.byCapability[d.CapabilityID] = cost
		}
	}
	return a
}

// split returns how much of an endpoint's boost these budgets pay for, and what the boosts leave of each.
func (a setAside) split(d Demand, overall, ofSeller float64) (boost, restOverall, restOfSeller float64) {
	if cost := a.byCapability[d.CapabilityID]; cost > 0 {
		boost = cost * min(1, overall/a.overall, ofSeller/a.bySeller[d.Seller])
	}
	return boost, max(0, overall-a.overall), max(0, ofSeller-a.bySeller[d.Seller])
}
