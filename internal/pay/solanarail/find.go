package solanarail

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// expiryMargin is how many final blocks past its last valid height a payment is still waited for.
	expiryMargin = 32
	// requestsPerFind bounds one search of a wallet's history. The next goes on from there.
	requestsPerFind = 200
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
	var n notes
	if err := json.Unmarshal([]byte(p.Notes), &n); err != nil || n.LastValidHeight == 0 {
		return pay.Outcome{}, fmt.Errorf("the payment's notes %.100q do not say when it expires", p.Notes)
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

func (c *cluster) search(ctx context.Context, node chain.Caller, p pay.Payment, n notes, payer wallet, commitment string) (pay.Outcome, error) {
	// The height is read first, so that the balance and the history are at least as new.
	newest, err := readTip(ctx, node, options{Commitment: commitment, MinContextSlot: p.StartBlock})
	if err != nil {
		return pay.Outcome{}, err
	}
	held, err := c.readHolding(ctx, node, payer, options{Commitment: commitment, MinContextSlot: newest.Slot})
	if err != nil {
		return pay.Outcome{}, err
	}
	past, err := c.readPast(ctx, node, held, p.StartBlock, commitment, new(requestsPerFind))
	for _, tx := range past.transactions {
		if tx.id == p.ID {
			return tx.outcome(p), nil
		}
	}
	if err != nil || newest.Height <= n.LastValidHeight+expiryMargin {
		return pay.Outcome{}, err
	}
	first, err := firstSlot(ctx, node)
	if err != nil {
		return pay.Outcome{}, err
	}
	if first > p.StartBlock || n.Held.Add(past.net()).Cmp(held.Amount) != 0 {
		return pay.Outcome{}, errGap(p.StartBlock)
	}
	return pay.Outcome{State: pay.NotCharged, BlockNumber: newest.Slot}, nil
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
	all, err := listHistory(ctx, node, payer, 0, options{Commitment: finalized})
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
	return pay.NotCharged, nil
}
