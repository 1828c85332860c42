package wallets

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// scanBatch is how many wallets are derived and read at a time.
const scanBatch = 200

// rediscover records, as retired, every wallet that the database lacks and that
// may have been used, since sellers may know it. It returns how many it searched.
//
// A swept wallet looks like one that was never used, so a run of empty ones does
// not show the end. The funding wallets do: each wallet that they filled took one
// of their transactions, and at most a poolful were never filled.
func (p *Pool) rediscover(ctx context.Context, atLeast int, report *Report) (searched int, err error) {
	used := p.maxSize()
	for _, reader := range p.o.Chains {
		for _, f := range p.funders[reader.Rail.Family()] {
			sent, err := reader.Activity(ctx, f.Address)
			if atLeast > 0 && pay.IsObstacle(err) {
				err = nil // the operator has said how far to search
			}
			if err := report.note(err); err != nil {
				return 0, err
			}
			used += sent
		}
	}
	var all []common.Address
	// The poolful beyond is where an earlier recovery would have begun anew.
	for len(all) < max(used+p.maxSize(), atLeast) {
		p.o.Log.Info("looking for wallets", "done", len(all), "of", max(used+p.maxSize(), atLeast))
		addresses, err := p.keys.Addresses(len(all), scanBatch)
		if err != nil {
			return 0, err
		}
		for _, reader := range p.o.Chains {
			_, held, err := p.readDerived(ctx, reader, len(all), scanBatch)
			if err != nil {
				return 0, err
			}
			for i, h := range held {
				if !h.IsZero() {
					used = max(used, len(all)+i+1)
				}
			}
		}
		all = append(all, addresses...)
	}
	return len(all), p.adopt(ctx, all[:used])
}

// adopt takes the seed's first wallets, in order.
func (p *Pool) adopt(ctx context.Context, wallets []common.Address) error {
	addresses, contributors := p.names(wallets)
	return pgx.BeginFunc(ctx, p.o.DB, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO wallets (address, contributor, derivation, serves_until, retired_at)
			SELECT address, contributor, n - 1, $3, $3 FROM unnest($1::text[], $2::text[]) WITH ORDINALITY w (address, contributor, n)
			ON CONFLICT DO NOTHING`, addresses, contributors, p.o.Clock.Now())
		if err != nil {
			return err
		}
		return p.enrol(ctx, tx)
	})
}

// FindLostWallets records, as retired, the wallets that a restored database lacks, up to the
// last that holds money or is among the given payees. It reports whether there were any.
func (p *Pool) FindLostWallets(ctx context.Context, payees []string) (found bool, err error) {
	known, err := postgres.Value[int](ctx, p.o.DB, `SELECT coalesce(max(derivation) + 1, 0) FROM wallets`)
	if err != nil {
		return false, err
	}
	last := -1
	for _, reader := range p.o.Chains {
		candidates, held, err := p.readDerived(ctx, reader, known, p.maxSize())
		if err != nil {
			return false, err
		}
		for i, h := range held {
			if !h.IsZero() || slices.Contains(payees, candidates[i]) {
				last = max(last, i)
			}
		}
	}
	if last < 0 {
		return false, nil
	}
	all, err := p.keys.Addresses(0, known+last+1)
	if err != nil {
		return false, err
	}
	return true, p.adopt(ctx, all)
}
