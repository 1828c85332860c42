package chain

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// pastBlocks is how far before the final block an endpoint's history is tried: about a day on Base.
const pastBlocks = 43_200

// Abilities say what an endpoint serves beyond what every node does. Each error is
// nil if it does, and otherwise holds the provider's own words.
type Abilities struct {
	Logs, OldLogs, OldState, BlockReceipts, Multicall error
	// LogRange is the most blocks that it took in one search, if it refused more, and otherwise 0.
	LogRange uint64
}

// Abilities tries each of them on the first endpoint.
func (r *Reader) Abilities(ctx context.Context, final, head Block) Abilities {
	s := session{endpoint: r.endpoints[0], patient: true}
	shown := func(err error) error {
		if err == nil {
			return nil
		}
		return errors.New(redacted{s.secrets.Replace(err.Error()), err}.Error())
	}
	// The token sends nothing, so the answers are short.
	token := []common.Address{s.rail.Token}
	search := func(from uint64) error {
		return shown(s.scan(ctx, logSearch{wallets: token, from: from, anchor: head}, func([]Outflow, uint64) bool { return true }))
	}
	old := uint64(final.Number) - min(uint64(final.Number), pastBlocks)
	var a Abilities
	a.Logs = search(uint64(head.Number))
	a.OldLogs = search(old)
	if size := s.logRange.size(); size < widestRange {
		a.LogRange = size
	}
	_, err := s.oldBalances(ctx, token, old)
	a.OldState = shown(err)
	_, err = s.blockReceipts(ctx, uint64(final.Number))
	a.BlockReceipts = shown(err)
	_, err = s.multicall(ctx, []CallArgs{s.tokenCall(domainSeparator)}, hexutil.EncodeUint64(uint64(head.Number)))
	a.Multicall = shown(err)
	return a
}
