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

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/rules/judge"
)

// headReads is how often the head is asked for, so that a lagging node behind the
// same URL as sound ones does not show a spent authorization as unused.
const headReads = 10

// authorization names one signed payment on the chain.
type authorization struct {
	From  common.Address `json:"from"`
	Nonce common.Hash    `json:"nonce"`
}

func readAuthorization(header textproto.MIMEHeader) (*authorization, error) {
	var payment struct {
		Payload struct{ Authorization *authorization }
	}
	data, err := base64.StdEncoding.DecodeString(cmp.Or(header.Get("Payment-Signature"), header.Get("X-Payment")))
	if err != nil || json.Unmarshal(data, &payment) != nil || payment.Payload.Authorization == nil {
		return nil, errors.New("its paid request carries no payment")
	}
	return payment.Payload.Authorization, nil
}

func (r *run) openChains(ctx context.Context) error {
	for _, url := range r.RPC {
		reader, err := chain.Detect(ctx, url, clock.System{})
		if err != nil {
			return err
		}
		if earlier := r.chains[reader.Rail.Network]; earlier != nil {
			earlier.Close()
		}
		r.chains[reader.Rail.Network] = reader
	}
	return nil
}

// checkChain asks the chain about each payment that was signed, taken or not, and about each refund.
func (r *run) checkChain(ctx context.Context, c *Check) error {
	paid := slices.DeleteFunc(slices.Concat(r.entries, r.others), func(e *entry) bool { return attempt(e) == nil || e.Offer == nil })
	if len(r.chains) == 0 {
		c.Result, c.Says = Skipped, fmt.Sprintf("%d payments were not looked up, for want of an RPC URL", len(paid))
		return nil
	}
	if !r.whole {
		r.note(c, Incomplete, "a probe result that cannot be read names no payment to look up")
	}
	var settled []*entry
	uncharged := map[*chain.Reader][]*entry{}
	count := 0
	for _, e := range paid {
		switch reader := r.chains[e.Offer.Network]; {
		case reader == nil:
			r.note(c, Incomplete, "no RPC URL is for %.40s, on which payments were made", e.Offer.Network)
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
		used, err := areUsed(ctx, reader, entries...)
		if err != nil {
			return err
		}
		for i, e := range entries {
			if used[i] {
				r.note(c, Different, "probe result %s says that nothing was charged, but the chain has its authorization as spent", e.hash)
			}
		}
	}
	return each(ctx, settled, func(ctx context.Context, e *entry) error { return r.checkSettled(ctx, c, r.chains[e.Offer.Network], e) })
}

// checkRefundClaims checks that each refund repays one charge, and counts them.
func (r *run) checkRefundClaims(c *Check, paid []*entry) int {
	type transfer struct {
		network     string
		transaction common.Hash
		logIndex    uint64
	}
	claimedBy := map[transfer]string{}
	for _, e := range paid {
		for _, refund := range attempt(e).Refunds {
			t := transfer{network: e.Offer.Network, transaction: common.HexToHash(refund.Transaction), logIndex: refund.LogIndex}
			if earlier, claimed := claimedBy[t]; claimed {
				r.note(c, Different, "probe results %s and %s claim the same refund, in transaction %s", earlier, e.hash, t.transaction)
			}
			if e.Settlement == nil {
				r.note(c, Different, "probe result %s has a refund, but says that nothing was charged", e.hash)
			}
			claimedBy[t] = e.hash
		}
	}
	return len(claimedBy)
}

func (r *run) checkSettled(ctx context.Context, c *Check, reader *chain.Reader, e *entry) error {
	s := e.Settlement
	flows, found, err := reader.Transfers(ctx, common.HexToHash(s.Transaction))
	if err != nil {
		return err
	}
	if !found {
		return r.checkUnindexed(ctx, c, reader, e)
	}
	// One transaction can hold many payments. Ours is the one with our nonce, or could be any if the request is withheld.
	var payments []chain.Outflow
	shown := "no payment by that authorization"
	for _, f := range flows {
		if f.Nonce == (common.Hash{}) || e.payment != nil && *e.payment != (authorization{From: f.From, Nonce: f.Nonce}) {
			continue
		}
		if f.To == common.HexToAddress(s.PayTo) && f.Amount.String() == s.Amount {
			payments = append(payments, f)
		}
		shown = fmt.Sprintf("%s to %s", f.Amount, f.To)
	}
	if len(payments) == 0 {
		r.note(c, Different, "probe result %s says that %.80s went to %.42s, but transaction %.66s shows %s",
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
	ctx context.Context, c *Check, reader *chain.Reader, hash string, refund judge.Refund, paid []chain.Outflow,
) error {
	flows, found, err := reader.Transfers(ctx, common.HexToHash(refund.Transaction))
	if err != nil {
		return err
	}
	if !found {
		r.note(c, Incomplete, "the node has no transaction %.66s, which probe result %s names as a refund", refund.Transaction, hash)
		return nil
	}
	shown := "no transfer of the token there"
	if i := slices.IndexFunc(flows, func(f chain.Outflow) bool { return f.LogIndex == refund.LogIndex }); i >= 0 {
		f := flows[i]
		repays := func(payment chain.Outflow) bool {
			return f.From == payment.To && f.To == payment.From && f.Compare(payment) > 0
		}
		if f.Amount.String() == refund.Amount && slices.ContainsFunc(paid, repays) {
			return nil
		}
		shown = fmt.Sprintf("%s from %s to %s in block %d", f.Amount, f.From, f.To, f.BlockNumber)
	}
	r.note(c, Different, "probe result %s says that its payee sent %.80s back after the payment, but log %d of transaction %.66s shows %s",
		hash, refund.Amount, refund.LogIndex, refund.Transaction, shown)
	return nil
}

// checkUnindexed tells a payment that never happened from a node that has dropped
// its old receipts.
func (r *run) checkUnindexed(ctx context.Context, c *Check, reader *chain.Reader, e *entry) (err error) {
	used := []bool{true}
	if e.payment != nil {
		if used, err = areUsed(ctx, reader, e); err != nil {
			return err
		}
	}
	if used[0] {
		r.note(c, Incomplete, "the node has no transaction %.66s, for probe result %s: try one that keeps old receipts",
			e.Settlement.Transaction, e.hash)
	} else {
		r.note(c, Different, "probe result %s says that it was charged, but the chain has its authorization as unused", e.hash)
	}
	return nil
}

func areUsed(ctx context.Context, reader *chain.Reader, entries ...*entry) ([]bool, error) {
	head, err := reader.Highest(ctx, "latest", 0, headReads)
	if err != nil {
		return nil, err
	}
	signed := make([]chain.Authorization, len(entries))
	for i, e := range entries {
		signed[i] = chain.Authorization{Payer: e.payment.From, Nonce: e.payment.Nonce}
	}
	return reader.Used(ctx, head, signed...)
}
