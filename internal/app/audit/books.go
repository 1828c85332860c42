package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/chain"
)

// payment is an authorization that we signed: a probe's receipt, or a transfer of our own.
type payment struct {
	Subject, Payer, Payee, Nonce string
	// Amount is what was signed for or, once settled, what was booked.
	Amount money.Amount
	Open   bool
	// Transaction is empty unless it is booked as settled.
	Transaction           string
	Block                 uint64
	OpenedAt, ValidBefore time.Time
	StartBlock            uint64
}

// authorization names a payment on the chain.
type authorization struct {
	payer common.Address
	nonce common.Hash
}

func (p payment) authorization() authorization {
	return authorization{common.HexToAddress(p.Payer), common.HexToHash(p.Nonce)}
}

const payments = `
	SELECT probe_id AS subject, wallet AS payer, pay_to AS payee, nonce, CASE WHEN transaction IS NULL THEN quote ELSE amount END AS amount,
	       s.probe_id IS NULL AS open, coalesce(transaction, '') AS transaction, coalesce(block_number, 0) AS block,
	       opened_at, valid_before, start_block
	FROM receipts LEFT JOIN settlements s USING (probe_id) WHERE network = $1
	UNION ALL
	SELECT kind || ' ' || id, payer, payee, nonce, amount, state = 'open', coalesce(transaction, ''), coalesce(block_number, 0),
	       opened_at, valid_before, start_block
	FROM transfers WHERE network = $1
	UNION ALL
	SELECT 'lost ' || kind || ' ' || nonce, payer, payee, nonce, amount, false, transaction, block_number, mined_at, mined_at, block_number
	FROM lost_transfers WHERE network = $1
	ORDER BY 1`

func (a *audit) chains(ctx context.Context) error {
	networks, err := postgres.Column[string](ctx, a.DB, `
		SELECT network FROM receipts UNION SELECT network FROM transfers UNION SELECT unnest($1::text[]) ORDER BY 1`,
		slices.Collect(maps.Keys(a.Chains)))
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
	imported map[common.Address]bool
	booked   []payment
	refunds  []refund
	flows    []chain.Outflow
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
		Address  common.Address
		Imported bool
	}
	wallets, err := postgres.All[wallet](ctx, a.DB, `
		SELECT decode(substr(address, 3), 'hex') AS address, false AS imported FROM wallets
		UNION ALL SELECT decode(substr(address, 3), 'hex'), imported FROM funding_wallets`)
	if err != nil {
		return nil, err
	}
	imported := map[common.Address]bool{}
	for _, w := range wallets {
		imported[w.Address] = w.Imported
	}
	since, earliest, err := a.beginning(ctx, network)
	if err != nil {
		return nil, err
	}
	// The blocks are fixed before the books are read. A payment is on record before
	// its signature leaves us, so one made meanwhile can't look unrecorded.
	span, err := a.span(ctx, reader, imported, since, earliest)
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
	flows, whole := a.read(ctx, span, booked, refunds)
	return &reading{span.Books, imported, booked, refunds, flows, whole}, ctx.Err()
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
func (a *audit) reconcile(books Books, booked []payment, flows []chain.Outflow, imported map[common.Address]bool, whole bool) Books {
	signed, moved := map[authorization]payment{}, map[authorization]bool{}
	for _, p := range booked {
		signed[p.authorization()] = p
	}
	for _, f := range flows {
		p, known := signed[authorization{f.From, f.Nonce}]
		isImported, ours := imported[f.From]
		if !known && (isImported || !ours) {
			continue
		}
		moved[authorization{f.From, f.Nonce}] = true
		books.Outflows, books.OnChain = books.Outflows+1, books.OnChain.Add(f.Amount)
		seen := fmt.Sprintf("%s went to %s in transaction %s, block %d of %s", f.Amount.Dollars(), lower(f.To), f.Transaction, f.BlockNumber,
			books.Network)
		sameTransaction := p.Transaction == f.Transaction.Hex() && p.Block == f.BlockNumber
		switch {
		case !known:
			a.differs(UnrecordedOutflow, lower(f.From), "%s, with no receipt or transfer on record", seen)
		case !p.Open && p.Transaction == "":
			a.differs(ChargedButReleased, p.Subject, "on record as never paid, but %s", seen)
		case p.Amount.Cmp(f.Amount) != 0 || p.Payee != lower(f.To) || !p.Open && !sameTransaction:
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
		if whole && !moved[p.authorization()] {
			a.differs(MissingOnChain, p.Subject, "on record as %s, but %s shows no such payment", p, books.Network)
		}
	}
	return books
}

func (p payment) String() string {
	if p.Open {
		return fmt.Sprintf("%s signed for %s", p.Amount.Dollars(), p.Payee)
	}
	return fmt.Sprintf("%s to %s in transaction %s, block %d", p.Amount.Dollars(), p.Payee, p.Transaction, p.Block)
}

func lower(address common.Address) string { return strings.ToLower(address.Hex()) }
