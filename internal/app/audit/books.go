package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// payment is an authorization that we signed: a probe's receipt, or a transfer of our own.
type payment struct {
	Subject string
	pay.Booked
	// Owned means that the group which read it answers for it. Another that has its other end only needs to know of it.
	Owned bool `db:"-"`
}

// authorization names a payment on the chain.
type authorization struct{ payer, id string }

func (p payment) authorization() authorization { return authorization{p.Payer, p.ID} }

// first is the lowest block that may hold the payment.
func (p payment) first() uint64 {
	if p.Open {
		return p.StartBlock
	}
	return min(p.StartBlock, p.Block)
}

// withSettlement joins each receipt r by the index, where the planner might read every settlement there is.
const withSettlement = `LEFT JOIN LATERAL (
	SELECT probe_id AS settled, amount, transaction, block_number FROM settlements WHERE probe_id = r.probe_id OFFSET 0) s ON true`

// payments are those on the network $1, from or to the wallets $2, that were signed at $3 or later.
const payments = `(
	SELECT probe_id AS subject, method, address_on(wallet, $1) AS payer, pay_to AS payee, nonce AS id,
	       CASE WHEN transaction IS NULL THEN quote ELSE amount END AS amount, opened_at AS signed_at, valid_before, start_block, notes,
	       settled IS NULL AS open, coalesce(transaction, '') AS transaction, coalesce(block_number, 0) AS block
	FROM receipts r ` + withSettlement + ` WHERE network = $1 AND wallet = ANY ($2) AND opened_at >= $3
	UNION ALL
	SELECT kind || ' ' || id, '', address_on(payer, $1), address_on(payee, $1), nonce, amount, opened_at, valid_before, start_block, notes,
	       state = 'open', coalesce(transaction, ''), coalesce(block_number, 0)
	FROM transfers WHERE network = $1 AND (payer = ANY ($2) OR payee = ANY ($2)) AND opened_at >= $3
	UNION ALL
	SELECT 'lost ' || kind || ' ' || nonce, method, address_on(payer, $1), address_on(payee, $1), nonce, amount, mined_at, mined_at,
	       block_number, '', false, transaction, block_number
	FROM lost_transfers WHERE network = $1 AND (payer = ANY ($2) OR payee = ANY ($2)) AND mined_at >= $3) p`

const selectPayments = `
	SELECT subject, method, payer, payee, id, amount, signed_at, valid_before, start_block, notes, open, transaction, block, 0 AS index
	FROM ` + payments

// ledger is what the database says of a group's wallets in some blocks.
type ledger struct {
	payments []payment
	refunds  []refund
}

// readLedger takes in whatever may lie in the blocks. The last part takes in all that is newer too, since it is read to the head.
func (n *network) readLedger(ctx context.Context, g *group, in pay.Blocks) (l ledger, err error) {
	if in.To == n.span.To {
		in.To = math.MaxInt64
	}
	since, before := n.timesOf(g, in)
	l.payments, err = postgres.All[payment](ctx, n.DB, selectPayments+`
		WHERE signed_at < $4 AND (start_block <= $6 OR NOT open AND block <= $6) AND (open OR block >= $5) ORDER BY subject`,
		replanned, n.id, g.wallets(), since, before, in.From, in.To)
	if err != nil {
		return l, err
	}
	for i, p := range l.payments {
		l.payments[i].Owned = g.has(n.answersFor(p.Payer, p.Payee))
	}
	l.refunds, err = n.bookedRefunds(ctx, n.id, g.wallets(), in)
	return l, err
}

// answersFor picks the end of a payment whose group checks it, which is the payer unless only the payee is traced.
func (n *network) answersFor(payer, payee string) string {
	if !n.byAddress[payer].Traced && n.byAddress[payee].Traced {
		return payee
	}
	return payer
}

func (l ledger) booked() (all []pay.Booked) {
	all = make([]pay.Booked, 0, len(l.payments)+len(l.refunds))
	for _, p := range l.payments {
		if !p.Owned && !p.Open {
			p.ID = ""
		}
		all = append(all, p.Booked)
	}
	for _, r := range l.refunds {
		all = append(all, pay.Booked{Payment: pay.Payment{Payee: r.Wallet}, Transaction: r.Transaction, Block: r.BlockNumber})
	}
	return all
}

