package standings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/scorecard"
)

// OffersOn returns the endpoint's last offers on one network, or on all if that is empty. The cheapest is first, except that
// those on a network where it has a defect come last.
func (e Endpoint) OffersOn(network string) []scorecard.FindOffer {
	offered := slices.DeleteFunc(slices.Clone(e.Rails), func(r scorecard.Rail) bool {
		return r.PayTo == "" || network != "" && r.Network != network
	})
	faults := func(r scorecard.Rail) int { return min(1, len(e.DefectsOn(r.Network))) }
	slices.SortStableFunc(offered, func(a, b scorecard.Rail) int {
		return cmp.Or(faults(a)-faults(b), Price(a.RailOffer).Cmp(Price(b.RailOffer)))
	})
	offers := make([]scorecard.FindOffer, len(offered))
	for i, r := range offered {
		usd := strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(Price(r.RailOffer).Dollars(), "$"), "0"), ".")
		offers[i] = scorecard.FindOffer{Network: r.Network, Asset: r.Asset, PayTo: r.PayTo, Atomic: r.Atomic, PriceUSD: usd}
	}
	// Two payment methods at one price are one offer here.
	return slices.Compact(offers)
}

// BrokenOn lists the networks of its rails on which it has a defect.
func (e Endpoint) BrokenOn() (networks []string) {
	for _, r := range e.Rails {
		if len(e.DefectsOn(r.Network)) > 0 && !slices.Contains(networks, r.Network) {
			networks = append(networks, r.Network)
		}
	}
	return networks
}

// Price is what an offer asks, and is zero for a rail that is no longer offered.
func Price(o scorecard.RailOffer) money.Amount {
	price, _ := money.ParseAtomic(o.Atomic, o.Decimals) // judging wrote the amount in digits
	return price
}
