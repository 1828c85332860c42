// Package chain is the one client for EVM networks. A Client makes calls with failover, for
// Teppi and Assay alike. A Reader adds USDC to it, and asks what was paid.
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
	"github.com/teppi/teppi/internal/pay/eip3009"
)

// ErrWrongChain means that an endpoint answers, but for another chain or token than ours.
var ErrWrongChain = errors.New("wrong chain or token")

// Reader reads the token of one payment method. It is safe for concurrent use.
type Reader struct {
	*Client
	Rail    rails.Rail
	watched watchlist
}

// Readers holds a reader for each configured network, by CAIP-2 id.
type Readers map[string]*Reader

// Close closes every connection.
func (rs Readers) Close() {
	for _, r := range rs {
		r.Close()
	}
}

// Open prepares a reader for HTTP endpoints, the preferred one first. It makes no call.
func Open(rail rails.Rail, urls []string, clk clock.Clock) (*Reader, error) {
	client, err := dial(rail, urls, clk)
	if err != nil {
		return nil, err
	}
	return &Reader{Client: client, Rail: rail}, nil
}

// Detect opens a verified reader for whichever built-in payment method an endpoint serves.
func Detect(ctx context.Context, url string, clk clock.Clock) (*Reader, error) {
	unknown, err := Dial(0, []string{url}, clk)
	if err != nil {
		return nil, errors.New("the RPC URL must start with https:// or http://")
	}
	defer unknown.Close()
	id, err := unknown.ChainID(ctx)
	if err != nil {
		return nil, err
	}
	rail, found := rails.Find(fmt.Sprintf("eip155:%d", id))
	if !found {
		return nil, unknown.endpoints[0].failed(fmt.Errorf("%w: it serves chain %d, on which Teppi does not pay", ErrWrongChain, id))
	}
	r, err := Open(rail, []string{url}, clk)
	if err != nil {
		return nil, err
	}
	if err := r.Verify(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Verify checks every endpoint's chain id and the token's domain. It fails if
// any is wrong or none answers. One that is down is checked before its first use.
func (r *Reader) Verify(ctx context.Context) error {
	var down []error
	for _, e := range r.endpoints {
		err := session{endpoint: e, patient: len(down) == len(r.endpoints)-1}.verify(ctx)
		if err == nil {
			continue
		}
		if err = e.failed(err); errors.Is(err, ErrWrongChain) {
			return err
		}
		down = append(down, err)
	}
	if len(down) == len(r.endpoints) {
		return errors.Join(down...)
	}
	return nil
}

func (s session) verify(ctx context.Context) error {
	if s.verified.Load() {
		return nil
	}
	return s.share(ctx, "verify", func(ctx context.Context) error {
		id, err := call[hexutil.Uint64](ctx, s, "eth_chainId")
		if err != nil {
			return err
		}
		s.chainID.CompareAndSwap(0, int64(id))
		if want := s.chainID.Load(); int64(id) != want {
			return fmt.Errorf("%w: it serves chain %d, and %s is %d", ErrWrongChain, id, cmp.Or(s.rail.Name, "the expected chain"), want)
		}
		if s.rail.Token == (common.Address{}) {
			s.verified.Store(true)
			return nil
		}
		got, err := call[hexutil.Bytes](ctx, s, "eth_call", s.tokenCall(domainSeparator), "latest")
		if err != nil {
			return err
		}
		if len(got) == 0 {
			return fmt.Errorf("the node has no contract at %s, so it may still be syncing", s.rail.Token)
		}
		want, err := eip3009.DomainSeparator(s.rail)
		if err != nil {
			return err
		}
		if common.BytesToHash(got) != want {
			return fmt.Errorf("%w: the token at %s does not have USDC's signing domain", ErrWrongChain, s.rail.Token)
		}
		s.verified.Store(true)
		return nil
	})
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
