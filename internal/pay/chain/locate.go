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
	// Only the state ties a payment through Permit2 to its nonce. Without old state, the first to its payee is taken.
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
	return Outflow{}, fmt.Errorf("the authorization is used, but its transaction was not found: %v", errors.Join(failures...).Error())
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

// useAmong is useIn for an authorization that is known to be used, whose outflow may not bear its nonce yet.
func (a Authorization) useAmong(flows []Outflow) (Outflow, error) {
	if i := slices.IndexFunc(flows, a.CouldBe); i >= 0 {
		use := flows[i]
		use.Nonce = a.Nonce
		return use, nil
	}
	return a.useIn(flows)
}

func (a Authorization) isAmong(flows []Outflow) bool {
	_, err := a.useAmong(flows)
	return err == nil
}

func (s session) locateByLogs(ctx context.Context, a Authorization, head Block) (Outflow, error) {
	var last []Outflow
	search := logSearch{wallets: []common.Address{a.Payer}, from: a.StartBlock, anchor: head}
	err := s.scan(ctx, search, func(flows []Outflow, _ uint64) bool {
		last = flows
		return a.isAmong(flows)
	})
	if err != nil {
		return Outflow{}, err
	}
	return a.useAmong(last)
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
	flows, err := s.transfersAt(ctx, block, []common.Address{a.Payer}, a.isAmong)
	if err != nil {
		return Outflow{}, err
	}
	nothing := slices.IndexFunc(flows, func(f Outflow) bool { return f.From == a.Payer && f.To == a.Payee && f.Amount.IsZero() })
	if a.Permit2 && nothing >= 0 && !a.isAmong(flows) {
		// An upto payment was settled for nothing, which has used it up.
		flows[nothing].Nonce, flows[nothing].cancelled = a.Nonce, true
	}
	return a.useAmong(flows)
}

// locateByTime reads each block that was made while the authorization was valid.
// It needs neither logs nor old state.
func (s session) locateByTime(ctx context.Context, a Authorization, head Block) (Outflow, error) {
	firstAt := func(t time.Time) (uint64, error) {
		return firstBlock(a.StartBlock, uint64(head.Number), func(block uint64) (bool, error) {
			b, err := s.block(ctx, hexutil.EncodeUint64(block))
			return b.reached(t), err
		})
	}
	first, err := firstAt(a.SignedAt.Add(-clockSkew))
	if err != nil {
		return Outflow{}, err
	}
	last, err := firstAt(a.ValidBefore)
	if err != nil {
		return Outflow{}, err
	}
	for block := first; block <= last; block++ {
		// The transaction that carries an authorization names its payer, so no other need be read.
		flows, err := s.transfersAt(ctx, block, []common.Address{a.Payer}, func([]Outflow) bool { return true })
		if err != nil {
			return Outflow{}, err
		}
		if a.isAmong(flows) {
			return a.useAmong(flows)
		}
	}
	return Outflow{}, errNotShown
}
