// Package transfers moves USDC between our own wallets, at most once.
//
// A transfer is one EIP-3009 authorization, stored before anyone sees it. The
// token honours its nonce once, so the transaction that carries it can be sent
// again, outbid or lost in a reorganisation without moving money twice. A wallet
// has one open transfer at a time, and it ends only on a final block: settled, or
// expired unused. A funding wallet pays the gas, so a probe wallet needs none.
package transfers

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

// Obstacle is a reason for not sending that is no failure. It names its remedy.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// The obstacles that name no wallet.
const (
	Paused  Obstacle = "signing is paused: `teppi resume` starts it again"
	Behind  Obstacle = "the database may lack transfers that were made, as after a restore: run `teppi reconcile`"
	OverCap Obstacle = "today's funding.per_day is spent: raise it, or wait for the next UTC day"
	Busy    Obstacle = "an earlier transfer of the wallet is not final yet: try again later"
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
	Chain   *chain.Reader
	Clock   clock.Clock
	Funding config.Funding
	// Keys are those of the funding wallets.
	Keys []*ecdsa.PrivateKey
	// Rescue signs even though the database is behind. It is for the sweep that recovers the money of a lost database.
	Rescue bool
}

// Order is a transfer to be made.
type Order struct {
	Kind   Kind
	From   *ecdsa.PrivateKey
	To     common.Address
	Amount money.Amount
	// Seen is the balance from which the amount was worked out.
	Seen Balance
	// Funder pays the gas.
	Funder *Funder
	// Capped holds the transfer and its gas to funding.per_day.
	Capped bool
}

// transfer is a stored authorization.
type transfer struct {
	ID                   int64
	Payer, Payee, Funder string
	Amount               money.Amount
	Nonce                string
	Signature            []byte
	ValidBefore          time.Time
	Capped               bool
}

func (t transfer) callData() []byte {
	return chain.TransferData(eip3009.Signed{
		From: common.HexToAddress(t.Payer), To: common.HexToAddress(t.Payee), Amount: t.Amount,
		ValidBefore: t.ValidBefore.Unix(), Nonce: common.HexToHash(t.Nonce), Signature: t.Signature,
	})
}

// Send signs and stores a transfer, then sends it. If it fails after storing, a
// later round sends it or lets it expire.
func (r *Round) Send(ctx context.Context, o Order) error {
	var t transfer
	err := r.signing(ctx, func(tx pgx.Tx, now time.Time) (err error) {
		if t, err = r.open(ctx, tx, o, now); err != nil || !o.Capped {
			return err
		}
		return r.withinCap(ctx, tx, now, r.GasAllowance())
	})
	if err != nil {
		return err
	}
	return r.carry(ctx, o.Funder, t)
}

func (r *Round) open(ctx context.Context, tx pgx.Tx, o Order, now time.Time) (transfer, error) {
	// A balance from before the wallet's last transfer would repeat it.
	var busy bool
	if err := tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM transfers WHERE wallet = $1 AND network = $2 AND (state = 'open' OR block_number > $3))`,
		Lower(o.Seen.Wallet), r.network(), o.Seen.Block).Scan(&busy); err != nil {
		return transfer{}, err
	} else if busy {
		return transfer{}, Busy
	}
	terms := eip3009.Transfer{Rail: r.Chain.Rail, To: o.To, Amount: o.Amount, Validity: eip3009.MaxValidity}
	signed, err := eip3009.Sign(o.From, terms, o.Amount, now)
	if err != nil {
		return transfer{}, err
	}
	t := transfer{
		Payer: Lower(signed.From), Payee: Lower(o.To), Funder: Lower(o.Funder.Address), Amount: o.Amount,
		Nonce: signed.Nonce.Hex(), Signature: signed.Signature, ValidBefore: time.Unix(signed.ValidBefore, 0), Capped: o.Capped,
	}
	err = tx.QueryRow(ctx, `
		INSERT INTO transfers (kind, network, payer, payee, funder, amount, nonce, signature, capped, opened_at, valid_before, start_block)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING id`,
		o.Kind, r.network(), t.Payer, t.Payee, t.Funder, t.Amount, t.Nonce, t.Signature, t.Capped, now, t.ValidBefore, r.final).Scan(&t.ID)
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
			return Paused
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

// IsObstacle reports whether err is an Obstacle.
func IsObstacle(err error) bool {
	_, is := errors.AsType[Obstacle](err)
	return is
}

// Lower is an address as the database spells it.
func Lower(address common.Address) string { return strings.ToLower(address.Hex()) }

func addressOf(key *ecdsa.PrivateKey) common.Address { return crypto.PubkeyToAddress(key.PublicKey) }