// fingerprint changes with anything in the books that the outcome of a part depends on.
func (l ledger) fingerprint(g *group, part pay.Part) string {
	sum := sha256.New()
	fmt.Fprintln(sum, g.wallets(), part.Wallets, part.Opening)
	for _, p := range l.payments {
		if p.first() <= part.To {
			fmt.Fprintln(sum, p.Subject, p.Booked, p.Owned)
		}
	}
	for _, r := range l.refunds {
		if r.BlockNumber <= part.To {
			fmt.Fprintln(sum, r)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// signed indexes the ledger's payments. For each of the transfers that is none of them, it looks through all of its payer's books.
// Elsewhere means that it found one there.
func (n *network) signed(ctx context.Context, l ledger, flows []pay.Transfer) (all map[authorization]payment, elsewhere bool, err error) {
	all = make(map[authorization]payment, len(l.payments))
	for _, p := range l.payments {
		all[p.authorization()] = p
	}
	var payers, ids []string
	for _, f := range flows {
		if _, known := all[authorization{f.From, f.ID}]; !known && f.ID != "" {
			payers, ids = append(payers, n.byAddress[f.From].Wallet), append(ids, f.ID)
		}
	}
	if ids == nil {
		return all, false, nil
	}
	others, err := postgres.All[payment](ctx, n.DB, selectPayments+` WHERE id = ANY ($4)`, replanned, n.id, payers, earliest, ids)
	for _, p := range others {
		p.Owned = true
		all[p.authorization()] = p
	}
	return all, len(others) > 0, err
}

// outcome is what came of comparing one part with the books.
type outcome struct {
	Books
	Differences []Difference
}

func (b Books) blocks() pay.Blocks { return pay.Blocks{From: b.FromBlock, To: b.ToBlock} }

// reconcile compares a part's transfers with the books. Unless the chain was read whole, an absent one shows nothing.
// The outcome is lasting if it holds for as long as the ledger stays the same.
func (n *network) reconcile(ctx context.Context, r reading) (o outcome, lasting bool, err error) {
	o.Books = Books{Network: n.id, FromBlock: r.part.From, ToBlock: r.part.To, Caveat: r.Caveat, Skipped: r.Skipped}
	for _, wallet := range slices.Sorted(maps.Keys(r.Shortfalls)) {
		differ(&o.Differences, UnrecordedOutflow, wallet, "it holds %s less on %s than its known transfers leave",
			r.Shortfalls[wallet].Dollars(), n.id)
	}
	traced := func(f pay.Transfer) bool { return r.group.has(f.From) && n.byAddress[f.From].Traced }
	signed, elsewhere, err := n.signed(ctx, r.ledger, slices.DeleteFunc(slices.Clone(r.Transfers), func(f pay.Transfer) bool {
		return !traced(f)
	}))
	if err != nil {
		return o, false, err
	}
	moved := map[authorization]bool{}
	for _, f := range r.Transfers {
		if p, known := signed[authorization{f.From, f.ID}]; p.Owned || traced(f) {
			moved[authorization{f.From, f.ID}] = true
			o.compare(f, p, known)
		}
	}
	for _, p := range r.payments {
		if !p.Owned || p.Transaction == "" || !r.part.Has(p.Block) {
			continue
		}
		o.Recorded = o.Recorded.Add(p.Amount)
		// A sweep of nothing has only closed an account.
		closesOnly := p.Amount.IsZero() && strings.HasPrefix(p.Subject, "sweep ")
		if r.Unread == nil && !closesOnly && !moved[p.authorization()] {
			differ(&o.Differences, MissingOnChain, p.Subject, "on record as %s, but %s shows no such payment", p, n.id)
		}
	}
	o.reconcileRefunds(r.refunds, r.Transfers, r.Unread == nil)
	return o, r.Unread == nil && !elsewhere && len(r.Shortfalls) == 0, nil
}

// compare counts an outflow, and checks it against its payment, if one is known.
func (o *outcome) compare(f pay.Transfer, p payment, known bool) {
	o.Outflows, o.OnChain = o.Outflows+1, o.OnChain.Add(f.Amount)
	seen := fmt.Sprintf("%s went to %s in transaction %s, block %d of %s", f.Amount.Dollars(), f.To, f.Transaction, f.Block, o.Network)
	sameTransaction := p.Transaction == f.Transaction && p.Block == f.Block
	switch {
	case !known:
		differ(&o.Differences, UnrecordedOutflow, f.From, "%s, with no receipt or transfer on record", seen)
	case !p.Open && p.Transaction == "":
		differ(&o.Differences, ChargedButReleased, p.Subject, "on record as never paid, but %s", seen)
	case !p.allows(f.Amount) || p.Payee != f.To || !p.Open && !sameTransaction:
		differ(&o.Differences, PaymentDiffers, p.Subject, "on record as %s, but %s", p, seen)
	case p.Open:
		o.InFlight = o.InFlight.Add(f.Amount)
	}
}

// allows reports whether a transfer's amount is the payment's. An upto payment that is still open may take any part.
func (p payment) allows(amount money.Amount) bool {
	return p.Amount.Cmp(amount) == 0 || p.Open && p.Method == rails.Upto && p.Amount.Exceeds(amount)
}

func (p payment) String() string {
	if p.Open {
		return fmt.Sprintf("%s signed for %s", p.Amount.Dollars(), p.Payee)
	}
	return fmt.Sprintf("%s to %s in transaction %s, block %d", p.Amount.Dollars(), p.Payee, p.Transaction, p.Block)
}
