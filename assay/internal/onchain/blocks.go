package onchain

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"
)

// block is the part of a header that we use, and that every EVM chain has.
type block struct {
	Number  hexutil.Uint64 `json:"number"`
	Time    hexutil.Uint64 `json:"timestamp"`
	BaseFee hexutil.Big    `json:"baseFeePerGas"`
}

func (e *endpoint) block(ctx context.Context, which rpc.BlockNumber) (block, error) {
	var b *block
	if err := e.Client.Client().CallContext(ctx, &b, "eth_getBlockByNumber", which, false); err != nil {
		return block{}, err
	}
	if b == nil {
		return block{}, fmt.Errorf("the node has no block %s", which)
	}
	return *b, nil
}

// firstBlockAt returns the number of the first block that is no older than t,
// or one past the head if there is none. It works back from the head, because
// nodes forget old blocks.
func (e *endpoint) firstBlockAt(ctx context.Context, t uint64) (int64, error) {
	head, err := e.block(ctx, rpc.LatestBlockNumber)
	if err != nil {
		return 0, err
	}
	// Blocks up to older are before t, and those from newer on are not.
	older, newer := int64(-1), int64(head.Number)+1
	for step := int64(1); newer-older > 1; step *= 2 {
		middle := max(newer-step, older+(newer-older)/2)
		b, err := e.block(ctx, rpc.BlockNumber(middle))
		if err != nil {
			return 0, err
		}
		if uint64(b.Time) < t {
			older = middle
		} else {
			newer = middle
		}
		step = min(step, newer)
	}
	return newer, nil
}
