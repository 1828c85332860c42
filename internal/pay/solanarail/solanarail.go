// Package solanarail is a pay.Chain for Solana.
//
// A payment is a transaction that the seller's facilitator completes and sends, so its id is not known in advance. But nobody
// can change its message, and the chain takes a message only once. So the hash of the message names the payment, and it is
// looked for in the history of the paying wallet's token account.
//
// A node may have dropped any part of that history. It is believed only if it adds up to the account's balance.
package solanarail

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/lru"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

// The commitments: a confirmed block has been voted for by most of the cluster, and a finalized one can't be undone.
const (
	confirmed = "confirmed"
	finalized = "finalized"
)

// The caches hold this many final transactions, and this many searches that ran out of requests.
const rememberedTransactions, rememberedSearches = 20_000, 1000

type cluster struct {
	client *chain.Client
	rail   rails.Rail
	mint   solana.PublicKey
	clock  clock.Clock
	final  *lru.Cache[string, *landed]
	// unfinished is keyed by a payment's id.
	unfinished *lru.Cache[string, backlog]
}

// Open prepares a cluster's endpoints, the preferred one first. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (pay.Chain, error) {
	mint, err := solana.PublicKeyFromBase58(rail.Asset)
	if err != nil {
		return nil, err
	}
	c := &cluster{
		rail: rail, mint: mint, clock: clk,
		final: lru.NewCache[string, *landed](rememberedTransactions), unfinished: lru.NewCache[string, backlog](rememberedSearches),
	}
	c.client, err = chain.DialOther(rail, urls, chain.Dialect{Verify: c.verify, Final: readFinal}, clk)
	return c, err
}

// Network returns the CAIP-2 id of the cluster that a node serves.
func Network(ctx context.Context, node chain.Caller) (string, error) {
	genesis, err := chain.Query[string](ctx, node, "getGenesisHash")
	return fmt.Sprintf("%s:%.32s", rails.SolanaFamily, genesis), err
}

func (c *cluster) verify(ctx context.Context, node chain.Caller) error {
	network, err := Network(ctx, node)
	if err == nil && network != c.rail.Network {
		return fmt.Errorf("%w: it serves %s, and not %s", pay.ErrWrongChain, rails.NameOf(network), c.rail.Name)
	}
	return err
}

// options are those that the node's methods share.
type options struct {
	Commitment string `json:"commitment,omitempty"`
	// MinContextSlot makes a node that is behind that slot refuse to answer.
	MinContextSlot uint64 `json:"minContextSlot,omitempty"`
	Encoding       string `json:"encoding,omitempty"`
}

// inContext is an answer with the slot at which it was read.
type inContext[T any] struct {
	Context struct{ Slot uint64 }
	Value   T
}

// tip is the newest block at a commitment. Heights count blocks, and slots also count the turns in which none was made.
type tip struct {
	Slot   uint64 `json:"absoluteSlot"`
	Height uint64 `json:"blockHeight"`
}

func readTip(ctx context.Context, node chain.Caller, o options) (tip, error) {
	return chain.Query[tip](ctx, node, "getEpochInfo", o)
}

func timeOf(ctx context.Context, node chain.Caller, slot uint64) (time.Time, error) {
	seconds, err := chain.Query[int64](ctx, node, "getBlockTime", slot)
	return time.Unix(seconds, 0).UTC(), err
}

func readBlock(ctx context.Context, node chain.Caller, commitment string) (b pay.Block, err error) {
	if b.Number, err = chain.Query[uint64](ctx, node, "getSlot", options{Commitment: commitment}); err == nil {
		b.At, err = timeOf(ctx, node, b.Number)
	}
	return b, err
}

func readFinal(ctx context.Context, node chain.Caller) (chain.Block, error) {
	b, err := readBlock(ctx, node, finalized)
	return chain.Block{Number: hexutil.Uint64(b.Number), Time: hexutil.Uint64(b.At.Unix())}, err
}

// firstSlot is where a node's history begins.
func firstSlot(ctx context.Context, node chain.Caller) (uint64, error) {
	return chain.Query[uint64](ctx, node, "getFirstAvailableBlock")
}

func (c *cluster) Verify(ctx context.Context) error { return c.client.Verify(ctx) }
func (c *cluster) Health() []pay.Health             { return c.client.Health() }
func (c *cluster) Close()                           { c.client.Close() }

func (c *cluster) Head(ctx context.Context) (pay.Block, error) {
	return chain.Ask(ctx, c.client, func(node chain.Caller) (pay.Block, error) { return readBlock(ctx, node, confirmed) })
}

func (c *cluster) Finalized(ctx context.Context) (pay.Block, error) {
	b, err := c.client.Finalized(ctx)
	return pay.Block{Number: uint64(b.Number), At: b.At()}, err
}

func (c *cluster) UpToDate(ctx context.Context) error {
	_, err := c.client.Current(ctx)
	return err
}

// shortHistory is less than an outage over a weekend would need.
const shortHistory = 3 * 24 * time.Hour

func (c *cluster) Abilities(ctx context.Context) (pay.Abilities, error) {
	return chain.Ask(ctx, c.client, func(node chain.Caller) (a pay.Abilities, err error) {
		// A node that keeps no history, or a plan that does not include it, answers every other question.
		_, err = listHistory(ctx, node, c.walletOf(c.mint), math.MaxUint64, options{Commitment: finalized})
		if _, refused := errors.AsType[rpc.Error](err); refused {
			a.Cannot = []string{"list an account's transactions"}
			a.Lacks = "a payment stays undecided unless the seller names its transaction: add a node that serves getSignaturesForAddress"
			return a, nil
		} else if err != nil {
			return a, err
		}
		first, err := firstSlot(ctx, node)
		if err != nil {
			return a, err
		}
		_, since, err := blockFrom(ctx, node, max(first, 1))
		if errors.Is(err, chain.ErrNull) {
			// Mainnet's earliest blocks have no time.
			a.Can = []string{fmt.Sprintf("list transactions since slot %d", first)}
			return a, nil
		} else if err != nil {
			return a, err
		}
		a.Can = []string{"list transactions since " + since.Format(time.DateOnly)}
		if c.clock.Now().Sub(since) < shortHistory {
			a.Lacks = "payments settle, but those older than its history stay undecided, and `teppi audit` can't read them: add an archive node"
		}
		return a, nil
	})
}

// mostSkipped is far more slots in a row than a working cluster leaves empty.
const mostSkipped = 200

// blockFrom finds the first block at or after a slot.
func blockFrom(ctx context.Context, node chain.Caller, from uint64) (slot uint64, at time.Time, err error) {
	for slot = from; ; slot++ {
		at, err = timeOf(ctx, node, slot)
		if err == nil || !strings.Contains(err.Error(), "skipped") || slot == from+mostSkipped {
			return slot, at, err
		}
	}
}
