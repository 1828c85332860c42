package transfers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// lastCall is how long before its expiry a transfer is no longer worth sending.
const lastCall = 30 * time.Second

// Balance is what a wallet held at a block.
type Balance struct {
	pay.Balance
	// Wallet is its name in the database.
	Wallet string
	Block  uint64
}

// Funder is a funding wallet, less what this round has promised from it.
type Funder struct {
	pay.Funder
	// Wallet is its name in the database.
	Wallet string
}

// Round is one run of sending, from one reading of the chain.
type Round struct {
	Book
	Funders []*Funder
	courier pay.Round
}

// Funders reads the funding wallets from the chain, and notes what they hold.
func (b Book) Funders(ctx context.Context) ([]*Funder, error) {
	return b.readFunders(ctx, func(funders []*pay.Funder) error { return b.Chain.ReadFunders(ctx, funders) })
}

func (b Book) readFunders(ctx context.Context, read func([]*pay.Funder) error) (funders []*Funder, err error) {
	var unread []*pay.Funder
	for _, f := range b.Keys {
		funders, unread = append(funders, &f), append(unread, &f.Funder)
	}
	if err := read(unread); err != nil {
		return nil, err
	}
	var batch pgx.Batch
	for _, f := range funders {
		batch.Queue(`
			INSERT INTO funding_balances (wallet, network, amount, gas_wei, checked_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (wallet, network) DO UPDATE SET amount = EXCLUDED.amount, gas_wei = EXCLUDED.gas_wei, checked_at = EXCLUDED.checked_at`,
			f.Wallet, b.network(), f.USDC, f.Gas, b.Clock.Now())
	}
	return funders, b.DB.SendBatch(ctx, &batch).Close()
}

// Begin reads the chain, and sends again whatever a crash, a low fee or a
// reorganisation has kept off it.
func (b Book) Begin(ctx context.Context) (*Round, error) {
	if paused, err := pause.Paused(ctx, b.DB); err != nil {
		return nil, err
	} else if paused {
		return nil, pay.Paused
	}
	if err := b.UnlessBehind(ctx, b.DB); err != nil {
		return nil, err
	}
	r := &Round{Book: b}
	var err error
	r.Funders, err = b.readFunders(ctx, func(funders []*pay.Funder) (err error) {
		r.courier, err = b.Chain.BeginRound(ctx, funders)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, f := range r.Funders {
		if err := r.resend(ctx, f); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// resend lines up a funder's transfers that are in no block and can still settle.
func (r *Round) resend(ctx context.Context, f *Funder) error {
	waiting, err := postgres.All[transfer](ctx, r.DB, `
		SELECT t.id AS number, signature, capped, `+paymentColumns+`
		FROM transfers t LEFT JOIN LATERAL (
			SELECT account_nonce FROM carriers WHERE transfer_id = t.id ORDER BY id DESC LIMIT 1) newest ON true
		WHERE state = 'open' AND network = $1 AND funder = $2 AND coalesce(account_nonce >= $3, true)
		  AND valid_before > greatest($4::timestamptz, $5::timestamptz)
		ORDER BY account_nonce NULLS LAST, t.id`,
		r.network(), f.Wallet, f.NextTurn, r.Clock.Now().Add(lastCall), r.courier.Head.At.Add(lastCall))
	if err != nil {
		return err
	}
	for _, t := range waiting {
		// One that can't go now holds up no other, and expires at worst.
		if err := r.carry(ctx, f, t); err != nil && (!pay.IsObstacle(err) || errors.Is(err, pay.Paused)) {
			return err
		}
	}
	return nil
}

// GasAllowance is about the most that one transfer costs now, in USDC.
func (r *Round) GasAllowance() money.Amount {
	_, price := r.Funding.Coin(r.Chain.Rail)
	return pay.GasValue(r.courier.Allowance, price)
}

// Choose returns a funding wallet that has gas and at least this much USDC. It
// keeps to the one that the wallet has dealt with, since a second would be tied
// to the first on the chain. Otherwise it takes the richest.
func (r *Round) Choose(ctx context.Context, wallet string, atLeast money.Amount) (*Funder, error) {
	able := slices.DeleteFunc(slices.Clone(r.Funders), func(f *Funder) bool { return atLeast.Exceeds(f.USDC) })
	if len(able) == 0 {
		return nil, pay.Obstacle(fmt.Sprintf("the funding wallets lack USDC on %s: send some to %s",
			r.Chain.Rail.Name, rails.Display(r.Funders[0].Address)))
	}
	first := able[0]
	able = slices.DeleteFunc(able, func(f *Funder) bool { return r.courier.Least.Exceeds(f.Gas) })
	if len(able) == 0 {
		return nil, pay.NoGas(r.Chain.Rail, &first.Funder)
	}
	former, err := postgres.Column[string](ctx, r.DB, `
		SELECT funder FROM transfers WHERE wallet = $1 AND network = $2 ORDER BY id DESC LIMIT 1`, wallet, r.network())
	if i := slices.IndexFunc(able, func(f *Funder) bool { return slices.Contains(former, f.Wallet) }); i >= 0 {
		return able[i], nil
	}
	return slices.MaxFunc(able, func(a, b *Funder) int { return a.USDC.Cmp(b.USDC) }), err
}

// Seen is the balance of a funder at the start of the round.
func (r *Round) Seen(f *Funder) Balance {
	return Balance{Balance: pay.Balance{Amount: f.USDC}, Wallet: f.Wallet, Block: r.courier.Head.Number}
}
