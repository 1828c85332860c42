// Package chain is the one JSON-RPC client for chains. A Client makes calls with failover, for
// Teppi and Assay alike. A Reader adds an EVM network's token to it, and asks what was paid.
//
// An error always means "unknown", never "not paid". One URL may hide nodes at
// different heights, so whatever decides is read at a block's number, which a
// node that is behind must refuse, and an empty log search proves nothing. When
// an endpoint fails, the next is asked afresh.
// Errors name an endpoint by its host alone, since the rest often holds a key.
package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

// Reader reads the token of one payment method. It is safe for concurrent use.
type Reader struct {
	*Client
	Rail    rails.Rail
	watched watchlist
}

// Open prepares a reader for HTTP endpoints, the preferred one first. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (*Reader, error) {
	client, err := dialEVM(rail, urls, clk)
	if err != nil {
		return nil, err
	}
	return &Reader{Client: client, Rail: rail}, nil
}

// Verify checks that every endpoint serves our network and token. It fails if
// any is wrong or none answers. One that is down is checked before its first use.
func (c *Client) Verify(ctx context.Context) error {
	var down []error
	for _, e := range c.endpoints {
		err := session{endpoint: e, patient: len(down) == len(c.endpoints)-1}.verify(ctx)
		if err == nil {
			continue
		}
		if err = e.failed(err); errors.Is(err, pay.ErrWrongChain) {
			return err
		}
		down = append(down, err)
	}
	if len(down) == len(c.endpoints) {
		return errors.Join(down...)
	}
	return nil
}

func (s session) verify(ctx context.Context) error {
	if s.verified.Load() {
		return nil
	}
	return s.share(ctx, "verify", func(ctx context.Context) error {
		err := s.dialect.Verify(ctx, s)
		s.verified.CompareAndSwap(false, err == nil)
		return err
	})
}

// verifyEVM checks the chain id and, if the rail names a token, its signing domain and any described decimals.
func (c *Client) verifyEVM(ctx context.Context, node Caller, rail rails.Rail) error {
	var id hexutil.Uint64
	if err := node.Call(ctx, &id, "eth_chainId"); err != nil {
		return err
	}
	c.chainID.CompareAndSwap(0, int64(id))
	if want := c.chainID.Load(); int64(id) != want {
		return fmt.Errorf("%w: it serves chain %d, and %s is %d", pay.ErrWrongChain, id, cmp.Or(rail.Name, "the expected chain"), want)
	}
	if rail.Token == (common.Address{}) {
		return nil
	}
	var got hexutil.Bytes
	if err := node.Call(ctx, &got, "eth_call", CallArgs{To: rail.Token, Data: domainSeparator}, "latest"); err != nil {
		return err
	}
	if len(got) == 0 {
		return fmt.Errorf("the node has no contract at %s, so it may still be syncing", rail.Token)
	}
	want, err := eip3009.DomainSeparator(rail)
	if err == nil && common.BytesToHash(got) != want {
		return fmt.Errorf("%w: the token at %s does not have the signing domain %q, version %s",
			pay.ErrWrongChain, rail.Token, rail.TokenName, rail.TokenVersion)
	}
	if err == nil && rail.Described {
		return verifyDecimals(ctx, node, rail)
	}
	return err
}

// share runs one piece of work for all who want it at the same time. It goes on
// if the caller that began it leaves.
func (s session) share(ctx context.Context, name string, work func(context.Context) error) error {
	select {
	case result := <-s.flights.DoChan(fmt.Sprint(name, s.patient), func() (any, error) { return nil, work(context.WithoutCancel(ctx)) }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
