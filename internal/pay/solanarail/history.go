package solanarail

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const signaturesPerPage = 1000

// listed is a transaction in an account's history.
type listed struct {
	Signature string
	Slot      uint64
	BlockTime int64
	Err       json.RawMessage
	Memo      string
	// ConfirmationStatus is a commitment.
	ConfirmationStatus string
}

func (l listed) failed() bool { return isFailure(l.Err) }

// listHistory lists the transactions after a slot that name a wallet's token account, the oldest first.
func listHistory(ctx context.Context, node chain.Caller, w wallet, after uint64, o options) (all []listed, err error) {
	page := struct {
		options
		Limit  int    `json:"limit"`
		Before string `json:"before,omitempty"`
	}{options: o, Limit: signaturesPerPage}
	for {
		some, err := chain.Query[[]listed](ctx, node, "getSignaturesForAddress", w.account, page)
		if err != nil {
			return nil, err
		}
		newer := slices.DeleteFunc(some, func(l listed) bool { return l.Slot <= after })
		all = append(all, newer...)
		if len(newer) < signaturesPerPage {
			slices.Reverse(all)
			return all, nil
		}
		page.Before = all[len(all)-1].Signature
	}
}

// listSuccesses lists those that succeeded after one slot, up to that of a holding.
func listSuccesses(ctx context.Context, node chain.Caller, h holding, after uint64, commitment string) ([]listed, error) {
	all, err := listHistory(ctx, node, h.wallet, after, options{Commitment: commitment, MinContextSlot: h.slot})
	return slices.DeleteFunc(all, func(l listed) bool { return l.failed() || l.Slot > h.slot }), err
}

// readListed takes one of the requests, if their number is given and the transaction is not cached.
func (c *cluster) readListed(ctx context.Context, node chain.Caller, l listed, commitment string, requests *int) (*landed, error) {
	if requests != nil && !c.final.Contains(l.Signature) {
		if *requests <= 0 {
			return nil, chain.Declined(pay.ErrUnfinished)
		}
		*requests--
	}
	if l.ConfirmationStatus == finalized {
		commitment = finalized
	}
	return c.transaction(ctx, node, l.Signature, commitment)
}

// past is a wallet's transactions that succeeded, the oldest first. They are all known up to and with the slot through.
type past struct {
	holding
	transactions []*landed
	through      uint64
}

// readPast reads the history from after one slot up to that of a holding. Given a number of requests, it
// returns pay.ErrUnfinished once they are spent. With any error, it still returns what it has found.
func (c *cluster) readPast(
	ctx context.Context, node chain.Caller, h holding, after uint64, commitment string, requests *int,
) (past, error) {
	found := past{holding: h, through: after}
	all, err := listSuccesses(ctx, node, h, after, commitment)
	if err != nil {
		return found, err
	}
	for _, l := range all {
		found.through = l.Slot - 1
		tx, err := c.readListed(ctx, node, l, commitment, requests)
		if err != nil {
			return found, err
		}
		found.transactions = append(found.transactions, tx)
	}
	found.through = h.slot
	return found, nil
}

// net is what the transactions added to the wallet.
func (p past) net() (sum money.Amount) {
	for _, tx := range p.transactions {
		sum = sum.Add(tx.changeTo(p.wallet).gain())
	}
	return sum
}

// opening is what the wallet must have held before the transactions.
func (p past) opening() money.Amount { return p.Amount.Sub(p.net()) }

// touching leaves out the transactions that do not state the wallet's balance.
func (p past) touching() []*landed {
	return slices.DeleteFunc(slices.Clone(p.transactions), func(tx *landed) bool { return tx.changeTo(p.wallet).account.IsZero() })
}

// soFar ends a past that was read only in part at its slot through, with the balance that no transaction took over from another.
// If they changed nothing, that is the given opening.
func (p past) soFar(opening money.Amount) past {
	p.transactions = slices.DeleteFunc(p.transactions, func(tx *landed) bool { return tx.slot > p.through })
	p.Amount, p.slot = opening, p.through
	touching, left := p.touching(), map[string]int{}
	for _, tx := range touching {
		left[tx.changeTo(p.wallet).after.String()]++
		left[tx.changeTo(p.wallet).before.String()]--
	}
	for _, tx := range touching {
		if after := tx.changeTo(p.wallet).after; left[after.String()] > 0 {
			p.Amount = after
		}
	}
	return p
}

// unbroken reports whether the first transaction found the wallet with that sum, so that none is missing after it.
// A node need not list the transactions of one slot in their order.
func (p past) unbroken() bool {
	touching := p.touching()
	return len(touching) == 0 || slices.ContainsFunc(touching, func(tx *landed) bool {
		return tx.slot == touching[0].slot && tx.changeTo(p.wallet).before.Cmp(p.opening()) == 0
	})
}

