package transfers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// receiptPatience is how long we look for the transaction that took a turn. After that, someone else is taken to have used the key.
const receiptPatience = 24 * time.Hour

// Reconcile writes down what final blocks say of open transfers and of their
// gas. It signs and sends nothing.
func (b Book) Reconcile(ctx context.Context) error {
	return errors.Join(b.decideTransfers(ctx), b.decideGas(ctx))
}

// Open counts the transfers that the chain has not decided.
func (b Book) Open(ctx context.Context) (int, error) {
	return postgres.Value[int](ctx, b.DB, `SELECT count(*) FROM transfers WHERE state = 'open' AND network = $1`, b.network())
}

func (b Book) decideTransfers(ctx context.Context) error {
	type undecided struct {
		pay.Payment
		Number int64
		Hint   string
	}
	open, err := postgres.All[undecided](ctx, b.DB, `
		SELECT t.id AS number, coalesce((SELECT hash FROM carriers WHERE transfer_id = t.id ORDER BY id DESC LIMIT 1), '') AS hint,
		       `+paymentColumns+`
		FROM transfers t WHERE state = 'open' AND network = $1 ORDER BY t.id`, b.network())
	if err != nil {
		return err
	}
	// One that can't be decided holds up no other.
	var failure error
	for _, t := range open {
		outcome, err := b.Chain.Find(ctx, t.Payment, t.Hint)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		state, transaction := "expired", ""
		switch outcome.State {
		case pay.Pending:
			continue
		case pay.Settled:
			state, transaction = "settled", outcome.Transaction
		}
		if _, err := b.DB.Exec(ctx, balances.Expiring(`
			UPDATE transfers SET state = $2, transaction = nullif($3, ''), block_number = $4
			WHERE id = $1 AND state = 'open' RETURNING wallet, network`),
			t.Number, state, transaction, outcome.BlockNumber); err != nil {
			return err
		}
	}
	return failure
}

func (b Book) decideGas(ctx context.Context) error {
	turns, err := postgres.All[pay.Turn](ctx, b.DB, `
		SELECT address_on(c.funder, $1) AS funder, account_nonce AS number, array_agg(hash ORDER BY c.id DESC) AS hashes,
		       max(signed_at) AS signed_at, bool_and(t.state = 'expired') AS expired
		FROM carriers c JOIN transfers t ON t.id = c.transfer_id
		WHERE NOT final AND c.network = $1 GROUP BY c.funder, account_nonce ORDER BY c.funder, account_nonce`, b.network())
	if err != nil || len(turns) == 0 {
		return err
	}
	costs, failure := b.Chain.Costs(ctx, turns)
	var batch pgx.Batch
	for _, cost := range costs {
		if cost.Hash != "" {
			batch.Queue(`
				UPDATE carriers SET final = true, gas_wei = CASE hash WHEN $2 THEN $3::numeric ELSE 0 END
				WHERE hash = ANY ($1)`, cost.Hashes, cost.Hash, cost.Gas)
		} else if b.Clock.Now().Sub(cost.SignedAt) >= receiptPatience {
			// The reservation stands, since the node may only have forgotten.
			batch.Queue(`UPDATE carriers SET final = true WHERE hash = ANY ($1)`, cost.Hashes)
		}
	}
	return errors.Join(failure, b.DB.SendBatch(ctx, &batch).Close())
}
