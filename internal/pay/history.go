package pay

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
)

// ErrUnfinished means that a search has spent its budget of requests.
var ErrUnfinished = errors.New("the search is not finished")

// Historian reads what has happened to some wallets, for refunds, audits and strangers who verify.
type Historian interface {
	// Spent says of each payment whether it has been cashed so far: Settled, NotCharged, or Pending if the node can't tell.
	// It needs only what a payment's payload and SignedAt say.
	Spent(ctx context.Context, payments ...Payment) ([]State, error)
	// Transfers lists the token's transfers in one transaction, and gives the ID of any that one of these payments made.
	// Found is false if the nodes do not have it, which does not show that it never happened.
	Transfers(ctx context.Context, transaction string, payments ...Payment) (all []Transfer, found bool, err error)
	// Identify gives an ID to a transfer that was found without one, if it was made by the kind of signature that Teppi makes.
	Identify(ctx context.Context, t Transfer) (Transfer, error)
	// Mined returns when a transfer was made, and the gas that its transaction took.
	Mined(ctx context.Context, t Transfer) (at time.Time, gas money.Amount, err error)
	// Survey reads some wallets' balances, at a block no lower than least. More headReads guard against a node that lags.
	Survey(ctx context.Context, wallets []string, least uint64, headReads int) (Survey, error)
	// BeginAudit fixes the blocks that an audit reads.
	BeginAudit(ctx context.Context, scope Scope) (Span, error)
}

// Transfer is one movement of the token.
type Transfer struct {
	From, To string
	Amount   money.Amount
	// ID and Method are those of the payment that made it. The ID is empty if none is known.
	ID, Method  string
	Transaction string
	// Index tells it from the other transfers of its transaction.
	Block, Index uint64
}

// Compare orders two transfers as the chain does.
func (t Transfer) Compare(other Transfer) int {
	return cmp.Or(cmp.Compare(t.Block, other.Block), cmp.Compare(t.Index, other.Index))
}

// Follows reports whether a transfer came after another. Solana's nodes do not give the order within a block, so there a tie counts.
func (t Transfer) Follows(other Transfer) bool {
	return t.Compare(other) > 0 || other.Method == rails.Solana && t.Block == other.Block
}

// Net is what the transfers added to a wallet after one block, up to and with another.
func Net(all []Transfer, wallet string, after, through uint64) (sum money.Amount) {
	for _, t := range all {
		if t.Block <= after || t.Block > through {
			continue
		}
		if t.To == wallet {
			sum = sum.Add(t.Amount)
		}
		if t.From == wallet {
			sum = sum.Sub(t.Amount)
		}
	}
	return sum
}

// Booked is what our books say of a payment, of a transfer of our own, or of a refund, which has no ID.
// Its Amount is what was signed for or, once settled, what was taken.
type Booked struct {
	Payment
	// Open means that the chain has not decided it.
	Open bool
	// Transaction is empty unless it has settled. Index is known only for a refund.
	Transaction  string
	Block, Index uint64
}

// Transfer returns the movement that a settled entry stands for.
func (b Booked) Transfer() Transfer {
	return Transfer{
		From: b.Payer, To: b.Payee, Amount: b.Amount, ID: b.ID, Method: b.Method, Transaction: b.Transaction, Block: b.Block, Index: b.Index,
	}
}

// Survey is one reading of some wallets' balances.
type Survey struct {
	Final, Head uint64
	// Trace lists the transfers of one of the wallets, up to the head. With an error, the history may still hold some progress.
	Trace func(ctx context.Context, q Search) (History, error)
}

// Search says where a trace begins.
type Search struct {
	Wallet string
	// After is the last block that is not searched, and Opening what the wallet is believed to have held there.
	After   uint64
	Opening money.Amount
	// Guessed means that Opening comes from our books, and not from an earlier trace.
	Guessed bool
	// Known are the open and the settled entries of our books.
	Known []Booked
	// Requests is how many more may be made. Searches can share it.
	Requests *int
}

// History is what a trace has found.
type History struct {
	// Transfers are in the chain's order, and are all known up to and with the block Through.
	Transfers []Transfer
	Through   uint64
	// Done is the last block that need never be searched again.
	Done uint64
	// Closing is what the wallet holds at the head.
	Closing money.Amount
	// Surplus is what it held at the start beyond the search's Opening, if the trace can tell.
	Surplus money.Amount
}

// Scope says where an audit begins.
type Scope struct {
	// It begins at the first block made at or after Since, or at Earliest if that is set and comes first.
	Since    time.Time
	Earliest *uint64
	// FromBirth means that the wallets were new, and so empty, before that.
	FromBirth bool
}

// Blocks are those from one number up to and with another. There are none if To is the lower.
type Blocks struct{ From, To uint64 }

// Has reports whether a block is one of them.
func (b Blocks) Has(block uint64) bool { return b.From <= block && block <= b.To }

// Span is the final blocks that an audit reads.
type Span struct {
	Blocks
	// Divisible means that a part may end before the span does.
	Divisible bool
	// Read lists the wallets' transfers in a part's blocks, and those of the booked entries.
	Read func(ctx context.Context, part Part) Findings
}

// Part is what an audit holds in memory at once: some wallets, over some of the span's blocks.
type Part struct {
	Blocks
	Wallets []string
	// Opening is what the transfers of the earlier parts have left in the wallets.
	Opening map[string]money.Amount
	// Busy, if set, means that the books show all of the wallets as out of use in any other block.
	Busy *Blocks
	// Swept has the wallets that the books show as retired and emptied before the blocks.
	Swept map[string]bool
	// Booked reads the books, and is called once the balances are read. A payment is on record before its signature leaves us,
	// so one made meanwhile can't look unrecorded. An entry with no ID only names a transaction that is worth reading.
	Booked func() ([]Booked, error)
	// Progress is told when a slower way of reading has to be taken.
	Progress func(string)
	// WalletsRead is told how many of the wallets are done, by a chain that reads them one after another.
	WalletsRead func(int)
}

// Findings are what a chain showed of a part.
type Findings struct {
	Transfers []Transfer
	// Unread is why the blocks could not be read whole, if they were not.
	Unread error
	// NoHistory means that Unread is a lack of the provider's and no passing fault, so other parts can still be tried.
	NoHistory bool
	// Caveat says what the provider left the audit unable to see, if anything.
	Caveat string
	// Skipped counts the wallets whose transfers were not searched for while they were out of use.
	Skipped int
	// Shortfalls are the wallets that hold less than their known transfers leave, and by how much.
	Shortfalls map[string]money.Amount
}
