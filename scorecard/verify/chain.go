package verify

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/textproto"
	"slices"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// readPayment returns the payment in a probe result's paid request.
func readPayment(header textproto.MIMEHeader, e *entry) (*pay.Payment, error) {
	var carried struct{ Payload json.RawMessage }
	data, err := base64.StdEncoding.DecodeString(cmp.Or(header.Get("Payment-Signature"), header.Get("X-Payment")))
	if err == nil && json.Unmarshal(data, &carried) == nil {
		if p, ok := connect.ReadPayload(carried.Payload); ok {
			p.SignedAt, p.Payee = e.At, cmp.Or(p.Payee, rails.Fold(cmp.Or(e.Offer, &judge.Offer{}).PayTo))
			return &p, nil
		}
	}
	return nil, errors.New("its paid request carries no payment")
}

func (r *run) openChains(ctx context.Context) error {
	r.undescribed = map[string]string{}
	for _, url := range r.RPC {
		network, err := connect.Network(ctx, url, clock.System{})
		if err != nil {
			return err
		}
		rail, builtIn := rails.Find(network)
		if !builtIn {
			r.undescribed[network] = url
		} else if r.chains[network] == nil {
			reader, err := connect.OpenVerified(ctx, rail, url, clock.System{})
			if err != nil {
				return err
			}
			r.chains[network] = reader
		}
	}
	return nil
}

// readerFor returns nil if no RPC URL is for the network of a probe result. It takes the description of one that is
// not built in from the result, and checks that against the token on the chain.
func (r *run) readerFor(ctx context.Context, e *entry) (*pay.Reader, error) {
	url, given := r.undescribed[e.Offer.Network]
	rail, described := terms.FindRail(e.Offer.Network, e.Observed.Described)
	if !given || !described {
		return r.chains[e.Offer.Network], nil
	}
	name := fmt.Sprint(terms.Describe(rail))
	if r.chains[name] == nil {
		reader, err := connect.OpenVerified(ctx, rail, url, clock.System{})
		if err != nil {
			return nil, err
		}
		r.chains[name] = reader
	}
	return r.chains[name], nil
}

// checkChain asks the chain about each payment that was signed, taken or not, and about each refund.
func (r *run) checkChain(ctx context.Context, c *Check) error {
	paid := slices.DeleteFunc(slices.Concat(r.entries, r.others), func(e *entry) bool { return attempt(e) == nil || e.Offer == nil })
	if len(r.RPC) == 0 {
		c.Result, c.Says = Skipped, fmt.Sprintf("%d payments were not looked up, for want of an RPC URL", len(paid))
		return nil
	}
	if !r.whole {
		r.note(c, Incomplete, "a probe result that cannot be read names no payment to look up")
	}
	var settled []*entry
	readers, uncharged := map[*entry]*pay.Reader{}, map[*pay.Reader][]*entry{}
	count := 0
	for _, e := range paid {
		reader, err := r.readerFor(ctx, e)
		if err != nil {
			return err
		}
		switch readers[e] = reader; {
		case reader == nil:
			r.note(c, Incomplete, "no RPC URL is for %.50s, on which payments were made", e.Offer.Network)
		case e.Settlement != nil:
			settled = append(settled, e)
		case e.payment == nil:
			r.note(c, Incomplete, "probe result %s was not charged, which only its paid request could confirm", e.hash)
		default:
			uncharged[reader] = append(uncharged[reader], e)
			count++
		}
	}
	c.Says = fmt.Sprintf("%d settlements, and %d payments that were not taken", len(settled), count)
	if refunds := r.checkRefundClaims(c, paid); refunds > 0 {
		c.Says += fmt.Sprintf(", with %d refunds", refunds)
	}
	for reader, entries := range uncharged {
		states, err := spent(ctx, reader, entries...)
		if err != nil {
			return err
		}
		for i, e := range entries {
			switch states[i] {
			case pay.Pending:
				r.note(c, Incomplete, "the node's history does not reach back to probe result %s: try an archive node", e.hash)
			case pay.Settled:
				r.note(c, Different, "probe result %s says that nothing was charged, but the chain has its authorization as spent", e.hash)
			}
		}
	}
	return each(ctx, settled, func(ctx context.Context, e *entry) error { return r.checkSettled(ctx, c, readers[e], e) })
}

