package chain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
)

// Authorization identifies a payment that may have been cashed.
type Authorization struct {
	Payer       common.Address
	Nonce       common.Hash
	SignedAt    time.Time
	ValidBefore time.Time
	// StartBlock was final before the signature existed.
	StartBlock uint64
	// Permit2 logs no nonce, so a payment through it is told by its payee and its transaction's input.
	Permit2 bool
	Payee   common.Address
}

// Outcome is the chain's word on an authorization.
type Outcome struct {
	State pay.State
	// BlockNumber and BlockHash name the final block that decides it.
	BlockNumber uint64
	BlockHash   common.Hash
	// The rest is set once the payment has been seen, final or not.
	Transaction common.Hash
	To          common.Address
	Amount      money.Amount
}

// searches is how many shared searches a caller sits through before it asks alone.
const searches = 8

// explains reports whether an outflow is the use of this authorization.
func (a Authorization) explains(f Outflow) bool { return f.From == a.Payer && f.Nonce == a.Nonce }

// couldBe reports whether an outflow is of the kind that this authorization makes through Permit2. That is
// no proof, unless the nonce is known to be used. Anyone can have the token log a transfer of nothing, so those are left out.
func (a Authorization) couldBe(f Outflow) bool {
	return a.Permit2 && f.From == a.Payer && f.To == a.Payee && f.Nonce == (common.Hash{}) && !f.Amount.IsZero() &&
		(f.BlockNumber >= a.StartBlock || f.BlockHash == (common.Hash{}))
}

// within reports whether the outflow claims a sealed block no later than this one.
func (f Outflow) within(b Block) bool {
	return f.BlockHash != (common.Hash{}) && f.BlockNumber > 0 && f.BlockNumber <= uint64(b.Number)
}

// outcome is what the outflow means if its block is final.
func (f Outflow) outcome() Outcome {
	if f.cancelled {
		return Outcome{State: pay.NotCharged, BlockNumber: f.BlockNumber, BlockHash: f.BlockHash}
	}
	return Outcome{pay.Settled, f.BlockNumber, f.BlockHash, f.Transaction, f.To, f.Amount}
}

func (f Outflow) pending() Outcome {
	o := f.outcome()
	o.State = pay.Pending
	return o
}

// Find asks what became of an authorization. The hint is the transaction that
// the seller named, if any; it saves calls and is never believed.
func (r *Reader) Find(ctx context.Context, a Authorization, hint string) (Outcome, error) {
	r.Expect(a)
	outcome, err := r.decide(ctx, session.finalized, func(s session, final Block) (Outcome, error) {
		if !final.reached(a.SignedAt) {
			return Outcome{}, nil
		}
		if a.Permit2 {
			return s.find(ctx, a, hint, final)
		}
		for range searches {
			known := r.watched.add(a, r.clock.Now())
			if known.found.State != pay.Pending || known.searched.Number >= final.Number && !final.reached(a.ValidBefore) {
				return known.found, nil
			}
			// Some providers refuse such searches, and a receipt may still do.
			if searched, err := r.watched.search(ctx, s, a, final); err != nil && !errors.Is(err, errNoLogs) && !behind(err) {
				return Outcome{}, err
			} else if err != nil || !searched {
				break
			}
		}
		// A search may have ended since we last looked.
		if known := r.watched.add(a, r.clock.Now()); known.found.State != pay.Pending {
			return known.found, nil
		}
		return s.find(ctx, a, hint, final)
	})
	if outcome.State != pay.Pending {
		r.watched.remove(a)
	}
	return outcome, err
}

// Peek is Find for someone who is waiting: it looks at once, and so can show a
// payment that is not final yet.
func (r *Reader) Peek(ctx context.Context, a Authorization, hint string) (Outcome, error) {
	return r.decide(ctx, session.readFinal, func(s session, final Block) (Outcome, error) { return s.find(ctx, a, hint, final) })
}

// decide takes a decision from any endpoint, but "pending" from a lagging one
// only if no other knows better.
func (r *Reader) decide(
	ctx context.Context, read func(session, context.Context) (reading, error), find func(session, Block) (Outcome, error),
) (Outcome, error) {
	return ask(ctx, r.Client, func(s session) (Outcome, error) {
		final, err := read(s, ctx)
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := find(s, final.Block)
		if err == nil && outcome.State == pay.Pending {
			err = final.caveat()
		}
		return outcome, err
	})
}

// find asks about one payment alone.
func (s session) find(ctx context.Context, a Authorization, hint string, final Block) (Outcome, error) {
	// Whatever is wrong with the hint or its receipt, the token's state still decides.
	if flow, ok := s.inTransaction(ctx, a, hint); ok {
		if !flow.within(final) && !final.reached(a.ValidBefore) {
			return flow.pending(), nil
		}
		if flow.within(final) && s.confirm(ctx, flow) == nil {
			return flow.outcome(), nil
		}
	}
	// The state is read at the head, which a pruned node still has. What is
	// unused there is unused in the final block below it. The head goes by number,
	// so that a lagging node behind the same URL must refuse to answer.
	head, err := s.blockFrom(ctx, "latest", final.Number)
	if err != nil {
		return Outcome{}, err
	}
	if head.Number == final.Number && head.Hash != final.Hash {
		return Outcome{}, errors.New("the node's head is not on the chain of its final block")
	}
	used, err := s.used(ctx, uint64(head.Number), a)
	switch {
	case err != nil:
		return Outcome{}, err
	case used[0]:
		return s.findUse(ctx, a, final, head)
	case final.reached(a.ValidBefore):
		return Outcome{State: pay.NotCharged, BlockNumber: uint64(final.Number), BlockHash: final.Hash}, nil
	}
	return Outcome{}, nil
}

func (s session) inTransaction(ctx context.Context, a Authorization, hint string) (Outflow, bool) {
	var transaction common.Hash
	if transaction.UnmarshalText([]byte(hint)) != nil {
		return Outflow{}, false
	}
	r, err := call[*receipt](ctx, s, "eth_getTransactionReceipt", transaction)
	if err != nil || r == nil {
		return Outflow{}, false
	}
	flows, _ := outflows(s.rail, r.Logs)
	use, err := s.pickUse(ctx, a, flows, proven)
	return use, err == nil
}

// confirm fails unless the chain has the outflow's block at that height. A
// provider may go on serving a receipt from an abandoned one.
func (s session) confirm(ctx context.Context, f Outflow) error {
	b, err := s.block(ctx, hexutil.EncodeUint64(f.BlockNumber))
	if err == nil && b.Hash != f.BlockHash {
		return fmt.Errorf("the node does not confirm block %d, in which the authorization was used", f.BlockNumber)
	}
	return err
}

// findUse decides an authorization that is spent at the head.
func (s session) findUse(ctx context.Context, a Authorization, final, head Block) (Outcome, error) {
	use, err := s.locate(ctx, a, head)
	switch {
	case err != nil:
		return Outcome{}, err
	case !use.within(final):
		return use.pending(), nil
	}
	if err := s.confirm(ctx, use); err != nil {
		return Outcome{}, err
	}
	return use.outcome(), nil
}
