package vitals

import (
	"context"
	"math/big"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
)

// listed is how many payments, and how many sellers, are named.
const listed = 5

// Payments are the receipts on which the chain has not yet had its final word.
type Payments struct {
	Count    int
	Reserved money.Amount
	// Oldest lists a few, the oldest first.
	Oldest []Payment `db:"-"`
}

// Payment is one open receipt.
type Payment struct {
	ProbeID, Seller, Network string
	Quote                    money.Amount
	Age                      time.Duration
}

// openReceipts starts from the few unfinished probes, not from every receipt.
const openReceipts = `
	FROM probes p JOIN receipts r ON r.probe_id = p.id
	WHERE p.state <> 'done' AND NOT EXISTS (SELECT FROM settlements s WHERE s.probe_id = p.id)`

func readPayments(ctx context.Context, q postgres.Querier, now time.Time) (p Payments, err error) {
	if p, err = postgres.One[Payments](ctx, q, `SELECT count(*), coalesce(sum(quote), 0) AS reserved `+openReceipts); err != nil {
		return p, err
	}
	p.Oldest, err = postgres.All[Payment](ctx, q, `
		SELECT p.id AS probe_id, seller, network, quote, $1 - opened_at AS age `+openReceipts+` ORDER BY opened_at, p.id LIMIT $2`, now, listed)
	return p, err
}

// Spend is the UTC day's money, settled or reserved.
type Spend struct {
	Probes, Funding Budget
	// Sellers lists a few, the highest spend first.
	Sellers   []Budget
	PerSeller money.Amount
	// Refunded is all that sellers have ever sent back. It gives no budget back.
	Refunded money.Amount
}

// Budget is a sum beside its limit.
type Budget struct {
	Name        string
	Used, Limit money.Amount
}

// Share is how much of the limit is used, and 0 with no limit.
func (b Budget) Share() float64 {
	if b.Limit.IsZero() {
		return 0
	}
	return Dollars(b.Used) / Dollars(b.Limit)
}

// Dollars rounds an amount for a chart or a metric.
func Dollars(a money.Amount) float64 {
	dollars, _ := new(big.Rat).SetFrac(a.Big(), big.NewInt(1e6)).Float64()
	return dollars
}

func readSpend(ctx context.Context, q postgres.Querier, c config.Config, now time.Time) (s Spend, err error) {
	used, err := postgres.One[struct{ Probes, Funding, Refunded money.Amount }](ctx, q, `
		SELECT coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = ''), 0) AS probes, top_ups + gas AS funding,
		       (SELECT coalesce(sum(amount), 0) FROM refunds) AS refunded
		FROM funding_spend($1)`, now.UTC())
	if err != nil {
		return s, err
	}
	s.Probes = Budget{Used: used.Probes, Limit: c.Budget.PerDay.Amount}
	s.Funding = Budget{Used: used.Funding, Limit: c.Funding.PerDay.Amount}
	s.PerSeller = c.Budget.PerSellerPerDay.Amount
	s.Refunded = used.Refunded
	s.Sellers, err = postgres.All[Budget](ctx, q, `
		SELECT seller AS name, amount AS used, $2::numeric AS "limit" FROM spend
		WHERE day = $1 AND seller <> '' AND amount > 0 ORDER BY amount DESC, seller LIMIT $3`,
		now.UTC(), s.PerSeller, listed)
	return s, err
}
