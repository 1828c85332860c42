package chain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

const (
	// shortSearch is how many pieces of a log search cost about as much as a bisection.
	shortSearch = 6
	// clockSkew is how far before its signature, by our clock, a payment is looked for.
	clockSkew = time.Minute
)

var errNotShown = errors.New("the node does not show its use")

// locate finds where an authorization that is spent at the head was used. Providers
// differ in what they serve, so it tries each way in turn, the cheapest first.
func (s session) locate(ctx context.Context, a Authorization, head Block) (Outflow, error) {
	ways := []func(context.Context, Authorization, Block) (Outflow, error){s.locateByState, s.locateByLogs, s.locateByTime}
	// The state names the very block of a payment through Permit2, however its transaction was made.
	if !a.Permit2 && s.pieces(a.StartBlock, head) <= shortSearch {
		ways[0], ways[1] = ways[1], ways[0]
	}
	var failures []error
	for _, way := range ways {
		use, err := way(ctx, a, head)
		if err == nil || !refused(err) && !behind(err) && !isAny(err, errNoLogs, errNoState, errNotShown) {
			return use, err
		}
		failures = append(failures, err)
	}
	// The causes are given only in words, so that no caller takes this for one of them.
	return Outflow{}, fmt.Errorf("the authorization is used, but its transaction was not found: %s", errors.Join(failures...).Error())
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

func (a Authorization) useIn(flows []Outflow) (Outflow, error) {
	if i := slices.IndexFunc(flows, a.explains); i >= 0 {
		return flows[i], nil
	}
	return Outflow{}, errNotShown
}

func (a Authorization) mayExplain(f Outflow) bool { return a.explains(f) || a.couldBe(f) }

func (s session) locateByLogs(ctx context.Context, a Authorization, head Block) (Outflow, error) {
	search := logSearch{wallets: []common.Address{a.Payer}, from: a.StartBlock, anchor: head}
	if a.Permit2 {
		// Every transfer that could be its own must be seen, so the search does not stop at the first, but at its deadline.
		last, err := s.firstBlockAt(ctx, a, a.ValidBefore, head)
		if err != nil {
			return Outflow{}, err
		}
		if search.anchor, err = s.block(ctx, hexutil.EncodeUint64(last)); err != nil {
			return Outflow{}, err
		}
	}
	var all []Outflow
	err := s.scan(ctx, search, func(flows []Outflow, _ uint64) bool {
		all = append(all, flows...)
		return slices.ContainsFunc(flows, a.explains)
	})
	if err != nil {
		return Outflow{}, err
	}
	return s.pickUse(ctx, a, all, opaque)
}

// locateByState bisects for the block in which the token first has the authorization as used.
func (s session) locateByState(ctx context.Context, a Authorization, head Block) (Outflow, error) {
	block, err := firstBlock(a.StartBlock, uint64(head.Number), func(block uint64) (bool, error) {
		used, err := s.used(ctx, block, a)
		return used[0], err
	})
	if err != nil {
		return Outflow{}, err
	}
	flows, err := s.transfersAt(ctx, block, []common.Address{a.Payer}, func(flows []Outflow) bool {
		return slices.ContainsFunc(flows, a.mayExplain)
	})
	if err != nil {
		return Outflow{}, err
	}
	return s.pickUse(ctx, a, flows, opaque)
}

// firstBlockAt finds the first block since an authorization's start that was made at or after t, or else the head.
func (s session) firstBlockAt(ctx context.Context, a Authorization, t time.Time, head Block) (uint64, error) {
	return firstBlock(a.StartBlock, uint64(head.Number), func(block uint64) (bool, error) {
		b, err := s.block(ctx, hexutil.EncodeUint64(block))
		return b.reached(t), err
	})
}

// locateByTime reads each block that was made while the authorization was valid.
// It needs neither logs nor old state.
func (s session) locateByTime(ctx context.Context, a Authorization, head Block) (Outflow, error) {
	first, err := s.firstBlockAt(ctx, a, a.SignedAt.Add(-clockSkew), head)
	if err != nil {
		return Outflow{}, err
	}
	last, err := s.firstBlockAt(ctx, a, a.ValidBefore, head)
	if err != nil {
		return Outflow{}, err
	}
	var possible []Outflow
	for block := first; block <= last; block++ {
		// The transaction that carries an authorization names its payer, so no other need be read.
		flows, err := s.transfersAt(ctx, block, []common.Address{a.Payer}, func([]Outflow) bool { return true })
		if err != nil {
			return Outflow{}, err
		}
		if use, err := s.pickUse(ctx, a, flows, proven); !errors.Is(err, errNotShown) {
			return use, err
		}
		possible = append(possible, slices.DeleteFunc(flows, func(f Outflow) bool { return !a.couldBe(f) })...)
	}
	return s.pickUse(ctx, a, possible, opaque)
}
