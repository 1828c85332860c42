package chain

import (
	"context"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay/permit2"
)

// Current is Finalized for one who is about to sign.
func (c *Client) Current(ctx context.Context) (Block, error) {
	return current(ctx, c, func(_ session, final Block) (Block, error) { return final, nil })
}

// Standing is what a wallet is about to sign from.
type Standing struct {
	Final Block
	Held  money.Amount
	// These are read only for Permit2: what the token lets it spend, and the number of the wallet's next EIP-2612 permit.
	Allowance   money.Amount
	PermitNonce *big.Int
}

// Standing reads a wallet at the newest block, for one who is about to sign.
func (r *Reader) Standing(ctx context.Context, wallet common.Address, forPermit2 bool) (Standing, error) {
	return current(ctx, r.Client, func(s session, final Block) (Standing, error) {
		reads := []CallArgs{s.tokenCall(balanceOf, AddressWord(wallet))}
		if forPermit2 {
			reads = append(reads, s.tokenCall(allowance, AddressWord(wallet), AddressWord(permit2.Contract)),
				s.tokenCall(nonces, AddressWord(wallet)))
		}
		numbers, err := s.numbers(ctx, reads, "latest")
		if err != nil {
			return Standing{}, err
		}
		standing := Standing{Final: final, Held: money.FromAtomic(numbers[0], s.rail.Decimals)}
		if forPermit2 {
			standing.Allowance, standing.PermitNonce = money.FromAtomic(numbers[1], s.rail.Decimals), numbers[2]
		}
		return standing, nil
	})
}

// current takes no answer from a lagging endpoint, even if there is no other. One
// that has stopped syncing would show an empty wallet as full.
func current[T any](ctx context.Context, c *Client, question func(session, Block) (T, error)) (T, error) {
	answer, err := ask(ctx, c, func(s session) (*T, error) {
		final, err := s.finalized(ctx)
		if err != nil {
			return nil, err
		}
		if final.lagging {
			return nil, errLagging
		}
		answer, err := question(s, final.Block)
		return &answer, err
	})
	if err == nil && answer == nil {
		err = fmt.Errorf("each %s endpoint that answers is out of date: %w", c.endpoints[0].rail.Name, errLagging)
	}
	if err != nil {
		return *new(T), err
	}
	return *answer, nil
}
