package wallets

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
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
	pay.Payment
	Wallet, Network, Transaction string
	Resolved                     bool
	Taken                        money.Amount
}

func (r receipt) resolution() Resolution {
	return Resolution{Network: r.Network, PayTo: r.Payee, Transaction: r.Transaction, Amount: r.Taken}
}

// Resolve asks the chain about a probe's receipt, and settles or releases its
// reservation, once. The hint is the transaction that the seller named.
func (p *Pool) Resolve(ctx context.Context, probeID, hint string) (Resolution, error) {
	r, err := postgres.One[receipt](ctx, p.o.DB, `
		SELECT r.wallet, r.network, coalesce(s.transaction, '') AS transaction, coalesce(s.amount, 0) AS taken,
		       s.probe_id IS NOT NULL AS resolved, r.method, address_on(r.wallet, r.network) AS payer, r.pay_to AS payee, r.nonce AS id,
		       r.quote AS amount, r.opened_at AS signed_at, r.valid_before, r.start_block, r.notes
		FROM receipts r LEFT JOIN settlements s USING (probe_id) WHERE r.probe_id = $1`, probeID)
	if err != nil || r.Resolved {
		return r.resolution(), err
	}
	outcome, err := p.find(ctx, r, hint)
	if err != nil {
		p.o.Log.Warn("a payment's outcome is unknown, and its sum stays reserved", "probe", probeID, "error", err)
	}
	if err != nil || outcome.State == pay.Pending {
		return Resolution{}, ErrUndecided
	}
	if outcome.State == pay.Settled {
		r.Transaction, r.Taken = outcome.Transaction, outcome.Amount
	}
	// A batch on the pool is one transaction. The day's spend is locked before the balance, as in Open.
	// If a crash loses it, the chain is asked again. Whatever builds on it has a commit of its own, which takes this to the disk too.
	var batch pgx.Batch
	batch.Queue(lazyCommit)
	batch.Queue(`
		INSERT INTO settlements (probe_id, amount, transaction, block_number, block_hash, resolved_at)
		VALUES ($1, $2, nullif($3, ''), $4, $5, $6) ON CONFLICT DO NOTHING`,
		probeID, r.Taken, r.Transaction, outcome.BlockNumber, outcome.BlockHash, p.o.Clock.Now())
	if r.Amount.Exceeds(r.Taken) {
		// The wallet has more than we noted, so it is due to be read again.
		batch.Queue(balances.Expiring(`SELECT $1::text AS wallet, $2::text AS network`), r.Wallet, r.Network)
	}
	return r.resolution(), p.o.DB.SendBatch(ctx, &batch).Close()
}

func (p *Pool) find(ctx context.Context, r receipt, hint string) (pay.Outcome, error) {
	reader := p.o.Chains[r.Network]
	if reader == nil {
		return pay.Outcome{}, fmt.Errorf("%s has no RPC URL in the config any more", r.Network)
	}
	return reader.Find(ctx, r.Payment, hint)
}
