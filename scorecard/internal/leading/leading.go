// Package leading chooses the card that speaks for a capability.
package leading

import (
	"cmp"
	"maps"
	"slices"

	"github.com/teppi/teppi/scoring"
)

// Tiers are all the tiers, weakest first.
var Tiers = []scoring.Tier{scoring.Liveness, scoring.Delivery, scoring.Outcome}

// Tier returns, of a capability's current cards, the worst paid one that is rated
// and fresh, else the worst rated paid one, else the paid one with the newest
// sample, else the free one. So a good handshake never hides bad deliveries, and
// adding or dropping a schema sheds no grade. With no cards it returns "".
func Tier(cards map[scoring.Tier]scoring.Figures) scoring.Tier {
	if len(cards) == 0 {
		return ""
	}
	rank := func(tier scoring.Tier) (group int, composite float64) {
		switch f := cards[tier]; {
		case tier == scoring.Liveness:
			return 3, 0
		case f.Composite == nil:
			return 2, 0
		case slices.Contains(f.Flags, scoring.FlagStale):
			return 1, *f.Composite
		default:
			return 0, *f.Composite
		}
	}
	return slices.MinFunc(slices.Collect(maps.Keys(cards)), func(a, b scoring.Tier) int {
		groupA, compositeA := rank(a)
		groupB, compositeB := rank(b)
		return cmp.Or(groupA-groupB, cmp.Compare(compositeA, compositeB),
			cards[b].Window.End.Compare(cards[a].Window.End), slices.Index(Tiers, b)-slices.Index(Tiers, a))
	})
}
