package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// payment is an authorization that we signed: a probe's receipt, or a transfer of our own.
type payment struct {
	Subject string
	pay.Booked
}

// authorization names a payment on the chain.
type authorization struct{ payer, id string }

func (p payment) authorization() authorization { return authorization{p.Payer, p.ID} }

const payments = `
	SELECT probe_id AS subject, method, address_on(wallet, $1) AS payer, pay_to AS payee, nonce AS id,
	       CASE WHEN transaction IS NULL THEN quote ELSE amount END AS amount, opened_at AS signed_at, valid_before, start_block, notes,
	       s.probe_id IS NULL AS open, coalesce(transaction, '') AS transaction, coalesce(block_number, 0) AS block, 0 AS index
	FROM receipts LEFT JOIN settlements s USING (probe_id) WHERE network = $1
	UNION ALL
	SELECT kind || ' ' || id, '', address_on(payer, $1), address_on(payee, $1), nonce, amount, opened_at, valid_before, start_block, notes,
	       state = 'open', coalesce(transaction, ''), coalesce(block_number, 0), 0
	FROM transfers WHERE network = $1
	UNION ALL
	SELECT 'lost ' || kind || ' ' || nonce, method, address_on(payer, $1), address_on(payee, $1), nonce, amount, mined_at, mined_at,
	       block_number, '', false, transaction, block_number, 0
	FROM lost_transfers WHERE network = $1
	ORDER BY 1`

func (a *audit) chains(ctx context.Context) error {
	networks, err := postgres.Column[string](ctx, a.DB, `
		SELECT network FROM receipts UNION SELECT network FROM transfers UNION SELECT unnest($1::text[]) ORDER BY 1`,
		a.Chains.Networks())
	for i := 0; err == nil && i < len(networks); i++ {
		err = a.network(ctx, networks[i])
	}
	return err
}

func (a *audit) network(ctx context.Context, network string) error {
	r, err := a.readNetwork(ctx, network)
	if r != nil {
		books := a.reconcile(r.books, r.booked, r.flows, r.imported, r.whole)
		a.Networks = append(a.Networks, a.reconcileRefunds(books, r.refunds, r.flows, r.whole))
	}
	return err
}

// reading is what the database and the chain each say of one network.
type reading struct {
	books Books
	// imported has every wallet of ours.
	imported map[string]bool
	booked   []payment
	refunds  []refund
	flows    []pay.Transfer
	whole    bool
}

// readNetwork returns nil if it has noted the network as unchecked.
func (a *audit) readNetwork(ctx context.Context, network string) (*reading, error) {
	reader := a.Chains[network]
	if reader == nil {
		a.Unchecked = append(a.Unchecked, network+" has payments on record but no URL under [rpc]")
		return nil, nil
	}
	// An imported funding wallet is the operator's own, and may have other business.
	type wallet struct {
		Address  string
		Imported bool
	}
	wallets, err := postgres.All[wallet](ctx, a.DB, `
		SELECT address_on(address, $1) AS address, false AS imported FROM wallets
		UNION ALL SELECT address_on(address, $1), imported FROM funding_wallets`, network)
	if err != nil {
		return nil, err
	}
	imported := map[string]bool{}
	scope := pay.Scope{FromBirth: a.Since.IsZero()}
	for _, w := range wallets {
		if imported[w.Address] = w.Imported; !w.Imported {
			scope.Wallets = append(scope.Wallets, w.Address)
		}
	}
	if scope.Since, scope.Earliest, err = a.beginning(ctx, network); err != nil {
		return nil, err
	}
	// The blocks are fixed before the books are read. A payment is on record before
	// its signature leaves us, so one made meanwhile can't look unrecorded.
	span, err := reader.BeginAudit(ctx, scope)
	if err != nil {
		a.Unchecked = append(a.Unchecked, err.Error())
		return nil, ctx.Err()
	}
	booked, err := postgres.All[payment](ctx, a.DB, payments, network)
	if err != nil {
		return nil, err
	}
	refunds, err := a.bookedRefunds(ctx, network)
	if err != nil {
		return nil, err
	}
	var all []pay.Booked
	for _, p := range booked {
		all = append(all, p.Booked)
	}
	for _, r := range refunds {
		all = append(all, pay.Booked{Transaction: r.Transaction, Block: r.BlockNumber, Index: r.LogIndex})
	}
	a.Progress(fmt.Sprintf("reading blocks %d to %d of %s for %d wallets", span.From, span.To, reader.Rail.Name, len(scope.Wallets)))
	found := span.Read(ctx, all, a.Progress)
	if found.Unread != nil {
		a.Unchecked = append(a.Unchecked, fmt.Sprintf("%s %v", network, found.Unread))
	}
	for _, wallet := range slices.Sorted(maps.Keys(found.Shortfalls)) {
		a.differs(UnrecordedOutflow, wallet, "it holds %s less on %s than its known transfers leave", found.Shortfalls[wallet].Dollars(), network)
	}
	books := Books{Network: network, FromBlock: span.From, ToBlock: span.To, Caveat: found.Caveat}
	return &reading{books, imported, booked, refunds, found.Transfers, found.Unread == nil}, ctx.Err()
}

