package chain

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
)

// Current is Finalized for one who is about to sign.
func (r *Reader) Current(ctx context.Context) (Block, error) {
	return current(ctx, r, func(_ session, final Block) (Block, error) { return final, nil })
}

// CurrentBalance is a wallet's USDC, for one who is about to sign.
func (r *Reader) CurrentBalance(ctx context.Context, wallet common.Address) (money.Amount, error) {
	held, err := current(ctx, r, func(s session, _ Block) ([]money.Amount, error) {
		return s.balances(ctx, []common.Address{wallet}, "latest")
	})
	if err != nil {
		return money.Amount{}, err
	}
	return held[0], nil
}

// current takes no answer from a lagging endpoint, even if there is no other. One
// that has stopped syncing would show an empty wallet as full.
func current[T any](ctx context.Context, r *Reader, question func(session, Block) (T, error)) (T, error) {
	answer, err := ask(ctx, r.Client, func(s session) (*T, error) {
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
		err = fmt.Errorf("each %s endpoint that answers is out of date: %w", r.Rail.Name, errLagging)
	}
	if err != nil {
		return *new(T), err
	}
	return *answer, nil
}
