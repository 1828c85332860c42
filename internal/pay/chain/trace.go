package chain

import (
	"cmp"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
)

// Holding is what a wallet held before a trace's first block, and holds at its last.
type Holding struct {
	// Opening need only be a belief. It is used where the node has no old state.
	Opening, Closing money.Amount
}

// Trace collects the transfers into and out of some wallets over a range of blocks,
// from whatever a provider serves. It keeps what it has found when a step fails.
//
// Logs and receipts only suggest transfers. What shows that none is missing is that
// they add up to the wallets' balances, so a sum that comes and goes between two
// readings can be seen only in the logs. A trace is not safe for concurrent use.
type Trace struct {
	reader   *Reader
	holdings map[common.Address]Holding
	from     uint64
	head     Block
	// flows holds each transfer under those of its two ends that are traced, or else under its sender.
	flows map[common.Address][]Outflow
	// searched is the last block whose logs were read.
	searched uint64

	// Budget, if set, is how many more requests may be made. Traces can share one.
	Budget *int
	// Through is the last block up to which the transfers are all known.
	Through uint64
}

// Trace begins a trace from one block to the head. It makes no call.
func (r *Reader) Trace(holdings map[common.Address]Holding, from uint64, head Block) *Trace {
	from = min(max(from, 1), uint64(head.Number)+1)
	return &Trace{
		reader: r, holdings: holdings, from: from, head: head,
		flows: map[common.Address][]Outflow{}, searched: from - 1, Through: from - 1,
	}
}

func (t *Trace) traces(address common.Address) bool {
	_, traced := t.holdings[address]
	return traced
}

// Add takes transfers as true, until the chain shows otherwise. One that has a
// nonce and no block hash comes from our books, which do not know its log index.
func (t *Trace) Add(flows ...Outflow) {
	for _, f := range flows {
		// Anyone can have the token log a transfer of nothing from any address.
		if f.Amount.IsZero() || f.BlockNumber < t.from || f.BlockNumber > uint64(t.head.Number) {
			continue
		}
		if t.traces(f.To) {
			t.file(f.To, f)
		}
		if t.traces(f.From) || !t.traces(f.To) {
			t.file(f.From, f)
		}
	}
}

func (t *Trace) file(wallet common.Address, f Outflow) {
	list := t.flows[wallet]
	i := slices.IndexFunc(list, func(old Outflow) bool {
		fromBooks := old.BlockHash == (common.Hash{}) && old.Nonce != (common.Hash{})
		return old.Transaction == f.Transaction && old.From == f.From && old.To == f.To && (fromBooks || old.LogIndex == f.LogIndex)
	})
	if i < 0 {
		t.flows[wallet] = append(list, f)
		return
	}
	// A search for inflows does not see the event that names the nonce.
	f.Nonce = cmp.Or(f.Nonce, list[i].Nonce)
	list[i] = f
}

// addOurs is Add for a list that holds strangers' transfers too.
func (t *Trace) addOurs(flows []Outflow) {
	for _, f := range flows {
		if t.traces(f.From) || t.traces(f.To) {
			t.Add(f)
		}
	}
}

// Flows lists the transfers that are known, in the chain's order.
func (t *Trace) Flows() []Outflow {
	var all []Outflow
	for wallet, flows := range t.flows {
		for _, f := range flows {
			if f.From == wallet || !t.traces(f.From) {
				all = append(all, f)
			}
		}
	}
	slices.SortFunc(all, func(a, b Outflow) int {
		return cmp.Or(cmp.Compare(a.BlockNumber, b.BlockNumber), cmp.Compare(a.LogIndex, b.LogIndex))
	})
	return all
}

// net is pay.Net for outflows. Converting them would spell out every address again at each step of a bisection.
func net(flows []Outflow, wallet common.Address, after, through uint64) (sum money.Amount) {
	for _, f := range flows {
		if f.BlockNumber <= after || f.BlockNumber > through {
			continue
		}
		if f.To == wallet {
			sum = sum.Add(f.Amount)
		}
		if f.From == wallet {
			sum = sum.Sub(f.Amount)
		}
	}
	return sum
}

// Surplus lists the wallets that do not hold their believed opening balance plus the
// known transfers, each with how much more it holds. A shortfall is negative.
func (t *Trace) Surplus() map[common.Address]money.Amount {
	surplus := map[common.Address]money.Amount{}
	for wallet, h := range t.holdings {
		if more := h.Closing.Sub(h.Opening).Sub(net(t.flows[wallet], wallet, 0, uint64(t.head.Number))); !more.IsZero() {
			surplus[wallet] = more
		}
	}
	return surplus
}

// Use returns the transfer that an authorization made, if it is known.
func (t *Trace) Use(a Authorization) (Outflow, bool) {
	use, err := a.useIn(t.flows[a.Payer])
	if err == nil || t.traces(a.Payer) {
		return use, err == nil
	}
	for _, flows := range t.flows {
		if use, err := a.useIn(flows); err == nil {
			return use, true
		}
	}
	return Outflow{}, false
}

// ReadReceipt adds a transaction's transfers that touch the wallets or use the authorization.
// It reports whether one uses it, even if that is in none of the trace's blocks.
func (t *Trace) ReadReceipt(ctx context.Context, transaction common.Hash, a Authorization) (used bool, err error) {
	flows, _, err := t.reader.Transfers(ctx, transaction)
	t.addOurs(flows)
	i := slices.IndexFunc(flows, a.mayExplain)
	if i >= 0 {
		flows[i].Nonce = a.Nonce
		t.Add(flows[i])
	}
	return i >= 0, err
}

// Match takes it as true that a transaction used a Permit2 authorization, if the trace has such a transfer in it.
func (t *Trace) Match(a Authorization, transaction common.Hash) {
	if _, known := t.Use(a); known {
		return
	}
	if i := slices.IndexFunc(t.flows[a.Payer], func(f Outflow) bool { return f.Transaction == transaction && a.couldBe(f) }); i >= 0 {
		use := t.flows[a.Payer][i]
		use.Nonce = a.Nonce
		t.Add(use)
	}
}

// FindUses adds the transfers of those authorizations that the token has as used.
func (t *Trace) FindUses(ctx context.Context, all []Authorization) error {
	all = slices.DeleteFunc(slices.Clone(all), func(a Authorization) bool {
		_, known := t.Use(a)
		return known
	})
	used, err := t.reader.Used(ctx, t.head, all...)
	if err != nil {
		return err
	}
	for i, a := range all {
		if !used[i] {
			continue
		}
		t.spend(2 * shortSearch)
		use, err := persist(ctx, t.reader.Client, func(s session) (Outflow, error) {
			head, err := s.blockFrom(ctx, "latest", t.head.Number)
			if err != nil {
				return Outflow{}, err
			}
			return s.locate(ctx, a, head)
		})
		if err != nil {
			return err
		}
		t.Add(use)
	}
	return nil
}

// spend takes requests from the budget, and reports whether it had any left.
func (t *Trace) spend(requests int) bool {
	if t.Budget == nil {
		return true
	}
	left := *t.Budget > 0
	*t.Budget -= requests
	return left
}
