// Package transfers moves USDC between our own wallets, at most once.
//
// A transfer is signed once, and stored before anyone sees it. The chain honours
// that signature once, so it can be sent again without moving money twice. A wallet
// has one open transfer at a time, and it ends only on a final block: settled, or
// expired unused. A funding wallet pays the gas, so a probe wallet needs none.
package transfers

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/pay"
)

// The obstacles that name no wallet.
const (
	Behind  pay.Obstacle = "the database may lack transfers that were made, as after a restore: run `teppi reconcile`"
	OverCap pay.Obstacle = "today's funding.per_day is spent: raise it, or wait for the next UTC day"
	Busy    pay.Obstacle = "an earlier transfer of the wallet is not final yet: try again later"
)

// Kind says what a transfer is for.
type Kind string

// The kinds of transfer.
const (
	TopUp      Kind = "top_up"
	Sweep      Kind = "sweep"
	Withdrawal Kind = "withdrawal"
)

// Book is the transfers on one network.
type Book struct {
	DB      *pgxpool.Pool
	Chain   *pay.Reader
	Clock   clock.Clock
	Funding config.Funding
	// Keys are the funding wallets that the network has, with nothing read of them yet.
	Keys []Funder
	// Rescue signs even though the database is behind. It is for the sweep that recovers the money of a lost database.
	Rescue bool
}

// Order is a transfer to be made.
type Order struct {
	Kind Kind
	From pay.Key
	// To is an address on the network.
	To     string
	Amount money.Amount
	// Close gets back the deposit of the wallet that is emptied.
	Close bool
	// Seen is the balance from which the amount was worked out.
	Seen Balance
	// Funder pays the gas.
	Funder *Funder
	// Capped holds the transfer and its gas to funding.per_day.
	Capped bool
}

// transfer is a stored one, with the network's own addresses.
type transfer struct {
	pay.Sealed
	Capped bool
}

// paymentColumns select a transfer t as a pay.Payment.
const paymentColumns = `'' AS method, address_on(payer, t.network) AS payer, address_on(payee, t.network) AS payee, nonce AS id, amount,
	opened_at AS signed_at, valid_before, start_block, notes`

// Send signs and stores a transfer, then sends it. If it fails after storing, a
// later round sends it or lets it expire.
func (r *Round) Send(ctx context.Context, o Order) error {
	sign, err := r.courier.Draft(ctx, pay.Move{From: o.From, Payee: o.To, Amount: o.Amount, Funder: &o.Funder.Funder, Close: o.Close})
	if err != nil {
		return err
	}
	var t transfer
	err = r.signing(ctx, func(tx pgx.Tx, now time.Time) (err error) {
		if t, err = r.open(ctx, tx, o, sign, now); err != nil || !o.Capped {
			return err
		}
		return r.withinCap(ctx, tx, now, r.GasAllowance())
	})
	if err != nil {
		return err
	}
	return r.carry(ctx, o.Funder, t)
}

func (r *Round) open(ctx context.Context, tx pgx.Tx, o Order, sign func(time.Time) (pay.Sealed, error), now time.Time) (transfer, error) {
	// A balance from before the wallet's last transfer would repeat it.
	var busy bool
	if err := tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM transfers WHERE wallet = $1 AND network = $2 AND (state = 'open' OR block_number > $3))`,
		o.Seen.Wallet, r.network(), o.Seen.Block).Scan(&busy); err != nil {
		return transfer{}, err
	} else if busy {
		return transfer{}, Busy
	}
	sealed, err := sign(now)
	if err != nil {
		return transfer{}, err
	}
	t := transfer{Sealed: sealed, Capped: o.Capped}
	err = tx.QueryRow(ctx, `
		INSERT INTO transfers (
			kind, network, payer, payee, funder, amount, nonce, signature, capped, opened_at, valid_before, start_block, notes)
		VALUES ($1, $2, wallet_of($3), wallet_of($4), $5, $6, $7, $8, $9, $10, $11, $12, $13) RETURNING id`,
		o.Kind, r.network(), t.Payer, t.Payee, o.Funder.Wallet, t.Amount, t.ID, t.Signature, t.Capped, now, t.ValidBefore, t.StartBlock, t.Notes,
	).Scan(&t.Number)
	return t, err
}

// signing runs whatever signs, in its turn and unless signing is paused. What it
// signs may be shown only if it returns nil.
func (b Book) signing(ctx context.Context, sign func(tx pgx.Tx, now time.Time) error) error {
	defer restore.From(ctx).Save(ctx)
	return pgx.BeginFunc(ctx, b.DB, func(tx pgx.Tx) error {
		if paused, err := pause.Hold(ctx, tx); err != nil {
			return err
		} else if paused {
			return pay.Paused
		}
		if err := b.UnlessBehind(ctx, tx); err != nil {
			return err
		}
		return sign(tx, b.Clock.Now())
	})
}

// UnlessBehind returns Behind while a restored database has yet to be reconciled.
func (b Book) UnlessBehind(ctx context.Context, q postgres.Querier) error {
	behind, err := restore.Behind(ctx, q)
	if err == nil && behind && !b.Rescue {
		return Behind
	}
	return err
}

// Room is what is left of the day's cap, on all networks together.
func (b Book) Room(ctx context.Context, q postgres.Querier, now time.Time) (money.Amount, error) {
	spent, err := postgres.Value[money.Amount](ctx, q, `SELECT top_ups + gas FROM funding_spend($1)`, now.UTC())
	return b.Funding.Current().PerDay.Sub(spent), err
}

func (b Book) withinCap(ctx context.Context, tx pgx.Tx, now time.Time, more money.Amount) error {
	room, err := b.Room(ctx, tx, now)
	if err == nil && more.Exceeds(room) {
		return OverCap
	}
	return err
}

func (b Book) network() string { return b.Chain.Rail.Network }
