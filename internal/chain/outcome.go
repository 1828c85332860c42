package chain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/money"
)

// Authorization identifies a payment that may have been cashed.
type Authorization struct {
	Payer       common.Address
	Nonce       common.Hash
	SignedAt    time.Time
	ValidBefore time.Time
	// StartBlock was final before the signature existed.
	StartBlock uint64
}

// State is how far the chain has decided.
type State int

// The states of a payment.
const (
	Pending    State = iota // ask again later
	Settled                 // in a final block
	NotCharged              // can never settle
)

// Outcome is the chain's word on an authorization.
type Outcome struct {
	State State
	// BlockNumber and BlockHash name the final block that decides it.
	BlockNumber uint64
	BlockHash   common.Hash
	// The rest is set once the payment has been seen, final or not.
	Transaction common.Hash
	To          common.Address
	Amount      money.Amount
}

// Find asks what became of an authorization. The hint is the transaction that
// the seller named, if any; it saves calls and is never believed.
func (r *Reader) Find(ctx context.Context, a Authorization, hint string) (Outcome, error) {
	return ask(ctx, r, func(e *endpoint) (Outcome, error) {
		final, err := e.finalized(ctx)
		if err != nil || int64(final.Time) < a.SignedAt.Unix() {
			return Outcome{}, err
		}
		return e.find(ctx, a, hint, final)
	})
}

// Peek is Find for someone who is waiting: it looks at once, and so can show a
// payment that is not final yet.
func (r *Reader) Peek(ctx context.Context, a Authorization, hint string) (Outcome, error) {
	return ask(ctx, r, func(e *endpoint) (Outcome, error) {
		final, err := e.block(ctx, "finalized")
		if err != nil {
			return Outcome{}, err
		}
		return e.find(ctx, a, hint, final)
	})
}

func (e *endpoint) find(ctx context.Context, a Authorization, hint string, final Block) (Outcome, error) {
	if hint != "" {
		// Whatever is wrong with the hint, the search below still decides.
		if found, err := e.inTransaction(ctx, a, common.HexToHash(hint)); err == nil {
			return e.confirm(ctx, found, final)
		}
	}
	// The state is read at the head, which a pruned node still has. What is
	// unused there is unused in the final block below it.
	head, err := e.block(ctx, "latest")
	if err != nil {
		return Outcome{}, err
	}
	if head.Number < final.Number {
		return Outcome{}, errors.New("the node's head is behind its final block")
	}
	used, err := e.used(ctx, a, head)
	switch {
	case err != nil:
		return Outcome{}, err
	case !used && int64(final.Time) >= a.ValidBefore.Unix():
		return Outcome{State: NotCharged, BlockNumber: uint64(final.Number), BlockHash: final.Hash}, nil
	case !used:
		return Outcome{}, nil
	}
	event, err := e.findUse(ctx, a, uint64(head.Number))
	if err != nil {
		return Outcome{}, err
	}
	found := Outcome{State: NotCharged, BlockNumber: uint64(event.BlockNumber), BlockHash: event.BlockHash}
	if event.Topics[0] == authorizationUsed {
		if found, err = e.inTransaction(ctx, a, event.Transaction); err != nil {
			return Outcome{}, err
		}
	}
	return e.confirm(ctx, found, final)
}

func (e *endpoint) used(ctx context.Context, a Authorization, at Block) (bool, error) {
	result, err := call[hexutil.Bytes](ctx, e, "eth_call", e.tokenCall(authorizationState, addressWord(a.Payer), a.Nonce), at.Number)
	if err != nil {
		return false, err
	}
	state, err := number(result)
	return !state.IsZero(), err
}

// confirm lets an outcome stand only if its block is sealed, final, and the one
// that the chain has at that height.
func (e *endpoint) confirm(ctx context.Context, found Outcome, final Block) (Outcome, error) {
	if found.BlockHash == (common.Hash{}) || found.BlockNumber > uint64(final.Number) {
		found.State = Pending
		return found, nil
	}
	canonical, err := e.block(ctx, hexutil.EncodeUint64(found.BlockNumber))
	if err != nil {
		return Outcome{}, err
	}
	if canonical.Hash != found.BlockHash {
		return Outcome{}, fmt.Errorf("the node gave a receipt from an abandoned block %d", found.BlockNumber)
	}
	return found, nil
}
