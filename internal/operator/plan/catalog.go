package plan

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Even spreads capabilities of one price evenly over sellers.
func Even(capabilities, sellers int, price money.Amount) []Capability {
	all := make([]Capability, capabilities)
	for i := range all {
		all[i] = Capability{Seller: strconv.Itoa(i % sellers), Price: price}
	}
	return all
}

// Catalog is the active capabilities that the rules would pay.
type Catalog struct {
	Paid []Capability
	// AddedAt goes with Paid, by index.
	AddedAt []time.Time
	// Unpriced counts those left out because nobody has named their price yet.
	Unpriced int
}

// ReadCatalog prices each capability by its last quote, else by the catalog, else
// by the assumed price if that is not zero.
func ReadCatalog(ctx context.Context, q postgres.Querier, rules catalog.Rules, assumed money.Amount) (Catalog, error) {
	lastOffer, err := lastOffers(ctx, q)
	if err != nil {
		return Catalog{}, err
	}
	all, err := catalog.List(ctx, q, catalog.Filter{})
	var found Catalog
	for _, c := range all {
		price := *cmp.Or(lastOffer[c.ID].Amount, c.Price, &assumed)
		switch {
		case c.Status != catalog.Active || rules.Refuses(c, price) != "":
		case price.IsZero():
			found.Unpriced++
		default:
			found.Paid = append(found.Paid, Capability{Seller: c.Seller(), PayTo: lastOffer[c.ID].PayTo, Price: price, OwnRate: c.DrawsPerDay})
			found.AddedAt = append(found.AddedAt, c.AddedAt)
		}
	}
	return found, err
}

type offer struct {
	ID, PayTo string
	Amount    *money.Amount
}

// lastOffers are by capability id.
func lastOffers(ctx context.Context, q postgres.Querier) (map[string]offer, error) {
	offers, err := postgres.All[offer](ctx, q, `
		SELECT capability_id AS id, coalesce(pay_to, '') AS pay_to, nullif(amount, 0) AS amount FROM advice`)
	byID := map[string]offer{}
	for _, o := range offers {
		byID[o.ID] = o
	}
	return byID, err
}