// beginning says from when to read, and a block not to start after, if any.
func (a *audit) beginning(ctx context.Context, network string) (since time.Time, earliest *uint64, err error) {
	if !a.Since.IsZero() {
		return a.Since, nil, nil
	}
	type start struct {
		Since    time.Time
		Earliest *uint64
	}
	first, err := postgres.One[start](ctx, a.DB, `
		SELECT least((SELECT min(tstamp) AT TIME ZONE 'UTC' - interval '1 day' FROM goose_db_version),
		             (SELECT min(added_at) FROM capabilities)) AS since,
		       least((SELECT min(start_block) FROM receipts WHERE network = $1),
		             (SELECT min(start_block) FROM transfers WHERE network = $1)) AS earliest`, network)
	return first.Since, first.Earliest, err
}

// reconcile compares the outflows with the books. Unless the chain was read whole, an absent one shows nothing.
func (a *audit) reconcile(books Books, booked []payment, flows []pay.Transfer, imported map[string]bool, whole bool) Books {
	signed, moved := map[authorization]payment{}, map[authorization]bool{}
	for _, p := range booked {
		signed[p.authorization()] = p
	}
	for _, f := range flows {
		p, known := signed[authorization{f.From, f.ID}]
		isImported, ours := imported[f.From]
		if !known && (isImported || !ours) {
			continue
		}
		moved[authorization{f.From, f.ID}] = true
		books.Outflows, books.OnChain = books.Outflows+1, books.OnChain.Add(f.Amount)
		seen := fmt.Sprintf("%s went to %s in transaction %s, block %d of %s", f.Amount.Dollars(), f.To, f.Transaction, f.Block,
			books.Network)
		sameTransaction := p.Transaction == f.Transaction && p.Block == f.Block
		switch {
		case !known:
			a.differs(UnrecordedOutflow, f.From, "%s, with no receipt or transfer on record", seen)
		case !p.Open && p.Transaction == "":
			a.differs(ChargedButReleased, p.Subject, "on record as never paid, but %s", seen)
		case !p.allows(f.Amount) || p.Payee != f.To || !p.Open && !sameTransaction:
			a.differs(PaymentDiffers, p.Subject, "on record as %s, but %s", p, seen)
		case p.Open:
			books.InFlight = books.InFlight.Add(f.Amount)
		}
	}
	for _, p := range booked {
		if p.Transaction == "" || p.Block < books.FromBlock || p.Block > books.ToBlock {
			continue
		}
		books.Recorded = books.Recorded.Add(p.Amount)
		// A sweep of nothing has only closed an account.
		if whole && !p.Amount.IsZero() && !moved[p.authorization()] {
			a.differs(MissingOnChain, p.Subject, "on record as %s, but %s shows no such payment", p, books.Network)
		}
	}
	return books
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
