// Package solanatest runs a stand-in for a Solana node on loopback, with the official x402 packages on it.
//
// Programs really run, on litesvm. Blocks, expiry, finality and history are only modelled, and there are no forks. A transaction
// lands in a block of its own as soon as it is sent. That block is confirmed at once, and is final 32 blocks later.
// Addresses and ids are in base58.
package solanatest

import (
	"cmp"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/testkit/official"
)

// Options change a node. The zero value is devnet on the machine's clock, with no blocks made unasked.
type Options struct {
	Mainnet bool
	// Clock dates the blocks.
	Clock clock.Clock
	// BlockEvery makes a block each time that this much passes on Clock. A jump of any length costs no more than one block.
	BlockEvery time.Duration
	// AutoFinalize makes each block final as soon as it is confirmed.
	AutoFinalize bool
}

// Cluster says where a node is, and what it stands in for.
type Cluster struct {
	URL string `json:"url"`
	// HealthyURL is a second node of the cluster, which Lag and Prune leave alone. The official packages use it.
	HealthyURL string `json:"healthyURL"`
	Network    string `json:"network"`   // CAIP-2
	V1Network  string `json:"v1Network"` // the name in x402 v1
	USDC       string `json:"usdc"`      // the mint
}

// Node is a running node. Its methods fail the test on any error.
type Node struct {
	Cluster
	t       testing.TB
	control *rpc.Client
}

// Start runs a node until the test ends.
func Start(t testing.TB, o Options) *Node {
	t.Helper()
	settings := struct {
		Mainnet      bool   `json:"mainnet"`
		Clock        string `json:"clock"`
		BlockEveryMs int64  `json:"blockEveryMs"`
		AutoFinalize bool   `json:"autoFinalize"`
	}{o.Mainnet, official.ServeClock(t, cmp.Or[clock.Clock](o.Clock, clock.System{}).Now), o.BlockEvery.Milliseconds(), o.AutoFinalize}
	n := &Node{t: t}
	official.Serve(t, official.NodeWith(t, "solana/node.mjs", settings), &n.Cluster)
	var err error
	if n.control, err = rpc.DialHTTP(n.URL + "/control"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.control.Close)
	return n
}

func ask[T any](n *Node, method string, params ...any) (result T) {
	n.t.Helper()
	if err := n.control.CallContext(n.t.Context(), &result, method, params...); err != nil {
		n.t.Fatalf("the Solana node's %s: %v", method, err)
	}
	return result
}

func (n *Node) do(method string, params ...any) {
	n.t.Helper()
	ask[struct{}](n, method, params...)
}

// Block is a place in the chain. Slots run ahead of heights, and some are skipped.
type Block struct {
	Height, Slot uint64
}

// Head is the newest block.
func (n *Node) Head() Block { return ask[Block](n, "head") }

// Advance makes empty blocks, the last at the clock's time.
func (n *Node) Advance(blocks int) { n.do("advance", blocks) }

// Finalize makes every confirmed block final, without making more.
func (n *Node) Finalize() { n.do("finalize") }

// Hold keeps new blocks at `processed` while it is on.
func (n *Node) Hold(on bool) { n.do("hold", on) }

// Lag makes URL answer from this many blocks behind, at every commitment. Zero ends the lag.
func (n *Node) Lag(blocks int) { n.do("lag", blocks) }

// Prune makes URL forget the blocks and transactions before a slot. Zero brings them back.
func (n *Node) Prune(before uint64) { n.do("prune", before) }
