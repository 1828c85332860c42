package transfers

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// receiptPatience is how long we look for the transaction that used an account
// nonce. After that, someone else is taken to have used the key.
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
		ID                    int64
		Payer, Nonce, Hint    string
		OpenedAt, ValidBefore time.Time
		StartBlock            uint64
	}
	open, err := postgres.All[undecided](ctx, b.DB, `
		SELECT id, payer, nonce, coalesce((SELECT hash FROM carriers WHERE transfer_id = t.id ORDER BY id DESC LIMIT 1), '') AS hint,
		       opened_at, valid_before, start_block
		FROM transfers t WHERE state = 'open' AND network = $1 ORDER BY id`, b.network())
	if err != nil {
		return err
	}
	// One that can't be decided holds up no other.
	var failure error
	for _, t := range open {
		outcome, err := b.Chain.Find(ctx, chain.Authorization{
			Payer: common.HexToAddress(t.Payer), Nonce: common.HexToHash(t.Nonce),
			SignedAt: t.OpenedAt, ValidBefore: t.ValidBefore, StartBlock: t.StartBlock,
		}, t.Hint)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		state, transaction := "expired", ""
		switch outcome.State {
		case chain.Pending:
			continue
		case chain.Settled:
			state, transaction = "settled", outcome.Transaction.Hex()
		}
		if _, err := b.DB.Exec(ctx, balances.Expiring(`
			UPDATE transfers SET state = $2, transaction = nullif($3, ''), block_number = $4
			WHERE id = $1 AND state = 'open' RETURNING wallet, network`),
			t.ID, state, transaction, outcome.BlockNumber); err != nil {
			return err
		}
	}
	return failure
}

// slot is the transactions that compete for one account nonce.
type slot struct {
	Funder   string
	Nonce    uint64
	Hashes   []string
	SignedAt time.Time
}

func (b Book) decideGas(ctx context.Context) error {
	slots, err := postgres.All[slot](ctx, b.DB, `
		SELECT funder, account_nonce AS nonce, array_agg(hash ORDER BY id DESC) AS hashes, max(signed_at) AS signed_at FROM carriers
		WHERE NOT final AND network = $1 GROUP BY funder, account_nonce ORDER BY funder, account_nonce`, b.network())
	if err != nil || len(slots) == 0 {
		return err
	}
	final, err := b.Chain.Finalized(ctx)
	if err != nil {
		return err
	}
	var failure error
	used := map[string]hexutil.Uint64{}
	for _, s := range slots {
		if int64(final.Time) < s.SignedAt.Unix() {
			continue
		}
		if _, known := used[s.Funder]; !known {
			if used[s.Funder], err = chain.Query[hexutil.Uint64](ctx, b.Chain, "eth_getTransactionCount", s.Funder, "latest"); err != nil {
				return err
			}
		}
		if s.Nonce < uint64(used[s.Funder]) {
			failure = cmp.Or(failure, b.decideSlot(ctx, s, final))
		}
	}
	return failure
}

func (b Book) decideSlot(ctx context.Context, s slot, final chain.Block) error {
	for _, hash := range s.Hashes {
		r, found, err := b.Chain.GasReceipt(ctx, common.HexToHash(hash))
		if err == nil && !found {
			continue
		}
		if err != nil || r.BlockHash == (common.Hash{}) || r.BlockNumber > final.Number {
			return err
		}
		_, err = b.DB.Exec(ctx, `
			UPDATE carriers SET final = true, gas_wei = CASE hash WHEN $2 THEN $3::numeric ELSE 0 END
			WHERE hash = ANY ($1)`, s.Hashes, hash, r.Wei())
		return err
	}
	if b.Clock.Now().Sub(s.SignedAt) < receiptPatience {
		return nil
	}
	// The reservation stands, since the node may only have forgotten.
	_, err := b.DB.Exec(ctx, `UPDATE carriers SET final = true WHERE hash = ANY ($1)`, s.Hashes)
	return err
}