// transfersIn lists those that touch the wallet. Within a slot their order is not known, so a payment is put before its refund.
func (c *cluster) transfersIn(p past, booked []pay.Booked) (all []pay.Transfer) {
	payees, owner := map[string]string{}, p.owner.String()
	for _, b := range booked {
		payees[b.ID] = b.Payee
	}
	for _, tx := range p.transactions {
		moved := c.transfers(tx.seenBy(p.wallet), payees)
		all = append(all, slices.DeleteFunc(moved, func(t pay.Transfer) bool { return t.From != owner && t.To != owner })...)
	}
	place := func(t pay.Transfer) uint64 {
		if t.From == owner {
			return 2 * t.Block
		}
		return 2*t.Block + 1
	}
	slices.SortStableFunc(all, func(a, b pay.Transfer) int { return cmp.Compare(place(a), place(b)) })
	return all
}

func (c *cluster) Survey(ctx context.Context, wallets []string, least uint64, _ int) (pay.Survey, error) {
	final, err := c.client.Current(ctx)
	if err != nil {
		return pay.Survey{}, err
	}
	// The newest confirmed slot is asked for first, so that a balance is not read from a node that is further behind.
	head, err := chain.Query[uint64](ctx, c.client, "getSlot",
		options{Commitment: confirmed, MinContextSlot: max(least, uint64(final.Number))})
	if err != nil {
		return pay.Survey{}, err
	}
	held, err := c.holdings(ctx, wallets, options{Commitment: confirmed, MinContextSlot: head})
	return pay.Survey{Final: uint64(final.Number), Head: head, Trace: func(ctx context.Context, q pay.Search) (pay.History, error) {
		history, err := c.trace(ctx, held[slices.Index(wallets, q.Wallet)], q)
		history.Done = uint64(final.Number)
		return history, err
	}}, err
}

func (c *cluster) trace(ctx context.Context, h holding, q pay.Search) (pay.History, error) {
	history := pay.History{Closing: h.Amount, Through: h.slot}
	for _, b := range q.Known {
		if !b.Open && b.Block > q.After && b.Block <= h.slot {
			history.Transfers = append(history.Transfers, b.Transfer())
		}
	}
	slices.SortFunc(history.Transfers, pay.Transfer.Compare)
	// A payment that is not booked yet could hide a refund of the same sum.
	undecided := slices.ContainsFunc(q.Known, func(b pay.Booked) bool { return b.Open })
	if !undecided && q.Opening.Add(pay.Net(history.Transfers, q.Wallet, q.After, h.slot)).Cmp(h.Amount) == 0 {
		return history, nil
	}
	history.Transfers, history.Through = nil, q.After
	if *q.Requests <= 0 {
		return history, pay.ErrUnfinished
	}
	*q.Requests--
	found, err := chain.Ask(ctx, c.client, func(node chain.Caller) (past, error) {
		found, err := c.readPast(ctx, node, h, q.After, confirmed, q.Requests)
		inPart := errors.Is(err, pay.ErrUnfinished)
		if inPart {
			found = found.soFar(q.Opening)
		} else if err != nil {
			return found, err
		}
		first, err := firstSlot(ctx, node)
		switch cut := first > q.After+1; {
		case err != nil, found.bearsOut(q, cut) && (!inPart || !cut):
			return found, err
		case inPart:
			return found, chain.Declined(pay.ErrUnfinished)
		}
		return found, errGap(q.After)
	})
	if err != nil {
		return history, err
	}
	history.Transfers, history.Through, history.Surplus = c.transfersIn(found, q.Known), found.through, found.opening().Sub(q.Opening)
	if found.through < h.slot {
		return history, pay.ErrUnfinished
	}
	return history, nil
}

// bearsOut reports whether a past is whole, by what the books know. A node can show a balance before it lists the transaction
// that made it, and another behind the same URL may list nothing at all.
func (p past) bearsOut(q pay.Search, cut bool) bool {
	for _, b := range q.Known {
		isListed := func(tx *landed) bool { return tx.signature == b.Transaction }
		if !b.Open && b.Block > q.After && b.Block <= p.through && !slices.ContainsFunc(p.transactions, isListed) {
			return false
		}
	}
	asBelieved := p.opening().Cmp(q.Opening) == 0
	if q.Guessed {
		return p.unbroken() && len(p.touching()) > 0 && (asBelieved || !cut)
	}
	return p.unbroken() && asBelieved
}
