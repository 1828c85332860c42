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
	Oldest []Payment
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
	if err = q.QueryRow(ctx, `SELECT count(*), coalesce(sum(quote), 0) `+openReceipts).Scan(&p.Count, &p.Reserved); err != nil {
		return p, err
	}
	p.Oldest, err = postgres.AllByPosition[Payment](ctx, q, `
		SELECT p.id, seller, network, quote, $1 - opened_at `+openReceipts+` ORDER BY opened_at, p.id LIMIT $2`, now, listed)
	return p, err
}

// Spend is the UTC day's money, settled or reserved.
type Spend struct {
	Probes, Funding Budget
	// Sellers lists a few, the dearest first.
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
	s.Probes.Limit = c.Budget.PerDay.Amount
	s.Funding.Limit = c.Funding.PerDay.Amount
	s.PerSeller = c.Budget.PerSellerPerDay.Amount
	if err = q.QueryRow(ctx, `SELECT coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = ''), 0), top_ups + gas FROM funding_spend($1)`,
		now.UTC()).Scan(&s.Probes.Used, &s.Funding.Used); err != nil {
		return s, err
	}
	if err := q.QueryRow(ctx, `SELECT coalesce(sum(amount), 0) FROM refunds`).Scan(&s.Refunded); err != nil {
		return s, err
	}
	s.Sellers, err = postgres.AllByPosition[Budget](ctx, q, `
		SELECT seller, amount, $2::numeric FROM spend WHERE day = $1 AND seller <> '' AND amount > 0 ORDER BY amount DESC, seller LIMIT $3`,
		now.UTC(), s.PerSeller, listed)
	return s, err
}
