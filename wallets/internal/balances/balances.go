// Package balances writes what each wallet was last known to hold.
package balances

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// QueueSet stores what these wallets held at a given time.
func QueueSet(batch *pgx.Batch, network string, at time.Time, wallets []string, held ...pay.Balance) {
	amounts, deposits := make([]string, len(held)), make([]bool, len(held))
	for i, h := range held {
		amounts[i], deposits[i] = h.Amount.String(), h.Deposit
	}
	batch.Queue(`
		INSERT INTO balances (wallet, network, amount, deposit, checked_at)
		SELECT wallet, $1, amount::numeric, deposit, $2 FROM unnest($3::text[], $4::text[], $5::boolean[]) b (wallet, amount, deposit)
		ORDER BY wallet ON CONFLICT (wallet, network)
		DO UPDATE SET amount = EXCLUDED.amount, deposit = EXCLUDED.deposit, checked_at = EXCLUDED.checked_at`,
		network, at, wallets, amounts, deposits)
}

// Expiring extends a statement that returns the columns wallet and network, so that those balances are due to be read again.
func Expiring(statement string) string {
	return `WITH changed AS (` + statement + `)
		UPDATE balances b SET checked_at = 'epoch' FROM changed c WHERE b.wallet = c.wallet AND b.network = c.network`
}

// AddressesOn returns the addresses that these wallets have on a network.
func AddressesOn(ctx context.Context, q postgres.Querier, network string, wallets []string) ([]string, error) {
	return postgres.Column[string](ctx, q, `
		SELECT address_on(wallet, $1) FROM unnest($2::text[]) WITH ORDINALITY w (wallet, n) ORDER BY n`, network, wallets)
}