// checkRefundClaims checks that each refund repays one charge, and counts them.
func (r *run) checkRefundClaims(c *Check, paid []*entry) int {
	type transfer struct {
		network     string
		transaction string
		logIndex    uint64
	}
	claimedBy := map[transfer]string{}
	for _, e := range paid {
		for _, refund := range attempt(e).Refunds {
			t := transfer{network: e.Offer.Network, transaction: rails.Fold(refund.Transaction), logIndex: refund.LogIndex}
			if earlier, claimed := claimedBy[t]; claimed {
				r.note(c, Different, "probe results %s and %s claim the same refund, in transaction %.88s", earlier, e.hash, t.transaction)
			}
			if e.Settlement == nil {
				r.note(c, Different, "probe result %s has a refund, but says that nothing was charged", e.hash)
			}
			claimedBy[t] = e.hash
		}
	}
	return len(claimedBy)
}

func (r *run) checkSettled(ctx context.Context, c *Check, reader *pay.Reader, e *entry) error {
	s := e.Settlement
	var signed []pay.Payment
	if e.payment != nil {
		signed = append(signed, *e.payment)
	}
	flows, found, err := reader.Transfers(ctx, rails.Fold(s.Transaction), signed...)
	if err != nil {
		return err
	}
	if !found {
		return r.checkUnindexed(ctx, c, reader, e)
	}
	// One transaction can hold many payments. Ours is the one with our id, or could be any if the request is withheld.
	var payments []pay.Transfer
	shown := "no payment by that authorization"
	for _, f := range flows {
		if f.ID == "" || e.payment != nil && (f.From != e.payment.Payer || f.ID != e.payment.ID) {
			continue
		}
		taken := f.Amount.Atomic(reader.Rail.Decimals).String()
		if f.To == rails.Fold(s.PayTo) && taken == s.Amount {
			payments = append(payments, f)
		}
		shown = fmt.Sprintf("%s to %s", taken, rails.Display(f.To))
	}
	if len(payments) == 0 {
		r.note(c, Different, "probe result %s says that %.80s went to %.44s, but transaction %.88s shows %s",
			e.hash, s.Amount, s.PayTo, s.Transaction, shown)
		return nil
	}
	for _, refund := range attempt(e).Refunds {
		if err := r.checkRefund(ctx, c, reader, e.hash, refund, payments); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkRefund(
	ctx context.Context, c *Check, reader *pay.Reader, hash string, refund judge.Refund, paid []pay.Transfer,
) error {
	flows, found, err := reader.Transfers(ctx, rails.Fold(refund.Transaction))
	if err != nil {
		return err
	}
	if !found {
		r.note(c, Incomplete, "the node has no transaction %.88s, which probe result %s names as a refund", refund.Transaction, hash)
		return nil
	}
	shown := "no transfer of the token there"
	if i := slices.IndexFunc(flows, func(f pay.Transfer) bool { return f.Index == refund.LogIndex }); i >= 0 {
		f := flows[i]
		repays := func(payment pay.Transfer) bool {
			return f.From == payment.To && f.To == payment.From && f.Follows(payment)
		}
		sent := f.Amount.Atomic(reader.Rail.Decimals).String()
		if sent == refund.Amount && slices.ContainsFunc(paid, repays) {
			return nil
		}
		shown = fmt.Sprintf("%s from %s to %s in block %d", sent, rails.Display(f.From), rails.Display(f.To), f.Block)
	}
	r.note(c, Different, "probe result %s says that its payee sent %.80s back after the payment, but log %d of transaction %.88s shows %s",
		hash, refund.Amount, refund.LogIndex, refund.Transaction, shown)
	return nil
}

// checkUnindexed tells a payment that never happened from a node that has dropped
// its old receipts.
func (r *run) checkUnindexed(ctx context.Context, c *Check, reader *pay.Reader, e *entry) (err error) {
	states := []pay.State{pay.Pending}
	if e.payment != nil {
		if states, err = spent(ctx, reader, e); err != nil {
			return err
		}
	}
	if states[0] != pay.NotCharged {
		r.note(c, Incomplete, "the node has no transaction %.88s, for probe result %s: try one that keeps old receipts",
			e.Settlement.Transaction, e.hash)
	} else {
		r.note(c, Different, "probe result %s says that it was charged, but the chain has its authorization as unused", e.hash)
	}
	return nil
}

func spent(ctx context.Context, reader *pay.Reader, entries ...*entry) ([]pay.State, error) {
	signed := make([]pay.Payment, len(entries))
	for i, e := range entries {
		signed[i] = *e.payment
	}
	return reader.Spent(ctx, signed...)
}
