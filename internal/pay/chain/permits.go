package chain

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/teppi/teppi/internal/pay/permit2"
)

// tie is how firmly a transaction's input ties it to a Permit2 nonce, which no log shows.
type tie int

const (
	// anothers is a direct call of a proxy with another nonce.
	anothers tie = iota
	// opaque and mentioned go through some other contract, whose input anyone can pad or encode.
	opaque
	mentioned
	// proven is a direct call of a proxy with this nonce.
	proven
)

func (s session) tieOf(ctx context.Context, a Authorization, transaction common.Hash) (tie, error) {
	sent, err := call[*struct {
		To    *common.Address
		Input hexutil.Bytes
	}](ctx, s, "eth_getTransactionByHash", transaction)
	if refused(err) {
		return opaque, nil
	} else if err != nil || sent == nil {
		return opaque, err
	}
	switch nonce, direct := permit2.NonceOf(s.rail.Token, orZero(sent.To), sent.Input); {
	case direct && nonce == a.Nonce:
		return proven, nil
	case direct:
		return anothers, nil
	case bytes.Contains(sent.Input, a.Nonce[:]):
		return mentioned, nil
	}
	return opaque, nil
}

// pickUse finds an authorization's use among some outflows. For Permit2 that is the one with the firmest tie, which
// must be the only one, and at least as firm as least. Anything less than proven will do only if the nonce is known to be used.
func (s session) pickUse(ctx context.Context, a Authorization, flows []Outflow, least tie) (Outflow, error) {
	if !a.Permit2 {
		return a.useIn(flows)
	}
	var firmest []Outflow
	for _, f := range flows {
		if !a.couldBe(f) {
			continue
		}
		switch t, err := s.tieOf(ctx, a, f.Transaction); {
		case err != nil:
			return Outflow{}, err
		case t > least:
			least, firmest = t, []Outflow{f}
		case t == least:
			firmest = append(firmest, f)
		}
	}
	if len(firmest) != 1 {
		return Outflow{}, errNotShown
	}
	firmest[0].Nonce = a.Nonce
	return firmest[0], nil
}

// NamePermit gives a Permit2 authorization's nonce to the transfer that it made, if that is among those of one receipt.
func (r *Reader) NamePermit(ctx context.Context, a Authorization, flows []Outflow) error {
	proxied := slices.DeleteFunc(slices.Clone(flows), func(f Outflow) bool { return !f.Proxied })
	use, err := persist(ctx, r.Client, func(s session) (Outflow, error) {
		use, err := s.pickUse(ctx, a, proxied, opaque)
		if errors.Is(err, errNotShown) {
			return Outflow{}, nil
		}
		return use, err
	})
	if err != nil || !a.explains(use) {
		return err
	}
	used, err := r.Used(ctx, Block{Number: hexutil.Uint64(use.BlockNumber)}, a)
	if err == nil && used[0] {
		flows[slices.IndexFunc(flows, func(f Outflow) bool { return f.LogIndex == use.LogIndex })] = use
	}
	return err
}
