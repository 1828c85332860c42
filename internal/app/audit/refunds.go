package audit

import (
	"context"
	"slices"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/wallets"
)

// refund is a booked refund, with the payment that it is said to repay.
type refund struct {
	ProbeID, Wallet, PayTo, Transaction string
	LogIndex, BlockNumber               uint64
	Amount                              money.Amount
	// Follows is true if that payment is the newest one to its payee up to the refund's block.
	Follows bool
}

// place names one transfer on a network.
type place struct {
	transaction string
	logIndex    uint64
}

func (r refund) place() place { return place{r.Transaction, r.LogIndex} }

func byPlace(flows []pay.Transfer) map[place]pay.Transfer {
	all := map[place]pay.Transfer{}
	for _, f := range flows {
		all[place{f.Transaction, f.Index}] = f
	}
	return all
}

// bookedRefunds reads those to some wallets, in some blocks.
func (a *audit) bookedRefunds(ctx context.Context, network string, wallets []string, in pay.Blocks) ([]refund, error) {
	return postgres.All[refund](ctx, a.DB, `
		SELECT f.probe_id, address_on(r.wallet, $1) AS wallet, r.pay_to,
		       f.transaction, f.log_index, f.block_number, f.amount,
		       coalesce(s.transaction IS NOT NULL AND s.block_number <= f.block_number AND NOT EXISTS (
		           SELECT FROM receipts later JOIN settlements paid USING (probe_id)
		           WHERE later.wallet = r.wallet AND later.pay_to = r.pay_to AND later.network = r.network AND paid.transaction IS NOT NULL
		             AND paid.block_number > s.block_number AND paid.block_number < f.block_number), false) AS follows
		FROM refunds f JOIN receipts r USING (probe_id, network) LEFT JOIN settlements s USING (probe_id)
		WHERE f.network = $1 AND r.wallet = ANY ($2) AND f.block_number BETWEEN $3 AND $4
		ORDER BY f.block_number, f.log_index, f.probe_id`, replanned, network, wallets, in.From, in.To)
}

// strayRefunds reads those that have no receipt, and so belong to no group of wallets.
func (a *audit) strayRefunds(ctx context.Context, network string, in pay.Blocks) ([]refund, error) {
	return postgres.All[refund](ctx, a.DB, `
		SELECT probe_id, '' AS wallet, '' AS pay_to, transaction, log_index, block_number, amount, false AS follows
		FROM refunds f WHERE network = $1 AND block_number BETWEEN $2 AND $3
		AND NOT EXISTS (SELECT FROM receipts r WHERE r.probe_id = f.probe_id AND r.network = $1 OFFSET 0)
		ORDER BY block_number, log_index`, replanned, network, in.From, in.To)
}

// reconcileRefunds compares each booked refund with the chain. One that is not booked
// yet is no difference, since upkeep looks for them only every so often.
func (o *outcome) reconcileRefunds(refunds []refund, flows []pay.Transfer, whole bool) {
	shown, counted := byPlace(flows), map[place]bool{}
	for _, r := range refunds {
		if !o.blocks().Has(r.BlockNumber) {
			continue
		}
		o.Refunds++
		o.Refunded = o.Refunded.Add(r.Amount)
		f, found := shown[r.place()]
		const booked = "a refund of %s in transaction %s is on record, but "
		switch {
		case counted[r.place()]:
			differ(&o.Differences, RefundDiffers, r.ProbeID, booked+"that transfer is booked twice",
				r.Amount.Dollars(), r.Transaction)
		case !r.Follows:
			differ(&o.Differences, RefundDiffers, r.ProbeID, booked+"this is not the last payment to its payee before it",
				r.Amount.Dollars(), r.Transaction)
		case !found && whole:
			differ(&o.Differences, RefundDiffers, r.ProbeID, booked+"%s shows no such transfer",
				r.Amount.Dollars(), r.Transaction, o.Network)
		case found && (f.From != r.PayTo || f.To != r.Wallet || f.Amount.Cmp(r.Amount) != 0 || f.Block != r.BlockNumber):
			differ(&o.Differences, RefundDiffers, r.ProbeID, booked+"%s went from %s to %s in block %d",
				r.Amount.Dollars(), r.Transaction, f.Amount.Dollars(), f.From, f.To, f.Block)
		}
		counted[r.place()] = true
	}
}

// entryRefunds checks that a probe result's refunds are the first that are booked for its payment. The rest came later.
func (a *audit) entryRefunds(ctx context.Context, hash string, e judge.Entry) error {
	purchase := e.Observed.Purchase
	if purchase == nil || purchase.Attempt == nil || len(purchase.Attempt.Refunds) == 0 {
		return nil
	}
	stated := purchase.Attempt.Refunds
	booked, err := postgres.All[wallets.Refund](ctx, a.DB, `
		SELECT transaction, log_index, amount FROM refunds WHERE probe_id = $1 ORDER BY block_number, log_index LIMIT $2`,
		e.Observed.ProbeID, len(stated))
	same := func(s judge.Refund, b wallets.Refund) bool {
		return s.Transaction == b.Transaction && s.LogIndex == b.LogIndex && inUnits(e, s.Amount) == b.Amount.String()
	}
	if err == nil && !slices.EqualFunc(stated, booked, same) {
		differ(&a.Differences, EntryDiffers, hash,
			"the refunds in the probe result differ from those recorded for probe %s", e.Observed.ProbeID)
	}
	return err
}
