package chain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
)

const (
	// A provider that allows fewer blocks than narrowRange in one search makes log search dear.
	narrowRange = 100
	// callsPerPiece are the outflows, the inflows and the anchor.
	callsPerPiece = 3
	// rereads is how often logs that do not add up are read again, in the hope of another node.
	rereads = 3
)

var (
	// ErrNoHistory means that the provider serves neither old balances nor old logs.
	ErrNoHistory = errors.New("the provider serves neither old balances nor old logs")

	errDear   = errors.New("log search would take too many calls")
	errPruned = errors.New("old balances are refused")
)

// Searched reports whether the logs of every block have been read.
func (t *Trace) Searched() bool { return t.searched == uint64(t.head.Number) }

// SearchLogs reads the logs from where it last stopped. Where the provider allows only
// narrow ranges, it gives up if that takes more than the given number of calls.
func (t *Trace) SearchLogs(ctx context.Context, mostCalls uint64) error {
	return t.SearchLogsTo(ctx, uint64(t.head.Number), mostCalls)
}

// SearchLogsTo is SearchLogs that stops once it has passed a block.
func (t *Trace) SearchLogsTo(ctx context.Context, block, mostCalls uint64) error {
	groups, end := t.groups(), Block{Number: min(hexutil.Uint64(block), t.head.Number)}
	for t.searched < uint64(end.Number) {
		if !t.spend(callsPerPiece) {
			return pay.ErrUnfinished
		}
		reached := uint64(t.head.Number)
		for _, wallets := range groups {
			through, err := persist(ctx, t.reader.Client, func(s session) (through uint64, err error) {
				if s.logRange.size() < narrowRange && s.pieces(t.searched+1, end)*callsPerPiece*uint64(len(groups)) > mostCalls {
					return 0, declined{errDear}
				}
				q := logSearch{wallets: wallets, inflows: true, from: t.searched + 1, anchor: t.head}
				err = s.scan(ctx, q, func(flows []Outflow, last uint64) bool {
					t.addOurs(flows)
					through = last
					return true
				})
				return through, err
			})
			if err != nil {
				return err
			}
			reached = min(reached, through)
		}
		t.searched = reached
	}
	return nil
}

func (t *Trace) groups() [][]common.Address {
	return slices.Collect(slices.Chunk(slices.Collect(maps.Keys(t.holdings)), payersPerFilter))
}

// Glance searches the logs up to a block in one request, however many blocks that takes in.
// Some providers allow it if there is little to find. It reports whether one did.
func (t *Trace) Glance(ctx context.Context, block uint64) bool {
	block = min(block, uint64(t.head.Number))
	if block <= t.searched {
		return true
	}
	for _, wallets := range t.groups() {
		flows, err := ask(ctx, t.reader.Client, func(s session) ([]Outflow, error) {
			s.searching = true
			flows, err := s.logsOf(ctx, logSearch{wallets: wallets, inflows: true, anchor: t.head}, t.searched+1, block)
			if err != nil {
				return nil, declined{err}
			}
			return flows, nil
		})
		if err != nil {
			return false
		}
		t.addOurs(flows)
	}
	t.searched = block
	return true
}

// Skip leaves the logs up to a block unread, and reports whether there were any.
// Explain still compares the balances, and without old ones it reads all the logs if the newest do not add up.
func (t *Trace) Skip(block uint64) bool {
	before := t.searched
	t.searched = max(before, min(block, uint64(t.head.Number)))
	return t.searched > before
}

