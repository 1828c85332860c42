package wallets

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/jobs"
	"github.com/teppi/teppi/internal/money"
	"github.com/teppi/teppi/internal/postgres"
)

// balancesPerRound bounds the RPC calls of one periodic refresh, for each network.
const balancesPerRound = 200

// Status is one wallet, for the operator's eyes only.
type Status struct {
	Address common.Address `json:"address"`
	// Balances holds USDC by network.
	Balances map[string]money.Amount `json:"balances"`
	// RestsUntil is null once it has rested.
	RestsUntil *time.Time `json:"rests_until"`
	Retired    bool       `json:"retired"`
}

// Register adds the pool's periodic work.
func (p *Pool) Register(workers *river.Workers) []*river.PeriodicJob {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[jobs.Balances]) error {
		// A low wallet is read often, since the operator may be funding it.
		now := p.o.Clock.Now()
		if err := p.refresh(ctx, now.Add(-time.Minute), now.Add(-24*time.Hour), balancesPerRound); err != nil {
			return err
		}
		return jobs.Finish(ctx, p.o.DB, job, func(pgx.Tx) error { return nil })
	}))
	return []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(30*time.Second), func() (river.JobArgs, *river.InsertOpts) {
		return jobs.Balances{}, &river.InsertOpts{Queue: jobs.ChoreQueue, MaxAttempts: 1}
	}, &river.PeriodicJobOpts{RunOnStart: true})}
}

// Status reads every balance from the chain, and lists the wallets.
func (p *Pool) Status(ctx context.Context) ([]Status, error) {
	now := p.o.Clock.Now()
	if err := p.refresh(ctx, now, now, math.MaxInt32); err != nil {
		return nil, err
	}
	return postgres.All[Status](ctx, p.o.DB, `
		SELECT decode(substr(address, 3), 'hex'),
		       coalesce((SELECT json_object_agg(network, amount::text) FROM balances WHERE wallet = address), '{}'),
		       CASE WHEN last_used_at + $2 > $1 THEN last_used_at + $2 END, retired_at IS NOT NULL
		FROM wallets ORDER BY derivation`, now, rest)
}

// refresh reads the low wallets not read since lowSince, and the others not read
// since anySince, the longest unread first.
func (p *Pool) refresh(ctx context.Context, lowSince, anySince time.Time, most int) error {
	var failures []error
	for network, reader := range p.o.Chains {
		due, err := postgres.Column[string](ctx, p.o.DB, `
			SELECT w.address FROM wallets w LEFT JOIN balances b ON b.wallet = w.address AND b.network = $1
			WHERE w.retired_at IS NULL AND (b.wallet IS NULL OR b.checked_at <= $3 OR b.checked_at <= $2 AND b.amount < $4)
			ORDER BY b.checked_at NULLS FIRST LIMIT $5`, network, lowSince, anySince, p.o.Budget.PerCall.Amount, most)
		if err != nil {
			return err
		}
		addresses := make([]common.Address, len(due))
		for i, address := range due {
			addresses[i] = common.HexToAddress(address)
		}
		amounts, err := reader.Balances(ctx, addresses...)
		if err == nil {
			err = p.noteBalances(ctx, p.o.DB, network, due, amounts)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (p *Pool) noteBalances(ctx context.Context, q postgres.Querier, network string, wallets []string, amounts []money.Amount) error {
	digits := make([]string, len(amounts))
	for i, amount := range amounts {
		digits[i] = amount.String()
	}
	_, err := q.Exec(ctx, `
		INSERT INTO balances SELECT wallet, $1, amount::numeric, $2 FROM unnest($3::text[], $4::text[]) b (wallet, amount) ORDER BY wallet
		ON CONFLICT (wallet, network) DO UPDATE SET amount = EXCLUDED.amount, checked_at = EXCLUDED.checked_at`,
		network, p.o.Clock.Now(), wallets, digits)
	return err
}
