package plan

import (
	"cmp"
	"context"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
)

// RoundCost is what it would cost to probe some endpoints now.
type RoundCost struct {
	Probes int `json:"probes"`
	// Priced counts the probes that may be paid at a known price, and Cost is the sum of those prices.
	Priced int          `json:"priced"`
	Cost   money.Amount `json:"cost"`
	// Unpriced counts those that may be paid at a price that nobody has named yet.
	Unpriced int `json:"unpriced"`
}

// CostOfRound prices each endpoint by its last quote, else by the catalog.
func CostOfRound(ctx context.Context, q postgres.Querier, settings config.Config, all []catalog.Capability, times int) (RoundCost, error) {
	lastOffer, err := lastOffers(ctx, q)
	rules := catalog.NewRules(settings.Catalog)
	round := RoundCost{Probes: len(all) * times}
	for _, c := range all {
		price := *cmp.Or(lastOffer[c.ID].Amount, c.Price, new(money.Amount))
		switch {
		case settings.Budget.PerDay.IsZero(), price.Exceeds(settings.Budget.PerCall.Amount), rules.Refuses(c, price) != "":
		case price.IsZero():
			round.Unpriced += times
		default:
			round.Priced += times
			round.Cost = round.Cost.Add(price.Times(int64(times)))
		}
	}
	return round, err
}
