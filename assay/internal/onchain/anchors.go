package onchain

import (
	"context"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/internal/pay/chain"
)

// SetHostKey names the P-256 key that signs an agent's anchors.
func (c *Client) SetHostKey(ctx context.Context, owner *Wallet, agent uint64, qx, qy common.Hash) (*types.Receipt, error) {
	return c.Send(ctx, owner, c.Anchor, contracts.Anchor.PackSetHostKey(ID(agent), qx, qy))
}

// HostKey is an agent's present key, which is zero if it has none.
func (c *Client) HostKey(ctx context.Context, agent uint64) (qx, qy common.Hash, err error) {
	key, err := Read(ctx, c, c.Anchor, contracts.Anchor.PackHostKeys(ID(agent)), contracts.Anchor.UnpackHostKeys)
	return key.Qx, key.Qy, err
}

// AnchorMessage is what a host signs to anchor a batch.
func AnchorMessage(chainID uint64, contract common.Address, agent uint64, root common.Hash, count uint32) []byte {
	tag := crypto.Keccak256([]byte("assay-anchor/0"))
	return chain.Pack(tag,
		chain.NumberWord(chainID), chain.AddressWord(contract), chain.NumberWord(agent), root, chain.NumberWord(uint64(count)))
}

// AnchoredAt is the Unix time at which an agent anchored a root, or zero, as of
// a block such as rpc.LatestBlockNumber.
func (c *Client) AnchoredAt(ctx context.Context, agent uint64, root common.Hash, asOf rpc.BlockNumber) (uint64, error) {
	batch, err := readAt(ctx, c, asOf, c.Anchor, contracts.Anchor.PackAnchors(ID(agent), root), contracts.Anchor.UnpackAnchors)
	return batch.AnchoredAt, err
}

// Cosigned reports whether a passkey, or a wallet padded to 32 bytes, has co-signed a receipt.
func (c *Client) Cosigned(ctx context.Context, receipt, cosigner common.Hash) (bool, error) {
	if wallet := common.BytesToAddress(cosigner[:]); chain.AddressWord(wallet) == cosigner {
		return Read(ctx, c, c.Anchor, contracts.Anchor.PackCosignedK(receipt, wallet), contracts.Anchor.UnpackCosignedK)
	}
	return Read(ctx, c, c.Anchor, contracts.Anchor.PackCosigned(receipt, cosigner), contracts.Anchor.UnpackCosigned)
}

// Anchoring is the transaction that anchored a root.
type Anchoring struct {
	Tx      common.Hash
	KeyHash common.Hash // of the host's key at that moment
}

// FindAnchoring finds the event of an anchor from its time. Public nodes search
// only a few blocks' logs at once, so it first finds that second's blocks.
func (c *Client) FindAnchoring(ctx context.Context, agent uint64, root common.Hash, anchoredAt uint64) (Anchoring, error) {
	return ask(ctx, c, func(ctx context.Context, node chain.Caller) (Anchoring, error) {
		read := func(number uint64) (chain.Block, error) {
			return chain.Query[chain.Block](ctx, node, "eth_getBlockByNumber", hexutil.Uint64(number), false)
		}
		head, err := chain.Query[chain.Block](ctx, node, "eth_getBlockByNumber", "latest", false)
		if err != nil {
			return Anchoring{}, err
		}
		first, err := chain.FirstBlockAt(time.Unix(int64(anchoredAt), 0), uint64(head.Number)+1, 1, read)
		if err != nil {
			return Anchoring{}, err
		}
		last := first
		for {
			next, err := read(last + 1)
			if err != nil || uint64(next.Time) != anchoredAt {
				break // at the head, too, there is no next block
			}
			last++
		}
		logs, err := chain.Query[[]types.Log](ctx, node, "eth_getLogs", chain.Filter{
			Address: c.Anchor, From: hexutil.Uint64(first), To: hexutil.Uint64(last),
			Topics: [][]common.Hash{{contracts.Anchor.GetABI().Events["Anchored"].ID}, {chain.NumberWord(agent)}, {root}},
		})
		if err != nil {
			return Anchoring{}, err
		}
		if len(logs) == 0 {
			return Anchoring{}, fmt.Errorf("blocks %d to %d hold no event for root %s", first, last, root)
		}
		event, err := contracts.Anchor.UnpackAnchoredEvent(&logs[0])
		if err != nil {
			return Anchoring{}, err
		}
		return Anchoring{logs[0].TxHash, event.KeyHash}, nil
	})
}
