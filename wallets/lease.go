package wallets

import (
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/money"
	"github.com/teppi/teppi/internal/postgres"
)

// The rotation rules. The receipts table enforces the first two as well.
const (
	rest        = 90 * time.Minute
	sellerGap   = 14 * 24 * time.Hour
	minEligible = 5
)

// Want is a payment that a probe would like to make.
type Want struct {
	// CapabilityID and DrawsPerDay, its present rate, tell the pool what the
	// schedule needs.
	CapabilityID string
	DrawsPerDay  float64

	Seller  string
	Network string
	PayTo   common.Address
	Quote   money.Amount
}

// eligible selects the wallets that are in service, rested, funded, and unused
// for this seller or payee since a given time.
const eligible = `
	FROM wallets w JOIN balances b ON b.wallet = w.address
	WHERE w.retired_at IS NULL AND w.last_used_at <= $1 AND b.network = $2 AND b.amount >= $3
	  AND NOT EXISTS (
	      SELECT FROM receipts r WHERE r.wallet = w.address AND r.opened_at > $4 AND (r.seller = $5 OR r.pay_to = $6))`

func (w Want) eligibleArgs(now, unusedSince time.Time) []any {
	return []any{now.Add(-rest), w.Network, w.Quote, unusedSince, w.Seller, lower(w.PayTo)}
}

type wallet struct {
	Address     string
	Derivation  int
	Contributor string
}

// CanPay says whether a payment could be opened now. If not, the error is a Refusal.
func (p *Pool) CanPay(ctx context.Context, w Want) error {
	if err := p.permitted(w); err != nil {
		return err
	}
	now := p.o.Clock.Now()
	if err := p.payable(ctx, p.o.DB, w, now); err != nil {
		return err
	}
	if _, err := p.o.Chains[w.Network].Finalized(ctx); err != nil {
		return p.unreachable(err)
	}
	return nil
}

func (p *Pool) payable(ctx context.Context, q postgres.Querier, w Want, now time.Time) error {
	if err := p.affordable(ctx, q, w, now); err != nil {
		return err
	}
	var n int
	err := q.QueryRow(ctx, `SELECT count(*) FROM (SELECT `+eligible+` ORDER BY w.last_used_at, w.address LIMIT $7) some_wallets`,
		append(w.eligibleArgs(now, now.Add(-sellerGap)), minEligible)...).Scan(&n)
	if err == nil && n < minEligible {
		return noWallet
	}
	return err
}

func (p *Pool) unreachable(err error) error {
	p.o.Log.Warn("not paying while the chain can't be read", "error", err)
	return chainUnreachable
}

// lease locks the longest rested eligible wallet, preferring one that the seller
// has never seen.
func lease(ctx context.Context, tx pgx.Tx, w Want, now time.Time) (wallet, error) {
	for _, unusedSince := range []time.Time{{}, now.Add(-sellerGap)} {
		found, err := postgres.One[wallet](ctx, tx, `SELECT w.address, w.derivation, w.contributor `+eligible+`
			ORDER BY w.last_used_at, w.address LIMIT 1 FOR NO KEY UPDATE OF w SKIP LOCKED`, w.eligibleArgs(now, unusedSince)...)
		if !errors.Is(err, pgx.ErrNoRows) {
			return found, err
		}
	}
	return wallet{}, noWallet
}
