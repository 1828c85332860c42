package transfers

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// lastCall is how long before its expiry a transfer is no longer worth sending.
	lastCall = 30 * time.Second
	// usualGas is a little over what a transfer of USDC to a new account takes.
	usualGas = 120_000
)

// Balance is a wallet's USDC at a block.
type Balance struct {
	Wallet common.Address
	Amount money.Amount
	Block  uint64
}

// Balance reads a wallet at the newest block.
func (b Book) Balance(ctx context.Context, wallet common.Address) (Balance, error) {
	head, err := b.Chain.Head(ctx)
	if err != nil {
		return Balance{}, err
	}
	return b.balanceAt(ctx, wallet, head)
}

func (b Book) balanceAt(ctx context.Context, wallet common.Address, block chain.Block) (Balance, error) {
	held, err := b.Chain.BalancesAt(ctx, []common.Address{wallet}, block)
	if err != nil {
		return Balance{}, err
	}
	return Balance{Wallet: wallet, Amount: held[0], Block: uint64(block.Number)}, nil
}

// Funder is a funding wallet, less what this round has promised from it.
type Funder struct {
	Key     *ecdsa.PrivateKey
	Address common.Address
	USDC    money.Amount
	// Gas is in wei.
	Gas money.Amount
	// Nonce is the account nonce of its next transaction.
	Nonce uint64
}

// Round is one run of sending, from one reading of the chain.
type Round struct {
	Book
	Funders []*Funder
	final   uint64
	market  chain.Market
}

// Funders reads the funding wallets from the chain, and notes what they hold.
func (b Book) Funders(ctx context.Context) ([]*Funder, error) {
	head, err := b.Chain.Head(ctx)
	if err != nil {
		return nil, err
	}
	return b.fundersAt(ctx, head)
}

func (b Book) fundersAt(ctx context.Context, block chain.Block) ([]*Funder, error) {
	var funders []*Funder
	for _, key := range b.Keys {
		address := addressOf(key)
		held, err := b.balanceAt(ctx, address, block)
		if err != nil {
			return nil, err
		}
		gas, err := chain.Query[hexutil.Big](ctx, b.Chain, "eth_getBalance", address, block.Number)
		if err != nil {
			return nil, err
		}
		nonce, err := chain.Query[hexutil.Uint64](ctx, b.Chain, "eth_getTransactionCount", address, block.Number)
		if err != nil {
			return nil, err
		}
		f := &Funder{key, address, held.Amount, money.FromBig(gas.ToInt()), uint64(nonce)}
		if _, err := b.DB.Exec(ctx, `
			INSERT INTO funding_balances (wallet, network, amount, gas_wei, checked_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (wallet, network) DO UPDATE SET amount = EXCLUDED.amount, gas_wei = EXCLUDED.gas_wei, checked_at = EXCLUDED.checked_at`,
			Lower(address), b.network(), f.USDC, f.Gas, b.Clock.Now()); err != nil {
			return nil, err
		}
		funders = append(funders, f)
	}
	return funders, nil
}

// Begin reads the chain, and sends again whatever a crash, a low fee or a
// reorganisation has kept off it.
func (b Book) Begin(ctx context.Context) (*Round, error) {
	if paused, err := pause.Paused(ctx, b.DB); err != nil {
		return nil, err
	} else if paused {
		return nil, Paused
	}
	if err := b.UnlessBehind(ctx, b.DB); err != nil {
		return nil, err
	}
	final, err := b.Chain.Finalized(ctx)
	if err != nil {
		return nil, err
	}
	r := &Round{Book: b, final: uint64(final.Number)}
	if r.market, err = chain.ReadMarket(ctx, b.Chain); err != nil {
		return nil, err
	}
	if r.Funders, err = b.fundersAt(ctx, r.market.Head); err != nil {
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
		SELECT t.id, payer, payee, funder, amount, nonce, signature, valid_before, capped
		FROM transfers t LEFT JOIN LATERAL (
			SELECT account_nonce FROM carriers WHERE transfer_id = t.id ORDER BY id DESC LIMIT 1) newest ON true
		WHERE state = 'open' AND network = $1 AND funder = $2 AND coalesce(account_nonce >= $3, true)
		  AND valid_before > greatest($4::timestamptz, $5::timestamptz)
		ORDER BY account_nonce NULLS LAST, t.id`,
		r.network(), Lower(f.Address), f.Nonce, r.Clock.Now().Add(lastCall), r.market.Head.At().Add(lastCall))
	if err != nil {
		return err
	}
	for _, t := range waiting {
		// One that can't go now holds up no other, and expires at worst.
		if err := r.carry(ctx, f, t); err != nil && (!IsObstacle(err) || errors.Is(err, Paused)) {
			return err
		}
	}
	return nil
}

// GasAllowance is about the most that one transfer costs now, in USDC.
func (r *Round) GasAllowance() money.Amount {
	_, price := r.Funding.Coin(r.Chain.Rail)
	cost := new(big.Int).Mul(r.allowanceWei().Big(), price.Big())
	return money.FromBig(cost.Div(cost, big.NewInt(1e18))).Add(money.Units(1))
}

func (r *Round) allowanceWei() money.Amount { return money.FromBig(r.market.Limit).Times(usualGas) }

// Choose returns a funding wallet that has gas and at least this much USDC. It
// keeps to the one that the wallet has dealt with, since a second would be tied
// to the first on the chain. Otherwise it takes the richest.
func (r *Round) Choose(ctx context.Context, wallet common.Address, atLeast money.Amount) (*Funder, error) {
	able := slices.DeleteFunc(slices.Clone(r.Funders), func(f *Funder) bool { return atLeast.Exceeds(f.USDC) })
	if len(able) == 0 {
		return nil, Obstacle(fmt.Sprintf("the funding wallets lack USDC on %s: send some to %s", r.Chain.Rail.Name, r.Funders[0].Address))
	}
	first := able[0]
	able = slices.DeleteFunc(able, func(f *Funder) bool { return r.allowanceWei().Exceeds(f.Gas) })
	if len(able) == 0 {
		return nil, r.noGas(first)
	}
	former, err := postgres.Column[string](ctx, r.DB, `
		SELECT funder FROM transfers WHERE wallet = $1 AND network = $2 ORDER BY id DESC LIMIT 1`, Lower(wallet), r.network())
	if i := slices.IndexFunc(able, func(f *Funder) bool { return slices.Contains(former, Lower(f.Address)) }); i >= 0 {
		return able[i], nil
	}
	return slices.MaxFunc(able, func(a, b *Funder) int { return a.USDC.Cmp(b.USDC) }), err
}

func (r *Round) noGas(f *Funder) Obstacle {
	coin, _ := r.Funding.Coin(r.Chain.Rail)
	return Obstacle(fmt.Sprintf("the funding wallet lacks gas on %s: send a little %s to %s", r.Chain.Rail.Name, coin, f.Address))
}

// Seen is the balance of a funder at the start of the round.
func (r *Round) Seen(f *Funder) Balance {
	return Balance{f.Address, f.USDC, uint64(r.market.Head.Number)}
}
