package refunds

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// movement is a transfer into or out of a wallet that our books know of, or an authorization that may become one.
type movement struct {
	// ProbeID is set for a payment to a seller.
	ProbeID string
	pay.Booked
}

// position is how far a wallet has been searched, and what it held there.
type position struct {
	BlockNumber uint64
	Balance     money.Amount
}

// position begins at block 0, with nothing, for a wallet that was never searched.
func (s *Search) position(ctx context.Context, wallet string) (position, error) {
	return postgres.One[position](ctx, s.DB, `
		SELECT coalesce(max(block_number), 0) AS block_number, coalesce(max(balance), 0) AS balance
		FROM refund_searches WHERE wallet = $1 AND network = $2`, wallet, s.Chain.Rail.Network)
}

// movements lists those of a wallet that are undecided, or were mined after a block.
func (s *Search) movements(ctx context.Context, wallet string, after uint64) ([]movement, error) {
	return postgres.All[movement](ctx, s.DB, `
		SELECT probe_id, method, address_on(wallet, $2) AS payer, pay_to AS payee, nonce AS id, coalesce(s.amount, quote) AS amount,
		       opened_at AS signed_at, valid_before, start_block, notes, s.probe_id IS NULL AS open,
		       coalesce(transaction, '') AS transaction, coalesce(block_number, 0) AS block, 0::bigint AS index
		FROM receipts LEFT JOIN settlements s USING (probe_id)
		WHERE wallet = $1 AND network = $2 AND (s.probe_id IS NULL OR transaction IS NOT NULL AND block_number > $3)
		UNION ALL
		SELECT '', '', address_on(payer, $2), address_on(payee, $2), nonce, amount, opened_at, valid_before, start_block, notes,
		       state = 'open', coalesce(transaction, ''), coalesce(block_number, 0), 0
		FROM transfers WHERE wallet = $1 AND network = $2 AND (state = 'open' OR state = 'settled' AND block_number > $3)
		UNION ALL
		SELECT '', '', pay_to, address_on(wallet, $2), '', amount, opened_at, valid_before, start_block, '', false,
		       transaction, block_number, log_index
		FROM refunds f JOIN receipts r USING (probe_id) WHERE wallet = $1 AND f.network = $2 AND block_number > $3`,
		wallet, s.Chain.Rail.Network, after)
}

// paidEarlier names the newest payment that a wallet made to a payee up to a block, if there is one.
func (s *Search) paidEarlier(ctx context.Context, wallet, payee string, through uint64) (probeID string, err error) {
	return postgres.Value[string](ctx, s.DB, `
		SELECT coalesce((SELECT probe_id FROM receipts JOIN settlements USING (probe_id)
		                 WHERE wallet = $1 AND pay_to = $2 AND network = $3 AND transaction IS NOT NULL AND block_number <= $4
		                 ORDER BY block_number DESC LIMIT 1), '')`, wallet, payee, s.Chain.Rail.Network, through)
}

// isOurs guards against a seller that names one of our wallets as its payee, so that a top-up would pass for its refund.
func (s *Search) isOurs(ctx context.Context, address string) (bool, error) {
	return postgres.Value[bool](ctx, s.DB, `
		SELECT EXISTS (SELECT FROM funding_wallets WHERE address = wallet_of($1))
		    OR EXISTS (SELECT FROM wallets WHERE address = wallet_of($1))`, address)
}

// record books the refunds and moves the wallet's position, in one transaction.
func (s *Search) record(ctx context.Context, wallet string, found []refund, reached position) error {
	network := s.Chain.Rail.Network
	var batch pgx.Batch
	for _, r := range found {
		// The wallet's balance is due to be read again, so that a retired one gets swept.
		batch.Queue(balances.Expiring(`
			INSERT INTO refunds (probe_id, network, transaction, log_index, amount, block_number) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT DO NOTHING RETURNING $7::text AS wallet, network`),
			r.probeID, network, r.Transaction, r.Index, r.Amount, r.Block, wallet)
	}
	batch.Queue(`
		INSERT INTO refund_searches (wallet, network, block_number, balance) VALUES ($1, $2, $3, $4)
		ON CONFLICT (wallet, network) DO UPDATE SET block_number = EXCLUDED.block_number, balance = EXCLUDED.balance
		WHERE refund_searches.block_number <= EXCLUDED.block_number`, wallet, network, reached.BlockNumber, reached.Balance)
	return s.DB.SendBatch(ctx, &batch).Close()
}
