package probe

import (
	"context"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/wallets"
)

// refundGrace is the least time that a seller gets to send money back, on a chain whose
// blocks are final at once.
const refundGrace = 20 * time.Second

// keepsMoney reports whether a refund could change the entry.
func keepsMoney(e *judge.Entry) bool {
	return e != nil && e.Settlement != nil && e.Honesty != nil && *e.Honesty < 1
}

// findRefunds returns what the payee has sent back. A refund counts if it is mined before
// the entry is published, so this returns wallets.ErrUndecided until that can follow at once.
func (p *prober) findRefunds(ctx context.Context, o judge.Observation, decimals int) ([]judge.Refund, error) {
	answered := o.At
	for _, x := range o.Purchase.Attempt.Exchanges {
		answered = answered.Add(time.Duration((x.WaitedMS + x.ElapsedMS) * float64(time.Millisecond)))
	}
	held, err := postgres.Value[bool](ctx, p.DB, `
		SELECT w.serves_until IS NOT NULL AND w.retired_at IS NULL FROM receipts r JOIN wallets w ON w.address = r.wallet
		WHERE r.probe_id = $1`, o.ProbeID)
	if err != nil {
		return nil, err
	}
	if held || p.Clock.Now().Before(answered.Add(refundGrace)) {
		return nil, wallets.ErrUndecided
	}
	found, err := p.Wallets.Refunds(ctx, o.ProbeID)
	var refunds []judge.Refund
	for _, r := range found {
		refunds = append(refunds, judge.Refund{Transaction: r.Transaction, LogIndex: r.LogIndex, Amount: r.Amount.Atomic(decimals).String()})
	}
	return refunds, err
}
