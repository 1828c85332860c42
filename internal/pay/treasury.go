package pay

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
)

// Treasury moves the token between our own wallets. A funding wallet pays the gas, so a probe wallet needs none.
//
// Gas is counted in 10^-18 of the network's coin, whatever its own smallest part.
type Treasury interface {
	// ReadFunders fills in what each funding wallet holds, given its key and its address.
	ReadFunders(ctx context.Context, funders []*Funder) error
	// BeginRound is ReadFunders, for one who is about to send.
	BeginRound(ctx context.Context, funders []*Funder) (Round, error)
	// Holding reads one wallet, and names a block at which it held that much.
	Holding(ctx context.Context, address string) (held Balance, block uint64, err error)
	// Costs says what became of the turns that final blocks have decided. An error leaves out only some.
	Costs(ctx context.Context, turns []Turn) ([]Cost, error)
	// TopUpCost is about the gas that the first top-up of a wallet takes now.
	TopUpCost(ctx context.Context) (money.Amount, error)
	// Activity is at least the number of transactions that a funding wallet has sent. With an Obstacle, it is only those that were found.
	Activity(ctx context.Context, funder string) (int, error)
	// Loses reports whether tokens that are sent to an address are sure to be lost.
	Loses(ctx context.Context, address string) (bool, error)
}

// Funder is a funding wallet, less what a round has promised from it.
type Funder struct {
	Key       Key
	Address   string
	USDC, Gas money.Amount
	// NextTurn is the number of its next transaction, on a chain that numbers them.
	NextTurn uint64
}

// Round is one run of sending, from one reading of the chain.
type Round struct {
	// Head is the block at which the funding wallets were read.
	Head Block
	// Allowance is about the most gas that one transfer takes. A funder with less than Least can send none.
	Allowance, Least money.Amount
	Courier
}

// Courier signs and sends a round's transfers.
type Courier interface {
	// Draft reads what a transfer needs, and returns the function that signs it, which makes no call.
	Draft(ctx context.Context, m Move) (sign func(now time.Time) (Sealed, error), err error)
	// Carry sees to it that a stored transfer is on its way, and takes what that needs off the funder.
	// It may be called again for the same transfer, which still moves money only once.
	Carry(ctx context.Context, f *Funder, t Sealed, store Carriers) error
}

// Move is a transfer to be made.
type Move struct {
	From   Key
	Payee  string
	Amount money.Amount
	Funder *Funder
	// Close also closes the sender's token account, if it has one, and gives the rent to the funder.
	Close bool
}

// Sealed is a signed transfer. It is stored before anyone sees it, and Find decides it like any payment.
type Sealed struct {
	Payment
	// Number is the transfer's own in our books.
	Number    int64
	Signature []byte
}

// Carrier is a transaction that carries a transfer. Of those that share a funder and a turn, the chain takes one at most.
type Carrier struct {
	Hash     string
	Transfer int64
	Turn     uint64
	Raw      []byte
	SignedAt time.Time
	// Gas is the most that it can cost.
	Gas money.Amount
}

// Carriers stores the transactions of one funder.
type Carriers interface {
	// Newest returns the last one that was stored for a turn.
	Newest(ctx context.Context, turn uint64) (c Carrier, found bool, err error)
	// Store runs sign if signing is allowed, and keeps its result. That may be sent only if Store returns nil.
	Store(ctx context.Context, sign func() (Carrier, error)) error
}

// Turn is the carriers that compete for one place on the chain, the newest first.
type Turn struct {
	Funder   string
	Number   uint64
	Hashes   []string
	SignedAt time.Time
	// Expired means that the chain has decided against every transfer that they carry.
	Expired bool
}

// Cost is what a turn took.
type Cost struct {
	Turn
	// Hash is the carrier that was mined. It is empty if the turn has passed, and the node shows none of them.
	Hash string
	Gas  money.Amount
}

// GasValue is what some gas is worth at a coin's price, rounded up.
func GasValue(gas, coinPrice money.Amount) money.Amount {
	cost := new(big.Int).Mul(gas.Big(), coinPrice.Big())
	return money.FromBig(cost.Div(cost, big.NewInt(1e18))).Add(money.Units(1))
}

// Obstacle is a reason for not sending that is no failure. It names its remedy.
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// Paused is the obstacle that stops every transfer.
const Paused Obstacle = "signing is paused: `teppi resume` starts it again"

// NoGas is the obstacle of a funding wallet that can't pay for a transaction.
func NoGas(r rails.Rail, f *Funder) Obstacle {
	return Obstacle(fmt.Sprintf("the funding wallet lacks gas on %s: send a little %s to %s", r.Name, r.Coin, rails.Display(f.Address)))
}

// IsObstacle reports whether err is an Obstacle.
func IsObstacle(err error) bool {
	_, is := errors.AsType[Obstacle](err)
	return is
}
