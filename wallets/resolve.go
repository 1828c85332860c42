package wallets

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// ErrUndecided means that the chain has not decided yet, or could not be asked.
// The sum stays reserved.
var ErrUndecided = errors.New("the chain has not decided")

// Resolution is the chain's final word on a receipt.
type Resolution struct {
	Network string
	PayTo   string
	// Transaction is empty if nothing was charged.
	Transaction string
	Amount      money.Amount
}

type receipt struct {
	Resolution
	Resolved    bool
	Wallet      string
	Nonce       string
	OpenedAt    time.Time
	ValidBefore time.Time
	StartBlock  uint64
}

// Resolve asks the chain about a probe's receipt, and settles or releases its
// reservation, once. The hint is the transaction that the seller named.
func (p *Pool) Resolve(ctx context.Context, probeID, hint string) (Resolution, error) {
	r, err := postgres.One[receipt](ctx, p.o.DB, `
		SELECT r.network, r.pay_to, coalesce(s.transaction, '') AS transaction, coalesce(s.amount, 0) AS amount,
		       s.probe_id IS NOT NULL AS resolved, r.wallet, r.nonce, r.opened_at, r.valid_before, r.start_block
		FROM receipts r LEFT JOIN settlements s USING (probe_id) WHERE r.probe_id = $1`, probeID)
	if err != nil || r.Resolved {
		return r.Resolution, err
	}
	outcome, err := p.find(ctx, r, hint)
	if err != nil {
		p.o.Log.Warn("a payment's outcome is unknown, and its sum stays reserved", "probe", probeID, "error", err)
	}
	if err != nil || outcome.State == chain.Pending {
		return Resolution{}, ErrUndecided
	}
	if outcome.State == chain.Settled {
		r.Transaction, r.Amount = outcome.Transaction.Hex(), outcome.Amount
	}
	// A batch on the pool is one transaction. The day's spend is locked before the balance, as in Open.
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO settlements (probe_id, amount, transaction, block_number, block_hash, resolved_at)
		VALUES ($1, $2, nullif($3, ''), $4, $5, $6) ON CONFLICT DO NOTHING`,
		probeID, r.Amount, r.Transaction, outcome.BlockNumber, outcome.BlockHash.Hex(), p.o.Clock.Now())
	if r.Transaction == "" {
		// The wallet has more than we noted, so it is due to be read again.
		batch.Queue(balances.Expiring(`SELECT $1::text AS wallet, $2::text AS network`), r.Wallet, r.Network)
	}
	return r.Resolution, p.o.DB.SendBatch(ctx, &batch).Close()
}

func (p *Pool) find(ctx context.Context, r receipt, hint string) (chain.Outcome, error) {
	reader := p.o.Chains[r.Network]
	if reader == nil {
		return chain.Outcome{}, fmt.Errorf("%s has no RPC URL in the config any more", r.Network)
	}
	return reader.Find(ctx, chain.Authorization{
		Payer: common.HexToAddress(r.Wallet), Nonce: common.HexToHash(r.Nonce),
		SignedAt: r.OpenedAt, ValidBefore: r.ValidBefore, StartBlock: r.StartBlock,
	}, hint)
}
