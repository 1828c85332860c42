package wallets

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
	"github.com/teppi/teppi/internal/pay/schedule"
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
}

// Open leases a wallet, reserves the budget, signs, and stores the receipt, in
// one transaction that also runs alongside. That function gets the wallet's
// public name, and what it wrote is undone if the payment is then refused.
//
// The signature is returned only if this call saw its commit succeed. After any
// other error than a Refusal the receipt may exist all the same; its signature
// is then gone for good, and the chain will show it as not charged.
func (p *Pool) Open(ctx context.Context, o Order, alongside func(tx pgx.Tx, contributor string) error) (eip3009.Signed, error) {
	if err := p.permitted(o.Want); err != nil {
		return eip3009.Signed{}, err
	}
	select {
	case p.leases <- struct{}{}:
		defer func() { <-p.leases }()
	case <-ctx.Done():
		return eip3009.Signed{}, ctx.Err()
	}
	for range schedule.MinEligible {
		if signed, err := p.tryOpen(ctx, o, alongside); !errors.Is(err, errUnfit) {
			return signed, err
		}
	}
	return eip3009.Signed{}, noWallet
}

func (p *Pool) tryOpen(ctx context.Context, o Order, alongside func(pgx.Tx, string) error) (eip3009.Signed, error) {
	reader := p.o.Chains[o.Network]
	start, err := reader.Current(ctx)
	if err != nil {
		return eip3009.Signed{}, p.unreachable(err)
	}
	var signed eip3009.Signed
	began, empty := p.o.Clock.Now(), false
	err = pgx.BeginFunc(ctx, p.o.DB, func(tx pgx.Tx) error {
		w, err := p.lease(ctx, tx, o.Want, began)
		if err != nil {
			return err
		}
		// The wallet has been idle for longer than any signature lives, so all of
		// its balance is free.
		left, err := reader.CurrentBalance(ctx, common.HexToAddress(w.Address))
		if err != nil {
			return p.unreachable(err)
		}
		var writes pgx.Batch
		empty = o.Quote.Exceeds(left)
		if !empty {
			// First, since receipts take turns from reserve to the commit.
			if err := alongside(tx, w.Contributor); err != nil {
				return err
			}
			if signed, err = p.reserve(ctx, tx, &writes, o, w, uint64(start.Number)); err != nil {
				return err
			}
			left = left.Sub(o.Quote)
		}
		p.queueBalances(&writes, o.Network, []string{w.Address}, []money.Amount{left})
		return tx.SendBatch(ctx, &writes).Close()
	})
	if err == nil && empty {
		err = errUnfit
	}
	if err != nil {
		return eip3009.Signed{}, err
	}
	restore.From(ctx).Save(ctx)
	reader.Expect(chain.Authorization{
		Payer: signed.From, Nonce: signed.Nonce, SignedAt: began, ValidBefore: time.Unix(signed.ValidBefore, 0), StartBlock: uint64(start.Number),
	})
	return signed, nil
}

// reserve signs and queues the receipt. Receipts take turns on the instance
// row, which makes the budgets and the count of eligible wallets exact, and
// lets a pause wait for a signature that is under way.
func (p *Pool) reserve(ctx context.Context, tx pgx.Tx, writes *pgx.Batch, o Order, w wallet, startBlock uint64) (eip3009.Signed, error) {
	key, err := p.keys.Key(w.Derivation)
	if err != nil {
		return eip3009.Signed{}, err
	}
	// This is pause.Hold, in one round trip with the reading that it protects.
	var turn pgx.Batch
	turn.Queue(`SELECT FROM instance FOR UPDATE`)
	// A probe that was due before a restore may have been paid since, with a receipt that is lost.
	var probe struct{ MayBePaid bool }
	postgres.QueueOne(&turn, &probe, `
		SELECT EXISTS (SELECT FROM probes p, reconciliations r WHERE p.id = $1 AND p.drawn_at <= r.stopped_at) AS may_be_paid`, o.ProbeID)
	asked := p.o.Clock.Now()
	m, err := p.readMeans(ctx, tx, &turn, o.Want, asked)
	// The budget may have been lowered while this payment waited for its turn.
	if err := cmp.Or(err, p.permitted(o.Want), m.afford(o.Want), p.affordFollowUp(o.Want, m.followUps), m.enoughWallets()); err != nil {
		return eip3009.Signed{}, err
	}
	now := p.o.Clock.Now()
	switch {
	case probe.MayBePaid:
		return eip3009.Signed{}, databaseBehind
	case now.Day() != asked.Day(), w.ServesUntil != nil && !w.ServesUntil.After(now):
		return eip3009.Signed{}, errUnfit
	case w.ServesUntil == nil && p.retiring():
		writes.Queue(`UPDATE wallets SET serves_until = $2 WHERE address = $1`, w.Address, now.Add(schedule.Service))
	}
	signed, err := eip3009.Sign(key, eip3009.Transfer{
		Rail: p.o.Chains[o.Network].Rail, To: o.PayTo, Amount: o.Quote, Validity: o.Validity, Version: o.Version,
	}, p.o.Budget.Current().PerCall.Amount, now)
	if err != nil {
		return eip3009.Signed{}, err
	}
	payload, err := signed.Payload()
	if err != nil {
		return eip3009.Signed{}, err
	}
	writes.Queue(`
		INSERT INTO receipts (payload_hash, probe_id, wallet, seller, network, pay_to, nonce, listed, quote, opened_at, valid_before, start_block)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
		digest.Of(payload), o.ProbeID, lower(signed.From), o.Seller, o.Network, lower(o.PayTo), signed.Nonce.Hex(),
		o.Listed, o.Quote, now, time.Unix(signed.ValidBefore, 0), startBlock)
	return signed, nil
}
