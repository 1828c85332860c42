// Package balances writes what each wallet was last known to hold.
package balances

import (
	"time"

	"github.com/jackc/pgx/v5"
)

// QueueSet stores the amounts, in decimal digits, that these wallets held at a given time.
func QueueSet(batch *pgx.Batch, network string, at time.Time, wallets, amounts []string) {
	batch.Queue(`
		INSERT INTO balances (wallet, network, amount, checked_at)
		SELECT wallet, $1, amount::numeric, $2 FROM unnest($3::text[], $4::text[]) b (wallet, amount) ORDER BY wallet
		ON CONFLICT (wallet, network) DO UPDATE SET amount = EXCLUDED.amount, checked_at = EXCLUDED.checked_at`, network, at, wallets, amounts)
}

// Expiring extends a statement that returns the columns wallet and network, so that those balances are due to be read again.
func Expiring(statement string) string {
	return `WITH changed AS (` + statement + `)
		UPDATE balances b SET checked_at = 'epoch' FROM changed c WHERE b.wallet = c.wallet AND b.network = c.network`
}
