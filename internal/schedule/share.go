package schedule

import (
	"math"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/money"
)

// level is the most that any claim gets when a budget is split evenly, and what
// the small claims leave is split again among the rest.
func level(claims []float64, budget float64) float64 {
	for i, claim := range slices.Sorted(slices.Values(claims)) {
		if even := budget / float64(len(claims)-i); claim > even {
			return even
		}
		budget -= claim
	}
	return math.Inf(1)
}

// Left is what remains of today's budgets.
type Left struct{ Overall, Seller money.Amount }

// Chance is the probability with which a draw of d should be paid now. What is
// left is spread over the rest of the UTC day, so money that a quiet morning or
// an uncharged call leaves is not lost, and the evening is not starved.
func (s Schedule) Chance(d Demand, left Left, now time.Time) float64 {
	if d.cost() <= 0 {
		return 1
	}
	restOfDay := days(now.Truncate(day).Add(day).Sub(now))
	siblings, all := []float64{d.cost()}, make([]float64, 0, len(s.demands)+1)
	for i, other := range s.demands {
		if other.CapabilityID == d.CapabilityID || s.claims[i] == 0 {
			continue
		}
		if all = append(all, s.claims[i]); other.Seller == d.Seller {
			siblings = append(siblings, other.cost())
		}
	}
	claim := min(d.cost(), level(siblings, units(left.Seller)/restOfDay))
	return min(claim, level(append(all, claim), units(left.Overall)/restOfDay)) / d.cost()
}
