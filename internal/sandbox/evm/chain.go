// Package evm runs a real go-ethereum chain in this process, behind JSON-RPC
// on loopback, with Base Sepolia's chain id and a token at its USDC's address,
// or with those of another Network.
//
// Nothing happens unasked: a block is made by Seal, Transact or AutoSeal, and
// becomes final by Finalize. A block is on disk before the call that made it
// returns. Block times are whole seconds and must rise, so each further block
// made within one second of the clock puts the chain a second ahead of it.
package evm

import (
	"errors"
	"fmt"
	"math/big"
	"sync"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/rawdb"
	"github.com/ethereum/go-ethereum/eth"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/eth/filters"
	"github.com/ethereum/go-ethereum/ethclient"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/p2p"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
)

// Rail is the network and token that a chain stands in for by default.
var Rail, _ = rails.Find("base-sepolia")

// batcherAddress is where Multicall3 lives on public chains.
var batcherAddress = common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")

var errClosed = errors.New("the sandbox chain is closed")

// Options say where a chain is kept and whose time it follows.
type Options struct {
	Dir   string
	Clock clock.Clock
	// Network must be the same each time that Dir is opened.
	Network Network
	// Code is placed in the genesis of a new chain.
	Code Code
}

// Chain is a running chain. It is safe for concurrent use.
type Chain struct {
	clock   clock.Clock
	network Network
	node    *node.Node
	eth     *eth.Ethereum
	client  *ethclient.Client

	// mu is held while the head or the finalized tag moves, and around the
	// pool's Sync, which forgets a caller if a second one comes.
	mu     sync.Mutex
	closed bool

	queueMu sync.Mutex
	queue   []*order

	autoMu   sync.Mutex
	stopAuto func() // nil while AutoSeal is off
}

// Start opens the chain in o.Dir, or begins one there at the clock's time.
func Start(o Options) (*Chain, error) {
	if o.Dir == "" || o.Clock == nil {
		return nil, errors.New("the sandbox chain needs a directory and a clock")
	}
	network := o.Network.orDefault()
	if err := network.validate(); err != nil {
		return nil, err
	}
	stack, err := node.New(&node.Config{
		Name:             "geth",
		DataDir:          o.Dir,
		P2P:              p2p.Config{NoDiscovery: true, NoDial: true},
		HTTPHost:         "127.0.0.1",
		HTTPModules:      []string{"eth", "net", "web3"},
		HTTPVirtualHosts: []string{"localhost"},
		HTTPTimeouts:     rpc.DefaultHTTPTimeouts,
	})
	if err != nil {
		return nil, fmt.Errorf("open the sandbox chain in %s: %w", o.Dir, err)
	}
	c := &Chain{clock: o.Clock, network: network, node: stack}
	if err := c.run(o.Code); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox chain in %s: %w", o.Dir, err), stack.Close())
	}
	return c, nil
}

func (c *Chain) run(code Code) error {
	config := ethConfig(c.network.ChainID)
	begun, err := c.begun()
	if err != nil {
		return err
	}
	if !begun {
		config.Genesis = genesis(c.clock.Now(), c.network, code)
	}
	if c.eth, err = eth.New(c.node, &config); err != nil {
		return err
	}
	logs := filters.NewFilterAPI(filters.NewFilterSystem(c.eth.APIBackend, filters.Config{}))
	c.node.RegisterAPIs([]rpc.API{{Namespace: "eth", Service: logs}})
	if err := c.node.Start(); err != nil {
		return err
	}
	c.client = ethclient.NewClient(c.node.Attach())
	if blocks := c.eth.BlockChain(); blocks.CurrentFinalBlock() == nil {
		return c.finalize(blocks.Genesis().Header())
	}
	return nil
}

// begun reports whether the directory already holds a genesis block.
func (c *Chain) begun() (bool, error) {
	db, err := c.node.OpenDatabaseWithOptions("chaindata", node.DatabaseOptions{})
	if err != nil {
		return false, err
	}
	return rawdb.ReadCanonicalHash(db, 0) != common.Hash{}, db.Close()
}

func ethConfig(chainID int64) ethconfig.Config {
	config := ethconfig.Defaults
	config.NetworkId = uint64(chainID)
	config.SyncMode = ethconfig.FullSync
	config.EthDiscoveryURLs, config.SnapDiscoveryURLs = nil, nil
	// Every block's state goes straight to disk, so it can be read at any
	// height and a killed process has nothing to rebuild.
	config.NoPruning, config.StateScheme = true, rawdb.HashScheme
	config.DatabaseCache = 16
	config.TrieCleanCache = 16
	config.TrieDirtyCache = 0
	config.SnapshotCache = 0
	config.NoPrefetch = true
	config.LogNoHistory = true
	config.TransactionHistory = 0
	config.TxPool.NoLocals = true
	config.BlobPool.Datadir = ""
	config.Miner.GasCeil, config.Miner.GasPrice = blockGas, big.NewInt(1)
	return config
}

// URL is the address of the chain's JSON-RPC.
func (c *Chain) URL() string { return c.node.HTTPEndpoint() }

// Client reaches the same JSON-RPC without a socket.
func (c *Chain) Client() *ethclient.Client { return c.client }

// Close stops the chain and releases its directory. A second call does nothing.
func (c *Chain) Close() error {
	c.AutoSeal(false)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	c.client.Close()
	return c.node.Close()
}
