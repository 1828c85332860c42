package solanarail

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// expiryMargin is how many final blocks past its last valid height a payment is still waited for.
	expiryMargin = 32
	// requestsPerFind bounds one search of a wallet's history. The next goes on from there.
	requestsPerFind = 200
	// A node whose final block is older than this is behind the cluster.
	slowestFinality = 2 * time.Minute
)

func (c *cluster) Find(ctx context.Context, p pay.Payment, hint string) (pay.Outcome, error) {
	return c.find(ctx, p, hint, finalized)
}

func (c *cluster) Peek(ctx context.Context, p pay.Payment, hint string) (pay.Outcome, error) {
	outcome, err := c.find(ctx, p, hint, finalized)
	if err != nil || outcome.State != pay.Pending {
		return outcome, err
	}
	seen, err := c.find(ctx, p, hint, confirmed)
	return pay.Outcome{Transaction: seen.Transaction, Amount: seen.Amount}, err
}

func (c *cluster) find(ctx context.Context, p pay.Payment, hint, commitment string) (pay.Outcome, error) {
	n, err := notesOf(p)
	if err != nil {
		return pay.Outcome{}, err
	}
	payer, err := c.wallet(p.Payer)
	if err != nil {
		return pay.Outcome{}, err
	}
	return chain.Decide(ctx, c.client, func(node chain.Caller) (pay.Outcome, bool, error) {
		// Whatever is wrong with the hint, the wallet's history still decides.
		if tx, err := c.transaction(ctx, node, hint, commitment); err == nil && tx.id == p.ID {
			return tx.outcome(p), true, nil
		}
		outcome, err := c.search(ctx, node, p, n, payer, commitment)
		return outcome, outcome.State != pay.Pending, err
	})
}

// outcome takes the transaction that holds the payment's message. One that failed has moved nothing, and can't be sent again.
func (tx *landed) outcome(p pay.Payment) pay.Outcome {
	if tx.failed {
		return pay.Outcome{State: pay.NotCharged, BlockNumber: tx.slot}
	}
	return pay.Outcome{State: pay.Settled, BlockNumber: tx.slot, Transaction: tx.signature, Amount: p.Amount}
}

// backlog is what a search has yet to read of a payer's history, up to a slot.
type backlog struct {
	unread []listed
	slot   uint64
	// unexplained is how much the payer has gained since it signed, beyond what was read.
	unexplained money.Amount
	// expired means that the payment can't land after that slot, and cut that the node's history begins too late.
	expired, cut bool
}

func (c *cluster) listBacklog(
	ctx context.Context, node chain.Caller, p pay.Payment, n notes, payer wallet, commitment string,
) (backlog, error) {
	// The height is read first, so that the balance and the history are at least as new.
	newest, err := readTip(ctx, node, options{Commitment: commitment, MinContextSlot: p.StartBlock})
	if err != nil {
		return backlog{}, err
	}
	held, err := c.readHolding(ctx, node, payer, options{Commitment: commitment, MinContextSlot: newest.Slot})
	if err != nil {
		return backlog{}, err
	}
	b := backlog{slot: newest.Slot, unexplained: held.Amount.Sub(n.Held), expired: newest.Height > n.LastValidHeight+expiryMargin}
	if b.unread, err = listSuccesses(ctx, node, held, p.StartBlock, commitment); err != nil || !b.expired {
		return b, err
	}
	first, err := firstSlot(ctx, node)
	b.cut = first > p.StartBlock
	return b, err
}

// search keeps the backlog of an expired payment from one call to the next. So it comes to an end, however much dust is sent later.
func (c *cluster) search(
	ctx context.Context, node chain.Caller, p pay.Payment, n notes, payer wallet, commitment string,
) (outcome pay.Outcome, err error) {
	b, resumed := c.unfinished.Get(p.ID)
	if !resumed {
		if b, err = c.listBacklog(ctx, node, p, n, payer, commitment); err != nil {
			return outcome, err
		}
	}
	c.unfinished.Remove(p.ID)
	for requests := requestsPerFind; len(b.unread) > 0; b.unread = b.unread[1:] {
		tx, err := c.readListed(ctx, node, b.unread[0], commitment, &requests)
		if err != nil {
			if b.expired && !b.cut && commitment == finalized {
				c.unfinished.Add(p.ID, b)
			}
			return outcome, err
		}
		if tx.id == p.ID {
			return tx.outcome(p), nil
		}
		b.unexplained = b.unexplained.Sub(tx.changeTo(payer).gain())
	}
	switch {
	case !b.expired:
		return outcome, nil
	case b.cut || !b.unexplained.IsZero():
		return outcome, errGap(p.StartBlock)
	}
	return pay.Outcome{State: pay.NotCharged, BlockNumber: b.slot}, nil
}

func errGap(slot uint64) error {
	return chain.Declined(fmt.Errorf("the node's history since slot %d has a gap: add an archive node under [rpc]", slot))
}

// Spent has no start slot to go by, so it reads each payer's whole history. The memos that a node lists spare it most transactions.
func (c *cluster) Spent(ctx context.Context, payments ...pay.Payment) (states []pay.State, err error) {
	states = make([]pay.State, len(payments))
	for i := 0; err == nil && i < len(payments); i++ {
		states[i], err = chain.Persist(ctx, c.client, func(node chain.Caller) (pay.State, error) { return c.spent(ctx, node, payments[i]) })
	}
	return states, err
}

func (c *cluster) spent(ctx context.Context, node chain.Caller, p pay.Payment) (pay.State, error) {
	payer, err := c.wallet(p.Payer)
	if err != nil {
		return pay.Pending, err
	}
	final, err := readBlock(ctx, node, finalized)
	if err != nil {
		return pay.Pending, err
	}
	all, err := listHistory(ctx, node, payer, 0, options{Commitment: finalized, MinContextSlot: final.Number})
	if err != nil {
		return pay.Pending, err
	}
	for _, l := range all {
		if l.failed() || l.Memo != "" && !strings.Contains(l.Memo, p.Notes) {
			continue
		}
		if tx, err := c.transaction(ctx, node, l.Signature, finalized); err != nil {
			return pay.Pending, err
		} else if tx.id == p.ID {
			return pay.Settled, nil
		}
	}
	// The wallet was funded before it signed, so a history that begins later has been cut.
	if len(all) == 0 || all[0].BlockTime == 0 || all[0].BlockTime > p.SignedAt.Unix() {
		return pay.Pending, nil
	}
	// A node that has stopped may have done so before the payment landed.
	if final.At.Before(p.SignedAt.Add(pay.MaxValidity)) && c.clock.Now().Sub(final.At) > slowestFinality {
		return pay.Pending, nil
	}
	return pay.NotCharged, nil
}
