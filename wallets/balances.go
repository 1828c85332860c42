package wallets

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// staleness says which balances are read again: those of low wallets not read
// since one time, and of the others not since another, up to a number.
type staleness struct {
	lowSince, anySince time.Time
	most               int
}

// refresh reads balances from the chain, the longest unread first. A retired
// wallet is read only when a receipt or a transfer has changed it.
func (p *Pool) refresh(ctx context.Context, network string, s staleness) error {
	due, err := postgres.Column[string](ctx, p.o.DB, `
		SELECT w.address FROM wallets w LEFT JOIN balances b ON b.wallet = w.address AND b.network = $1
		WHERE b.wallet IS NULL OR b.checked_at = 'epoch' OR w.retired_at IS NULL AND (
			b.checked_at <= $3 OR b.checked_at <= $2 AND b.amount < (SELECT coalesce(max(quote), $4) FROM demand WHERE network = $1))
		ORDER BY b.checked_at NULLS FIRST LIMIT $5`, network, s.lowSince, s.anySince, p.o.Budget.Current().PerCall.Amount, s.most)
	if err != nil {
		return err
	}
	return p.read(ctx, network, due)
}

func (p *Pool) read(ctx context.Context, network string, wallets []string) error {
	if len(wallets) == 0 {
		return nil
	}
	addresses, err := balances.AddressesOn(ctx, p.o.DB, network, wallets)
	if err != nil {
		return err
	}
	held, err := p.o.Chains[network].Balances(ctx, addresses...)
	if err != nil {
		return err
	}
	return p.noteBalances(ctx, network, wallets, held...)
}

func (p *Pool) noteBalances(ctx context.Context, network string, wallets []string, held ...pay.Balance) error {
	var batch pgx.Batch
	balances.QueueSet(&batch, network, p.o.Clock.Now(), wallets, held...)
	return p.o.DB.SendBatch(ctx, &batch).Close()
}
