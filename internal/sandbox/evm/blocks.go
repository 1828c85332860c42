package evm

import (
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/miner"
)

// HeadTime is the time of the newest block.
func (c *Chain) HeadTime() time.Time {
	return time.Unix(int64(c.eth.BlockChain().CurrentBlock().Time), 0).UTC()
}

// NextTime is the time that a block sealed now would bear.
func (c *Chain) NextTime() time.Time {
	return time.Unix(max(c.clock.Now().Unix(), c.HeadTime().Unix()+1), 0).UTC()
}

// Seal makes one block, holding whatever was sent over JSON-RPC.
func (c *Chain) Seal() error {
	return c.locked(func() error {
		// The pool follows the head in the background; wait for it to catch up.
		if err := c.eth.TxPool().Sync(); err != nil {
			return err
		}
		_, err := c.seal(nil)
		return err
	})
}

// seal makes a block of txs or, given none, of the pool's transactions.
func (c *Chain) seal(txs []*types.Transaction) (*types.Block, error) {
	blocks := c.eth.BlockChain()
	block, _, err := c.eth.Miner().BuildTestingPayload(&miner.BuildPayloadArgs{
		Parent:     blocks.CurrentBlock().Hash(),
		Timestamp:  uint64(c.NextTime().Unix()),
		BeaconRoot: new(common.Hash),
	}, txs, false, nil)
	if err != nil {
		return nil, fmt.Errorf("build a block: %w", err)
	}
	if _, err := blocks.InsertChain(types.Blocks{block}); err != nil {
		return nil, fmt.Errorf("insert block %d: %w", block.Number(), err)
	}
	return block, c.eth.ChainDb().SyncKeyValue()
}

// Finalize moves the finalized and safe tags to the head.
func (c *Chain) Finalize() error {
	return c.locked(func() error { return c.finalize(c.eth.BlockChain().CurrentBlock()) })
}

func (c *Chain) finalize(header *types.Header) error {
	c.eth.BlockChain().SetSafe(header)
	c.eth.BlockChain().SetFinalized(header)
	return c.eth.ChainDb().SyncKeyValue()
}

// Reorg drops the newest depth blocks and forgets their transactions, along
// with any not yet sealed. It refuses to drop a final block.
func (c *Chain) Reorg(depth int) error {
	return c.locked(func() error {
		blocks := c.eth.BlockChain()
		head := blocks.CurrentBlock().Number.Uint64()
		open := head - blocks.CurrentFinalBlock().Number.Uint64()
		if depth < 1 || uint64(depth) > open {
			return fmt.Errorf("cannot drop %d blocks: %d are not yet final", depth, open)
		}
		if err := blocks.SetHead(head - uint64(depth)); err != nil {
			return err
		}
		c.eth.TxPool().Clear()
		return c.eth.ChainDb().SyncKeyValue()
	})
}

// AutoSeal switches on or off the sealing of a block as soon as a transaction
// arrives over JSON-RPC. It starts off.
func (c *Chain) AutoSeal(on bool) {
	c.autoMu.Lock()
	defer c.autoMu.Unlock()
	switch {
	case on && c.stopAuto == nil:
		c.stopAuto = c.sealArrivals()
	case !on && c.stopAuto != nil:
		c.stopAuto()
		c.stopAuto = nil
	}
}

func (c *Chain) sealArrivals() (stop func()) {
	arrivals := make(chan core.NewTxsEvent)
	subscription := c.eth.TxPool().SubscribeTransactions(arrivals, true)
	wake := make(chan struct{}, 1)
	ended := make(chan struct{})
	done := make(chan struct{})
	wake <- struct{}{} // for what is waiting already

	// The pool blocks until its event is taken and Seal waits for the pool,
	// so taking events and sealing cannot share a goroutine.
	go func() {
		defer close(wake)
		for {
			select {
			case <-arrivals:
			case <-ended:
				return
			}
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}()
	go func() {
		defer close(done)
		for range wake {
			// On failure the transaction stays pending, as its sender will see.
			if c.locked(c.eth.TxPool().Sync) == nil && c.pending() {
				_ = c.Seal()
			}
		}
	}()
	return func() {
		subscription.Unsubscribe()
		close(ended)
		<-done
	}
}

func (c *Chain) pending() bool {
	runnable, _ := c.eth.TxPool().Stats()
	return runnable > 0
}

func (c *Chain) locked(f func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	return f()
}
