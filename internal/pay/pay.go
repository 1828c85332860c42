// Package pay is the seam between Teppi and the chains that it pays on.
//
// Its callers know a network only as a Chain. They hold addresses, ids and transactions as text in the spelling of
// rails.Fold, and sums as money.Amount. Packages evmrail and solanarail implement a Chain, and package connect opens them.
// The pure reading of a seller's offers is in internal/rules/terms, where it is versioned with the judge.
//
// An error from a Chain always means "unknown", never "not paid".
package pay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
)

// LongestLag is well beyond the time that finality takes on any network that we pay on.
const LongestLag = 45 * time.Minute

// ErrWrongChain means that an endpoint answers, but for another chain or token than ours.
var ErrWrongChain = errors.New("wrong chain or token")

// Chain is one network's token. It is safe for concurrent use.
type Chain interface {
	Node
	Payer
	Treasury
	Historian
}

// Node is what every caller may ask of a network's endpoints.
type Node interface {
	// Verify checks that each endpoint serves this network and token. It fails if any is wrong or none answers.
	Verify(ctx context.Context) error
	// Head returns the newest block, and Finalized a recent one that can't be undone.
	Head(ctx context.Context) (Block, error)
	Finalized(ctx context.Context) (Block, error)
	// UpToDate fails unless some endpoint is recent enough to be trusted before signing.
	UpToDate(ctx context.Context) error
	// Balances reads each address at the newest block.
	Balances(ctx context.Context, addresses ...string) ([]Balance, error)
	// Abilities tries out what the first endpoint serves beyond what paying needs.
	Abilities(ctx context.Context) (Abilities, error)
	// Health describes each endpoint, in the configured order. It makes no call.
	Health() []Health
	Close()
}

// Reader is a Chain with its description.
type Reader struct {
	Rail rails.Rail
	Chain
}

// Readers holds a reader for each configured network, by CAIP-2 id.
type Readers map[string]*Reader

// Close closes every connection.
func (rs Readers) Close() {
	for _, r := range rs {
		r.Close()
	}
}

// Networks lists the CAIP-2 ids in order.
func (rs Readers) Networks() []string { return slices.Sorted(maps.Keys(rs)) }

// Block is a place on a chain. On Solana its number is the slot.
type Block struct {
	Number uint64
	At     time.Time
}

// Balance is what an address holds of the token.
type Balance struct {
	Amount money.Amount
	// Deposit is set if the address has a token account whose rent comes back when it is closed.
	Deposit bool
}

// IsZero reports whether a sweep would bring nothing back.
func (b Balance) IsZero() bool { return b.Amount.IsZero() && !b.Deposit }

// Abilities say in words what an endpoint can and can't do.
type Abilities struct {
	Can, Cannot []string
	// Lacks, if set, says what suffers because the endpoint keeps too little history, and what kind of provider to add.
	Lacks string
}

// Health is what one process has seen of one endpoint. It holds no secret.
type Health struct {
	Network string `json:"network"`
	Host    string `json:"host"`
	// State is "unused", "ok", "lagging", "rate_limited" or "failing", by the last question put to it.
	State string `json:"state"`
	// Calls counts JSON-RPC calls, each member of a batch as one, as providers bill them.
	Calls int64 `json:"calls"`
	// Failures counts the questions that it could not answer.
	Failures    int64     `json:"failures"`
	RateLimited int64     `json:"rate_limited"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// FinalBlock is the last final block that it named.
	FinalBlock uint64    `json:"final_block"`
	FinalTime  time.Time `json:"final_time,omitzero"`
}
