package schedule

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/teppi/teppi/internal/base/money"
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

// rivals are the claims on one budget, in order. below[i] is the sum of the first i.
type rivals struct{ claims, below []float64 }

func newRivals(claims []float64) rivals {
	r := rivals{slices.Sorted(slices.Values(claims)), make([]float64, len(claims)+1)}
	for i, claim := range r.claims {
		r.below[i+1] = r.below[i] + claim
	}
	return r
}

// room is the level that an endless claim would reach in place of own, which is
// one of the claims or zero.
func (r rivals) room(own, budget float64) float64 {
	n := len(r.claims)
	if n == 0 {
		return budget
	}
	// The claims before i are met in full.
	i := sort.Search(n, func(i int) bool { return r.below[i]+float64(n-i+1)*r.claims[i]-min(own, r.claims[i]) > budget })
	if i < n && own >= r.claims[i] {
		return (budget - r.below[i]) / float64(n-i)
	}
	return (budget - r.below[i] + own) / float64(n-i+1)
}

// Shares is a schedule arranged so that a scheduled probe's chance costs two binary searches.
type Shares struct {
	overall  rivals
	bySeller map[string]rivals
	stakes   map[string]stake
	needs    []need
	boosts   setAside
}

// stake is what an endpoint claims of its seller's budget, and of the whole.
type stake struct{ ofSeller, overall float64 }

// Shares sorts the schedule's claims.
func (s Schedule) Shares() Shares {
	shares := Shares{newRivals(s.claims), map[string]rivals{}, make(map[string]stake, len(s.demands)), s.needs(), s.boosts}
	costs := map[string][]float64{}
	for i, d := range s.demands {
		if cost := d.cost(); s.claims[i] > 0 {
			shares.stakes[d.CapabilityID], costs[d.Seller] = stake{cost, s.claims[i]}, append(costs[d.Seller], cost)
		}
	}
	for seller, own := range costs {
		shares.bySeller[seller] = newRivals(own)
	}
	return shares
}

// Left is what remains of today's budgets.
type Left struct{ Overall, Seller money.Amount }

// Chance is the probability with which a scheduled probe of d should be paid now. What is
// left is spread over the rest of the UTC day, so money that a quiet morning or
// an uncharged call leaves is not lost, and the evening is not starved.
func (s Shares) Chance(d Demand, left Left, now time.Time) float64 {
	cost := d.cost()
	if cost <= 0 {
		return 1
	}
	restOfDay, own := days(now.Truncate(day).Add(day).Sub(now)), s.stakes[d.CapabilityID]
	boost, overall, ofSeller := s.boosts.split(d, units(left.Overall)/restOfDay, units(left.Seller)/restOfDay)
	usual := min(cost, s.bySeller[d.Seller].room(own.ofSeller, ofSeller), s.overall.room(own.overall, overall))
	return (usual + boost) / (cost + s.boosts.byCapability[d.CapabilityID])
}
