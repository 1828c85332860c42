package wallets

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/wallets/internal/balances"
)

// errUnfit means that a leased wallet holds less than the database believed, or
// that its day or the budget's has just ended.
var errUnfit = errors.New("the wallet cannot pay after all")

// Order is one probe's payment.
type Order struct {
	Want
	ProbeID string
	Listed  money.Amount
	// Validity is the seller's maxTimeoutSeconds, and Version its x402 version.
	Validity time.Duration
	Version  int
	// Method, Facilitator and Memo are those of the offer.
	Method, Facilitator, Memo string
}

// Open leases a wallet, reserves the budget, signs, and stores the receipt, in
// one transaction that also runs alongside. That function gets the wallet's
// public name, and what it wrote is undone if the payment is then refused.
//
// The signature is returned only if this call saw its commit succeed. After any
// other error than a Refusal the receipt may exist all the same; its signature
// is then gone for good, and the chain will show it as not charged.
func (p *Pool) Open(ctx context.Context, o Order, alongside func(tx pgx.Tx, contributor string) error) (pay.Signed, error) {
	if err := p.permitted(o.Want); err != nil {
		return pay.Signed{}, err
	}
	select {
	case p.leases <- struct{}{}:
		defer func() { <-p.leases }()
	case <-ctx.Done():
		return pay.Signed{}, ctx.Err()
	}
	for range schedule.MinEligible {
		if signed, err := p.tryOpen(ctx, o, alongside); !errors.Is(err, errUnfit) && !errors.Is(err, pay.ErrStale) {
			return signed, err
		}
	}
	return pay.Signed{}, noWallet
}

func (p *Pool) tryOpen(ctx context.Context, o Order, alongside func(pgx.Tx, string) error) (pay.Signed, error) {
	reader := p.o.Chains[o.Network]
	if err := reader.UpToDate(ctx); err != nil {
		return pay.Signed{}, p.unreachable(err)
	}
	var signed pay.Signed
	began, empty := p.o.Clock.Now(), false
	err := pgx.BeginFunc(ctx, p.o.DB, func(tx pgx.Tx) error {
		w, err := p.lease(ctx, tx, o.Want, began)
		if err != nil {
			return err
		}
		key, address, err := p.keyOn(reader.Rail.Family(), w.Derivation)
		if err != nil {
			return err
		}
		draft, err := reader.Prepare(ctx, address, pay.Terms{
			Method: o.Method, Payee: o.payee(), Amount: o.Quote, Validity: o.Validity, Version: o.Version, Facilitator: o.Facilitator, Memo: o.Memo,
		})
		if errors.Is(err, pay.ErrOwnAddress) {
			return ownAddress
		} else if err != nil {
			return p.unreachable(err)
		}
		// The wallet has been idle for longer than any signature lives, so all of its balance is free.
		left := draft.Held
		var writes pgx.Batch
		empty = o.Quote.Exceeds(left.Amount)
		if !empty {
			// First, since receipts take turns from reserve to the commit.
			if err := alongside(tx, w.Contributor); err != nil {
				return err
			}
			sign := func(now time.Time) (pay.Signed, error) {
				return draft.Sign(key, p.o.Budget.Current().PerCall.Amount, now)
			}
			if signed, err = p.reserve(ctx, tx, &writes, o, w, sign); err != nil {
				return err
			}
			left.Amount = left.Amount.Sub(o.Quote)
		}
		balances.QueueSet(&writes, o.Network, p.o.Clock.Now(), []string{w.Address}, left)
		return tx.SendBatch(ctx, &writes).Close()
	})
	if err == nil && empty {
		err = errUnfit
	}
	if err != nil {
		return pay.Signed{}, err
	}
	restore.From(ctx).Save(ctx)
	reader.Expect(signed.Payment)
	return signed, nil
}

// reserve signs and queues the receipt. Receipts take turns on the instance
// row, which makes the budgets and the count of eligible wallets exact, and
// lets a pause wait for a signature that is under way.
func (p *Pool) reserve(
	ctx context.Context, tx pgx.Tx, writes *pgx.Batch, o Order, w wallet, sign func(time.Time) (pay.Signed, error),
) (pay.Signed, error) {
	// This is pause.Hold, in one round trip with the reading that it protects.
	var turn pgx.Batch
	turn.Queue(`SELECT FROM instance FOR UPDATE`)
	// A probe that was due before a restore may have been paid since, with a receipt that is lost.
	var probe struct{ MayBePaid bool }
	postgres.QueueOne(&turn, &probe, `
		SELECT coalesce(max(stopped_at) >= (SELECT drawn_at FROM probes WHERE id = $1), false) AS may_be_paid FROM reconciliations`, o.ProbeID)
	asked := p.o.Clock.Now()
	m, err := p.readMeans(ctx, tx, &turn, o.Want, asked)
	// The budget may have been lowered while this payment waited for its turn.
	if err := cmp.Or(err, p.permitted(o.Want), m.afford(o.Want), p.affordFollowUp(o.Want, m.followUps), m.enoughWallets()); err != nil {
		return pay.Signed{}, err
	}
	now := p.o.Clock.Now()
	switch {
	case probe.MayBePaid:
		return pay.Signed{}, databaseBehind
	case now.Day() != asked.Day(), w.ServesUntil != nil && !w.ServesUntil.After(now):
		return pay.Signed{}, errUnfit
	case w.ServesUntil == nil && p.retiring():
		writes.Queue(`UPDATE wallets SET serves_until = $2 WHERE address = $1`, w.Address, now.Add(schedule.Service))
	}
	signed, err := sign(now)
	if err != nil {
		return pay.Signed{}, err
	}
	writes.Queue(`
		INSERT INTO receipts (
			payload_hash, probe_id, wallet, seller, network, method, pay_to, nonce, listed, quote, opened_at, valid_before, start_block, notes)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
		digest.Of(signed.Payload), o.ProbeID, w.Address, o.Seller, o.Network, signed.Method, signed.Payee, signed.ID,
		o.Listed, o.Quote, now, signed.ValidBefore, signed.StartBlock, signed.Notes)
	return signed, nil
}