// OldBalances reads the wallets at a past block. Kept is false if the node has pruned it.
func (r *Reader) OldBalances(ctx context.Context, wallets []common.Address, block uint64) (all []money.Amount, kept bool, err error) {
	for group := range slices.Chunk(wallets, readsPerMulticall) {
		amounts, err := persist(ctx, r.Client, func(s session) ([]money.Amount, error) { return s.oldBalances(ctx, group, block) })
		if refused(err) || errors.Is(err, errNoState) {
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		all = append(all, amounts...)
	}
	return all, true, nil
}

// RelyOnLogs stands in for Explain where the node has not even the closing balances. With no logs either, the error is ErrNoHistory.
func (t *Trace) RelyOnLogs(ctx context.Context) error {
	err := t.insistOnLogs(ctx)
	t.Through = t.searched
	if errors.Is(err, errNoLogs) {
		return fmt.Errorf("%w: %w", ErrNoHistory, err)
	}
	return err
}

// Explain finds the transfers that are still missing. It reads the balances at the given
// number of evenly spaced blocks, and bisects wherever the known transfers do not add up.
//
// If the node has pruned its old state, the logs must do, and proven is true only if
// they add up from the believed opening balances. With no logs either, the error is ErrNoHistory.
func (t *Trace) Explain(ctx context.Context, readings uint64) (proven bool, err error) {
	pruned := t.compareBalances(ctx, readings)
	if !errors.Is(pruned, errPruned) {
		return pruned == nil, pruned
	}
	for pass := 0; pass <= rereads && len(t.Surplus()) > 0; pass++ {
		if pass > 0 {
			// The budget has let the first pass finish, and must not stop the same work now.
			t.searched, t.Budget = t.from-1, nil
		}
		err := t.insistOnLogs(ctx)
		if errors.Is(err, errNoLogs) {
			return false, fmt.Errorf("%w: %w; %w", ErrNoHistory, pruned, err)
		}
		if errors.Is(err, pay.ErrUnfinished) {
			t.Through = max(t.Through, t.searched)
		}
		if err != nil {
			return false, err
		}
	}
	t.Through = uint64(t.head.Number)
	return len(t.Surplus()) == 0, nil
}

// insistOnLogs searches whatever it costs, and waits out a refusal that may be a passing rate limit.
func (t *Trace) insistOnLogs(ctx context.Context) error {
	for pause := time.Second; ; pause *= 2 {
		before := t.searched
		err := t.SearchLogs(ctx, math.MaxUint64)
		if t.searched > before {
			pause = time.Second
		}
		if !errors.Is(err, errNoLogs) || pause > shortQueue {
			return err
		}
		if err := t.reader.clock.Wait(ctx, pause); err != nil {
			return err
		}
	}
}

// snapshot is some wallets' balances at a block.
type snapshot struct {
	block uint64
	held  map[common.Address]money.Amount
}

func (t *Trace) compareBalances(ctx context.Context, readings uint64) error {
	wallets := slices.Collect(maps.Keys(t.holdings))
	head := uint64(t.head.Number)
	stride := max((head-t.Through+readings-1)/readings, 1)
	before, err := t.balancesAt(ctx, wallets, t.Through)
	for err == nil && before.block < head {
		var after snapshot
		after, err = t.balancesAt(ctx, wallets, min(before.block+stride, head))
		if err == nil {
			err = t.bisect(ctx, wallets, before, after)
		}
		before = after
	}
	return err
}

func (t *Trace) balancesAt(ctx context.Context, wallets []common.Address, block uint64) (snapshot, error) {
	at := snapshot{block: block, held: map[common.Address]money.Amount{}}
	if block == uint64(t.head.Number) {
		for _, wallet := range wallets {
			at.held[wallet] = t.holdings[wallet].Closing
		}
		return at, nil
	}
	for group := range slices.Chunk(wallets, readsPerMulticall) {
		t.spend(1)
		amounts, err := persist(ctx, t.reader.Client, func(s session) ([]money.Amount, error) { return s.oldBalances(ctx, group, block) })
		if err != nil {
			if refused(err) || errors.Is(err, errNoState) {
				err = fmt.Errorf("%w: %w", errPruned, err)
			}
			return at, err
		}
		for i, wallet := range group {
			at.held[wallet] = amounts[i]
		}
	}
	return at, nil
}

// oldBalances is balances at a block that may be older than the token, or than the node's oldest state.
func (s session) oldBalances(ctx context.Context, wallets []common.Address, block uint64) ([]money.Amount, error) {
	amounts, err := s.balances(ctx, wallets, hexutil.EncodeUint64(block))
	if errors.Is(err, errNoState) {
		code, codeErr := call[*hexutil.Bytes](ctx, s, "eth_getCode", s.rail.Token, hexutil.Uint64(block))
		if codeErr == nil && code != nil && len(*code) == 0 {
			return make([]money.Amount, len(wallets)), nil
		}
	}
	if refused(err) && historyWords.MatchString(err.Error()) {
		return nil, declined{err}
	}
	return amounts, err
}

// unbalanced lists the wallets whose change between two snapshots is not that of their transfers.
func unbalanced(wallets []common.Address, before, after snapshot, flowsOf func(common.Address) []Outflow) []common.Address {
	return slices.DeleteFunc(slices.Clone(wallets), func(w common.Address) bool {
		return after.held[w].Sub(before.held[w]).Cmp(net(flowsOf(w), w, before.block, after.block)) == 0
	})
}

func (t *Trace) bisect(ctx context.Context, wallets []common.Address, before, after snapshot) error {
	wallets = unbalanced(wallets, before, after, func(w common.Address) []Outflow { return t.flows[w] })
	switch {
	case len(wallets) == 0:
	case after.block == before.block+1:
		if err := t.explainBlock(ctx, wallets, before, after); err != nil {
			return err
		}
	case !t.spend(0):
		return pay.ErrUnfinished
	default:
		middle, err := t.balancesAt(ctx, wallets, before.block+(after.block-before.block)/2)
		if err != nil {
			return err
		}
		if err := t.bisect(ctx, wallets, before, middle); err != nil {
			return err
		}
		return t.bisect(ctx, wallets, middle, after)
	}
	t.Through = after.block
	return nil
}

// explainBlock replaces what is known of the wallets in one block with what its receipts show.
func (t *Trace) explainBlock(ctx context.Context, wallets []common.Address, before, after snapshot) error {
	addsUp := func(flows []Outflow) bool {
		return len(unbalanced(wallets, before, after, func(common.Address) []Outflow { return flows })) == 0
	}
	t.spend(1)
	flows, err := persist(ctx, t.reader.Client, func(s session) ([]Outflow, error) {
		flows, err := s.transfersAt(ctx, after.block, wallets, addsUp)
		if err == nil && !addsUp(flows) {
			err = fmt.Errorf("a balance changed in block %d, and its receipts do not show why", after.block)
		}
		return flows, err
	})
	if err != nil {
		return err
	}
	var replaced []Outflow
	for _, wallet := range wallets {
		t.flows[wallet] = slices.DeleteFunc(t.flows[wallet], func(f Outflow) bool {
			if f.BlockNumber == after.block && f.Nonce != (common.Hash{}) {
				replaced = append(replaced, f)
			}
			return f.BlockNumber == after.block
		})
	}
	t.addOurs(flows)
	for _, f := range replaced {
		// A receipt does not show the nonce of a payment through Permit2.
		t.Match(Authorization{Payer: f.From, Payee: f.To, Nonce: f.Nonce, Permit2: true}, f.Transaction)
	}
	return nil
}

// Walk reads the receipts of one block after another, until the balances add up. It is
// the last resort, for a provider that serves neither old balances nor old logs.
func (t *Trace) Walk(ctx context.Context) error {
	wallets := slices.Collect(maps.Keys(t.holdings))
	for ; t.Through < uint64(t.head.Number) && len(t.Surplus()) > 0; t.Through++ {
		if !t.spend(1) {
			return pay.ErrUnfinished
		}
		flows, err := persist(ctx, t.reader.Client, func(s session) ([]Outflow, error) {
			return s.transfersAt(ctx, t.Through+1, wallets, func([]Outflow) bool { return true })
		})
		if err != nil {
			return err
		}
		t.addOurs(flows)
	}
	t.Through = uint64(t.head.Number)
	return nil
}
