package pay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	// MaxValidity is the longest that a signature can be cashed.
	MaxValidity     = 10 * time.Minute
	defaultValidity = time.Minute
)

var (
	// ErrOwnAddress means that an offer names the paying wallet in a role that would spend its money or hide the payment.
	ErrOwnAddress = errors.New("the offer names the paying wallet itself")
	// ErrStale means that a draft has waited too long to be signed.
	ErrStale = errors.New("the payment was prepared too long ago")
)

// Payer signs payments, and later asks the chain what became of them.
type Payer interface {
	// Supports reports whether the network has the contracts that a method of paying needs.
	Supports(ctx context.Context, method string) (bool, error)
	// Prepare reads what a payment needs from an endpoint that is up to date. It signs nothing.
	Prepare(ctx context.Context, payer string, t Terms) (Draft, error)
	// Expect announces a payment that Find will be asked about, so that it can be looked up along with others. It makes no call.
	Expect(p Payment)
	// Find asks what became of a payment. The hint is the transaction that the seller named; it saves calls and is never believed.
	Find(ctx context.Context, p Payment, hint string) (Outcome, error)
	// Peek is Find for someone who is waiting: it looks at once, and so can show a payment that is not final yet.
	Peek(ctx context.Context, p Payment, hint string) (Outcome, error)
}

// Key is a private key of the chain's own kind.
type Key [32]byte

// Terms are what a seller asks for.
type Terms struct {
	Method, Payee string
	Amount        money.Amount
	// Validity is the seller's maxTimeoutSeconds, or zero if it gave none.
	Validity time.Duration
	// Version is the x402 version, whose usual client is imitated.
	Version int
	// Facilitator and Memo are set if the method uses them.
	Facilitator, Memo string
}

// TermsOf takes a payable offer.
func TermsOf(o terms.Offer, version int) Terms {
	return Terms{
		Method: o.Method, Payee: rails.Fold(o.PayTo), Amount: Price(o), Validity: time.Duration(o.MaxTimeoutSeconds) * time.Second,
		Version: version, Facilitator: o.Facilitator(), Memo: o.Memo(),
	}
}

// Price is the amount of a payable offer.
func Price(o terms.Offer) money.Amount {
	amount, _ := money.ParseAtomic(o.Amount, o.Decimals) // a payable offer's amount is sound
	return amount
}

// Lifetime is how long a signature stays valid when the seller asks for this long.
func Lifetime(asked time.Duration) time.Duration {
	return min(cmp.Or(asked, defaultValidity), MaxValidity)
}

// MaySign is what every signer checks for itself, since a signature is a bearer cheque: that the token is pinned, and the sum capped.
func MaySign(r rails.Rail, amount, limit money.Amount) error {
	pinned, builtIn := rails.Find(r.Network)
	switch {
	case builtIn && pinned != r, !builtIn && !r.Described:
		return errors.New("refusing to sign for a token or domain that is not pinned")
	case !amount.Exceeds(money.Amount{}) || amount.Exceeds(limit):
		return fmt.Errorf("refusing to sign for %s: the cap for one call is %s", amount.Dollars(), limit.Dollars())
	case amount.Exceeds(money.FromAtomic(amount.Atomic(r.Decimals), r.Decimals)):
		return fmt.Errorf("refusing to sign for %s, which the token on %s can't express", amount.Dollars(), r.Name)
	}
	return nil
}

// Draft is a payment that is ready to be signed.
type Draft struct {
	// Held is what the payer holds.
	Held Balance
	// Sign makes no call. It refuses an amount above the limit.
	Sign func(key Key, limit money.Amount, now time.Time) (Signed, error)
}

// Payment is all that is needed to find a signed payment on its chain.
type Payment struct {
	Method, Payer, Payee string
	// ID names it among the payer's payments. The chain carries it out at most once.
	ID string
	// Amount is the most that it can take.
	Amount   money.Amount
	SignedAt time.Time
	// ValidBefore is when it expires. Where expiry goes by blocks, this is only an estimate, and proves nothing.
	ValidBefore time.Time
	// StartBlock was final before the signature existed.
	StartBlock uint64
	// Notes are for the chain that wrote them.
	Notes string
}

// Signed is a payment that anyone who sees it can cash.
type Signed struct {
	Payment
	// Payload is as x402 carries it. Approval, if set, goes into the seller's extension for sponsored approvals.
	Payload, Approval json.RawMessage
	// Diagnose asks the chain, just after a seller has refused the payment, whether it was good.
	Diagnose func(ctx context.Context, now time.Time) Diagnosis
}

// Diagnosis is as the judge takes it.
type Diagnosis struct {
	// Honoured says whether the chain would accept the payment. It is nil if there is no reason to doubt it, and no way to ask.
	Honoured *bool
	// Obstacle is judge.BlockhashExpired, judge.NoTokenAccount or empty.
	Obstacle string
}

// State is how far the chain has decided.
type State int

// The states of a payment.
const (
	Pending    State = iota // ask again later
	Settled                 // in a final block
	NotCharged              // can never settle
)

// Outcome is the chain's word on a payment.
type Outcome struct {
	State State
	// BlockNumber and BlockHash name the final block that decides it. The hash may be empty.
	BlockNumber uint64
	BlockHash   string
	// The rest is set once the payment has been seen, final or not.
	Transaction string
	Amount      money.Amount
}
