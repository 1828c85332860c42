package wallets

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
)

// scanBatch is how many wallets are derived and read at a time.
const scanBatch = 200

// rediscover finds the seed's wallets that hold money, and records those that the
// database lacks, as retired.
//
// A swept wallet looks like one that was never used, so a run of empty ones does
// not show the end. The funding wallets do: each wallet that they filled took one
// of their transactions, and at most a poolful were never filled.
func (p *Pool) rediscover(ctx context.Context, atLeast int) error {
	end := p.maxSize()
	for _, network := range p.networks() {
		funders, err := p.book(network).Funders(ctx)
		if err != nil {
			return err
		}
		for _, f := range funders {
			end += int(f.Nonce)
		}
	}
	end = max(end, atLeast)
	for from := 0; from < end; from += scanBatch {
		p.o.Log.Info("looking for wallets", "done", from, "of", end)
		addresses, err := p.keys.Addresses(from, scanBatch)
		if err != nil {
			return err
		}
		for _, reader := range p.o.Chains {
			amounts, err := reader.Balances(ctx, addresses...)
			if err != nil {
				return err
			}
			for i, amount := range amounts {
				if amount.IsZero() {
					continue
				}
				end = max(end, from+i+1+p.maxSize())
				if err := p.adopt(ctx, addresses[i], from+i); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *Pool) adopt(ctx context.Context, address common.Address, derivation int) error {
	_, err := p.o.DB.Exec(ctx, `
		INSERT INTO wallets (address, contributor, derivation, serves_until, retired_at) VALUES ($1, $2, $3, $4, $4) ON CONFLICT DO NOTHING`,
		lower(address), p.keys.Contributor(address), derivation, p.o.Clock.Now())
	return err
}
