package chain

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/pay"
)

// forgetAfter is when a payment that nobody asks about is taken to have been
// resolved by another process.
const forgetAfter = time.Hour

// watchlist holds the payments in flight, so that one search of the logs can
// settle them all. It only saves calls: it finds payments, and never concludes
// that there was none.
type watchlist struct {
	mu       sync.Mutex
	payments map[paymentKey]*watch
	pruneAt  int
}

type paymentKey struct {
	payer common.Address
	nonce common.Hash
}

type watch struct {
	Authorization
	askedAt time.Time
	// searched is the last final block that was searched for it, if any.
	searched Block
	found    Outcome
}

func (a Authorization) key() paymentKey { return paymentKey{a.Payer, a.Nonce} }

func (w *watch) next() uint64 {
	if w.searched == (Block{}) {
		return w.StartBlock
	}
	return uint64(w.searched.Number) + 1
}

// due reports whether final blocks that nobody has searched may hold the payment.
func (w *watch) due(final Block) bool {
	return w.found.State == pay.Pending && final.reached(w.SignedAt) && w.next() <= uint64(final.Number) && !w.searched.reached(w.ValidBefore)
}

// Expect tells the reader of a payment that Find will be asked about, so that it
// can be looked up along with others. It makes no call.
func (r *Reader) Expect(a Authorization) {
	if !a.Permit2 {
		r.watched.add(a, r.clock.Now())
	}
}

// add watches a payment, and returns what is known of it.
func (l *watchlist) add(a Authorization, now time.Time) watch {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.payments == nil {
		l.payments = map[paymentKey]*watch{}
	}
	w := l.payments[a.key()]
	if w == nil {
		w = &watch{Authorization: a}
		l.payments[a.key()] = w
	}
	w.askedAt = now
	if len(l.payments) > l.pruneAt {
		maps.DeleteFunc(l.payments, func(_ paymentKey, w *watch) bool { return now.Sub(w.askedAt) > forgetAfter })
		l.pruneAt = 2*len(l.payments) + 1000
	}
	return *w
}

func (l *watchlist) remove(a Authorization) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.payments, a.key())
}

// company picks the payments to look up along with one, and the block to start at.
func (l *watchlist) company(a Authorization, final Block) (group []*watch, from uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.payments[a.key()]
	if first == nil || !first.due(final) {
		return nil, 0
	}
	group, from = []*watch{first}, first.next()
	for _, w := range l.payments {
		if w != first && w.due(final) && w.next()+widestRange >= first.next() && len(group) < payersPerFilter {
			group = append(group, w)
			from = min(from, w.next())
		}
	}
	return group, from
}

// search looks for a payment and its company in the final blocks. It reports
// false if that would take more calls than to ask about each alone.
func (l *watchlist) search(ctx context.Context, s session, a Authorization, final Block) (bool, error) {
	worthwhile := func(group []*watch, from uint64) bool {
		return len(group) > 0 && s.logs.closed(s.clock.Now()) == nil && s.pieces(from, final) < uint64(len(group))
	}
	if !worthwhile(l.company(a, final)) {
		return false, nil
	}
	return true, s.share(ctx, "search", func(ctx context.Context) error {
		// The search that ended just now may have covered it.
		group, from := l.company(a, final)
		if len(group) == 0 {
			return nil
		}
		payers := make([]common.Address, len(group))
		for i, w := range group {
			payers[i] = w.Payer
		}
		var flows []Outflow
		if err := s.scan(ctx, logSearch{wallets: payers, from: from, anchor: final}, func(some []Outflow, _ uint64) bool {
			flows = append(flows, some...)
			return false
		}); err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, w := range group {
			w.searched = final
			if i := slices.IndexFunc(flows, w.explains); i >= 0 && flows[i].within(final) {
				w.found = flows[i].outcome()
			}
		}
		return nil
	})
}
