package wallets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets/internal/refunds"
)

const (
	// These bound the requests that one call of Refunds, and one round of upkeep, spend on searching.
	requestsPerQuestion = 120
	requestsPerRound    = 40
	// walletsPerRound are read in one call of Multicall3.
	walletsPerRound = 250
	// headReads guards against a node that lags behind the same URL as sound ones.
	headReads = 3
	// Upkeep looks at a wallet every hour until this long after its last payment, and then every day.
	recentPayment = 7 * 24 * time.Hour
	// gatherFor lets the wallets that have newly paid share one search.
	gatherFor = 10 * time.Minute
)

// Refund is a transfer from a payment's payee back to the wallet that paid.
type Refund struct {
	Transaction string
	LogIndex    uint64
	Amount      money.Amount
}

// Refunds looks up to the chain's head for the refunds of a settled payment, books them,
// and returns them in the chain's order. The error is ErrUndecided while one is mined but
// not final, and if the chain can't be read. A payment that was not charged has none.
func (p *Pool) Refunds(ctx context.Context, probeID string) ([]Refund, error) {
	type payment struct {
		Wallet, Network  string
		Decided, Charged bool
		BlockNumber      uint64
	}
	paid, err := postgres.One[payment](ctx, p.o.DB, `
		SELECT r.wallet, r.network, s.probe_id IS NOT NULL AS decided, s.transaction IS NOT NULL AS charged,
		       coalesce(s.block_number, 0) AS block_number
		FROM receipts r LEFT JOIN settlements s USING (probe_id) WHERE r.probe_id = $1`, probeID)
	switch {
	case err != nil:
		return nil, err
	case !paid.Decided:
		return nil, ErrUndecided
	case !paid.Charged:
		return nil, nil
	}
	waiting, err := p.searchWallet(ctx, paid.Network, paid.Wallet, paid.BlockNumber)
	if err != nil && !errors.Is(err, pay.ErrUnfinished) {
		p.o.Log.Warn("it is not known whether a payment was refunded", "probe", probeID, "error", err)
	}
	if err != nil || slices.Contains(waiting, probeID) {
		return nil, ErrUndecided
	}
	return postgres.All[Refund](ctx, p.o.DB, `
		SELECT transaction, log_index, amount FROM refunds WHERE probe_id = $1 ORDER BY block_number, log_index`, probeID)
}

func (p *Pool) searchWallet(ctx context.Context, network, wallet string, paidIn uint64) (waiting []string, err error) {
	reader := p.o.Chains[network]
	if reader == nil {
		return nil, fmt.Errorf("%s has no RPC URL in the config any more", network)
	}
	search, err := refunds.Begin(ctx, refunds.Options{
		DB: p.o.DB, Chain: reader, Wallets: []string{wallet}, Least: paidIn, HeadReads: headReads, Requests: requestsPerQuestion,
	})
	if err != nil {
		return nil, err
	}
	return search.Book(ctx, wallet)
}

// searchForRefunds books the refunds that come after a payment was judged. It passes
// over a wallet whose payment is about to be decided, which would be dear to trace.
func (p *Pool) searchForRefunds(ctx context.Context, network string, now time.Time) error {
	if last, searched := p.refundsSearched.GetIfPresent(network); searched && now.Sub(last).Abs() < gatherFor {
		return nil
	}
	due, err := postgres.Column[string](ctx, p.o.DB, `
		SELECT w.address FROM wallets w LEFT JOIN refund_turns t ON t.wallet = w.address AND t.network = $1
		WHERE w.last_used_at > 'epoch'
		  AND coalesce(t.checked_at < CASE WHEN w.last_used_at > $2 THEN $3::timestamptz ELSE $4::timestamptz END, true)
		  AND EXISTS (SELECT FROM receipts r JOIN settlements s USING (probe_id)
		              WHERE r.wallet = w.address AND r.network = $1 AND s.transaction IS NOT NULL)
		  AND NOT EXISTS (SELECT FROM receipts r LEFT JOIN settlements s USING (probe_id)
		                  WHERE r.wallet = w.address AND r.opened_at > $5 AND s.probe_id IS NULL)
		ORDER BY t.checked_at NULLS FIRST, w.address LIMIT $6`,
		network, now.Add(-recentPayment), now.Truncate(time.Hour), now.Truncate(24*time.Hour), now.Add(-pay.LongestLag), walletsPerRound)
	if err != nil || len(due) == 0 {
		return err
	}
	search, err := refunds.Begin(ctx, refunds.Options{
		DB: p.o.DB, Chain: p.o.Chains[network], Wallets: due, HeadReads: 1, Requests: requestsPerRound,
	})
	if err != nil {
		return err
	}
	var checked []string
	var failure error
	for _, wallet := range due {
		_, err := search.Book(ctx, wallet)
		if errors.Is(err, pay.ErrUnfinished) {
			continue
		}
		// A wallet that can't be searched loses its turn too, so that it holds up no other.
		checked = append(checked, wallet)
		if err != nil {
			failure = err
			break
		}
	}
	if len(checked) == len(due) && len(due) < walletsPerRound {
		p.refundsSearched.Set(network, now)
	}
	_, err = p.o.DB.Exec(ctx, `
		INSERT INTO refund_turns (wallet, network, checked_at) SELECT unnest($1::text[]), $2, $3
		ON CONFLICT (wallet, network) DO UPDATE SET checked_at = EXCLUDED.checked_at`, checked, network, now)
	return errors.Join(failure, err)
}
