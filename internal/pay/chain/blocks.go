package chain

import (
	"context"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/pay"
)

const (
	// One reading of the final block serves every caller for a time between these.
	shortestReading = 2 * time.Second
	longestReading  = 2 * time.Minute
)

// Block is the part of a header that we use.
type Block struct {
	Number hexutil.Uint64 `json:"number"`
	Hash   common.Hash    `json:"hash"`
	Time   hexutil.Uint64 `json:"timestamp"`
}

// At is the block's time.
func (b Block) At() time.Time { return time.Unix(int64(b.Time), 0).UTC() }

// reached reports whether the block was made at or after t, in whole seconds as the token counts.
func (b Block) reached(t time.Time) bool { return int64(b.Time) >= t.Unix() }

// reading is an endpoint's final block, and when it was read by the injected
// clock and by the machine's. It expires by either, so a stopped clock can't
// hold finality back.
type reading struct {
	Block
	at, machineAt time.Time
	lagging       bool
}

// fresh allows a reading an eighth of the time that finality takes, which
// delays no settlement by much. Otherwise each probe would cost a call for it.
func (r reading) fresh(now time.Time) bool {
	life := shortestReading
	if !r.lagging {
		life = min(max(r.at.Sub(r.At())/8, shortestReading), longestReading)
	}
	return !now.Before(r.at) && now.Sub(r.at) < life && time.Since(r.machineAt) < life
}

// caveat is errLagging if answers that rest on this reading may be out of date.
func (r reading) caveat() error {
	if r.lagging {
		return errLagging
	}
	return nil
}

// block reads a header by tag or hex number.
func (s session) block(ctx context.Context, which string) (Block, error) {
	return s.blockFrom(ctx, which, 0)
}

// blockFrom is block, from a node that has reached the given height.
func (s session) blockFrom(ctx context.Context, which string, least hexutil.Uint64) (Block, error) {
	return callFor(ctx, s, func(b Block) error {
		if b.Hash == (common.Hash{}) {
			return fmt.Errorf("%w %s", errNoBlock, which)
		}
		if b.Number < least {
			return fmt.Errorf("%w %d", errNoBlock, least)
		}
		return nil
	}, "eth_getBlockByNumber", which, false)
}

// firstBlock bisects for the first block from low to high of which something is true. It must be true of high.
func firstBlock(low, high uint64, holds func(block uint64) (bool, error)) (uint64, error) {
	for low < high {
		middle := low + (high-low)/2
		yes, err := holds(middle)
		if err != nil {
			return 0, err
		}
		if yes {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low, nil
}

// FirstBlockAt finds the first block made at or after t, or else returns last, which it never reads.
// It works back from last in steps that double, since many nodes have dropped their old blocks.
func FirstBlockAt(t time.Time, last, firstStep uint64, read func(number uint64) (Block, error)) (uint64, error) {
	low, high := uint64(0), last
	for step := firstStep; low < high; step = min(step, last) * 2 {
		middle := max(low+(high-low)/2, high-min(step, high))
		b, err := read(middle)
		if err != nil {
			return 0, err
		}
		if b.At().Before(t) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

func (s session) readFinal(ctx context.Context) (reading, error) {
	now := s.clock.Now()
	b, err := s.dialect.Final(ctx, s)
	if err != nil {
		return reading{}, err
	}
	final := reading{b, now, time.Now(), now.Sub(b.At()) > pay.LongestLag}
	s.note(func(h *pay.Health) {
		s.final = final
		h.FinalBlock = uint64(b.Number)
		h.FinalTime = b.At()
	})
	return final, nil
}

func (s session) finalized(ctx context.Context) (final reading, err error) {
	s.note(func(*pay.Health) { final = s.final })
	if final.fresh(s.clock.Now()) {
		return final, nil
	}
	err = s.share(ctx, "finalized", func(ctx context.Context) error {
		_, err := s.readFinal(ctx)
		return err
	})
	s.note(func(*pay.Health) { final = s.final })
	return final, err
}

// Finalized returns a recent final block.
func (c *Client) Finalized(ctx context.Context) (Block, error) {
	return ask(ctx, c, func(s session) (Block, error) {
		final, err := s.finalized(ctx)
		if err != nil {
			return Block{}, err
		}
		return final.Block, final.caveat()
	})
}

// Head returns the newest block. It always makes a call.
func (c *Client) Head(ctx context.Context) (Block, error) {
	return ask(ctx, c, func(s session) (Block, error) { return s.block(ctx, "latest") })
}

// Block reads the header with this number.
func (r *Reader) Block(ctx context.Context, number uint64) (Block, error) {
	return persist(ctx, r.Client, func(s session) (Block, error) { return s.block(ctx, hexutil.EncodeUint64(number)) })
}

// Highest reads a block by its tag several times, since one URL may hide nodes at
// different heights. It returns the highest, which is no lower than least.
func (r *Reader) Highest(ctx context.Context, tag string, least uint64, reads int) (Block, error) {
	var highest Block
	for i := range reads {
		b, err := ask(ctx, r.Client, func(s session) (Block, error) { return s.blockFrom(ctx, tag, hexutil.Uint64(least)) })
		if err != nil && i == 0 {
			return Block{}, err
		}
		if err == nil && b.Number >= highest.Number {
			highest = b
		}
	}
	return highest, nil
}
