package solanarail

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

type audit struct {
	*cluster
	from, to uint64
	// cut means that the node's history begins after the audit should.
	cut bool
}

func (c *cluster) BeginAudit(ctx context.Context, scope pay.Scope) (pay.Span, error) {
	a, err := chain.Persist(ctx, c.client, func(node chain.Caller) (a audit, err error) {
		a.cluster = c
		if a.to, err = chain.Query[uint64](ctx, node, "getSlot", options{Commitment: finalized}); err != nil {
			return a, err
		}
		first, err := firstSlot(ctx, node)
		if err != nil {
			return a, err
		}
		if scope.Earliest != nil && *scope.Earliest < first || first > a.to {
			return a, fmt.Errorf("%w, or use --since", errGap(first))
		}
		// The bisection counts from the first slot that the node has.
		offset, err := chain.FirstBlockAt(scope.Since, a.to-first, 1024, func(offset uint64) (chain.Block, error) {
			_, at, err := blockFrom(ctx, node, max(first+offset, 1))
			return chain.Block{Time: hexutil.Uint64(at.Unix())}, err
		})
		a.from, a.cut = first+offset, offset == 0 && first > 0
		if scope.Earliest != nil {
			a.from = min(a.from, *scope.Earliest)
		}
		return a, err
	})
	// A history is checked backwards from the newest balance, so a part can't end earlier.
	return pay.Span{Blocks: pay.Blocks{From: a.from, To: a.to}, Read: a.read}, err
}

func (a audit) read(ctx context.Context, part pay.Part) (found pay.Findings) {
	held, err := a.holdings(ctx, part.Wallets, options{Commitment: finalized, MinContextSlot: a.to})
	var booked []pay.Booked
	if err == nil {
		booked, err = part.Booked()
	}
	if err != nil {
		return pay.Findings{Unread: err}
	}
	byWallet, paid := map[string][]pay.Booked{}, map[string]bool{}
	for _, b := range booked {
		byWallet[b.Payer], paid[b.Payee] = append(byWallet[b.Payer], b), true
	}
	for i, h := range held {
		part.WalletsRead(i)
		// An account that is closed now may still have held money when the part began.
		owner := h.owner.String()
		believed := part.Opening[owner]
		if part.Swept[owner] && believed.IsZero() && h.IsZero() && byWallet[owner] == nil && !paid[owner] {
			found.Skipped++
			continue
		}
		p, err := chain.Persist(ctx, a.client, func(node chain.Caller) (past, error) {
			p, err := a.readPast(ctx, node, h, max(part.From, 1)-1, finalized, nil)
			// The wallet began with at least what the earlier parts left in it. If its history says less, that lacks an outflow.
			if err == nil && (!p.unbroken() || believed.Exceeds(p.opening())) {
				err = errGap(part.From)
			}
			return p, err
		})
		if err != nil {
			found.Unread = fmt.Errorf("wallet %s: %w", h.owner, err)
			break
		}
		if a.cut && part.From == a.from && !p.opening().IsZero() {
			found.Caveat = fmt.Sprintf("the node's history begins at slot %d, when some wallets already held money", a.from)
		}
		found.Transfers = append(found.Transfers, a.transfersIn(p, byWallet[owner])...)
	}
	// A transfer between two of our wallets was found once for each of them.
	type place struct {
		transaction string
		index       uint64
	}
	seen := map[place]bool{}
	found.Transfers = slices.DeleteFunc(found.Transfers, func(t pay.Transfer) bool {
		again := seen[place{t.Transaction, t.Index}]
		seen[place{t.Transaction, t.Index}] = true
		return again || t.Block > part.To
	})
	slices.SortStableFunc(found.Transfers, pay.Transfer.Compare)
	return found
}
