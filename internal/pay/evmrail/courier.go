package evmrail

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/eip3009"
)

const (
	// stuckAfter is how long a transaction may wait before it is outbid.
	stuckAfter = 2 * time.Minute
	// mostOverMarket stops a transaction that is stuck for another reason than its fee from bidding for ever.
	mostOverMarket = 3
)

// courier makes each transfer one EIP-3009 authorization. The token honours its nonce once, so the transaction
// that carries it can be sent again, outbid or lost in a reorganisation without moving money twice.
type courier struct {
	*evm
	final  uint64
	market chain.Market
}

func (c courier) Draft(_ context.Context, m pay.Move) (func(time.Time) (pay.Sealed, error), error) {
	return func(now time.Time) (pay.Sealed, error) {
		s, err := authorize(m.From, c.rail, pay.Terms{Payee: m.Payee, Amount: m.Amount, Validity: pay.MaxValidity}, m.Amount, now)
		sealed := pay.Sealed{Payment: paymentOf(s, now), Signature: s.Signature}
		sealed.StartBlock = c.final
		return sealed, err
	}, nil
}

// Carry sends a transfer under the funder's next account nonce. An earlier
// transaction with that nonce is in no block, so it is sent again or outbid.
func (c courier) Carry(ctx context.Context, f *pay.Funder, t pay.Sealed, store pay.Carriers) error {
	if t.Payer == f.Address {
		f.USDC = f.USDC.Sub(t.Amount)
	}
	for {
		stored, found, err := store.Newest(ctx, f.NextTurn)
		if err != nil {
			return err
		} else if !found {
			return c.sendNew(ctx, f, t, c.market.Fees, store)
		}
		old := new(types.Transaction)
		if err := old.UnmarshalBinary(stored.Raw); err != nil {
			return err
		}
		same := stored.Transfer == t.Number
		bid := c.market.Outbid(old)
		worthIt := bid.Limit.Cmp(new(big.Int).Mul(c.market.Limit, big.NewInt(mostOverMarket))) <= 0
		if worthIt && (!same || c.clock.Now().Sub(stored.SignedAt) >= stuckAfter) {
			if err := c.sendNew(ctx, f, t, bid, store); !same || !pay.IsObstacle(err) || errors.Is(err, pay.Paused) {
				return err
			}
		}
		if err := c.send(ctx, f, old); err != nil || same {
			return err
		}
	}
}

func (c courier) sendNew(ctx context.Context, f *pay.Funder, t pay.Sealed, bid chain.Fees, store pay.Carriers) error {
	key, err := privateKey(f.Key)
	if err != nil {
		return err
	}
	call := chain.CallArgs{From: common.HexToAddress(f.Address), To: c.rail.Token, Data: chain.TransferData(eip3009.Signed{
		From: common.HexToAddress(t.Payer), To: common.HexToAddress(t.Payee), Amount: t.Amount, Decimals: c.rail.Decimals,
		ValidBefore: t.ValidBefore.Unix(), Nonce: common.HexToHash(t.ID), Signature: t.Signature,
	})}
	estimate, err := chain.Query[hexutil.Uint64](ctx, c.reader, "eth_estimateGas", call)
	if chain.Reverted(err) {
		return pay.Obstacle(fmt.Sprintf("the token refuses a transfer from %s to %s: %v", t.Payer, t.Payee, err))
	} else if err != nil {
		return err
	}
	unsigned := &types.DynamicFeeTx{
		Nonce: f.NextTurn, GasTipCap: bid.Tip, GasFeeCap: bid.Limit, Gas: uint64(estimate + estimate/4), To: &call.To, Data: call.Data,
	}
	most := money.FromBig(types.NewTx(unsigned).Cost())
	if most.Exceeds(f.Gas) {
		return pay.NoGas(c.rail, f)
	}
	var tx *types.Transaction
	err = store.Store(ctx, func() (_ pay.Carrier, err error) {
		if tx, err = types.SignNewTx(key, types.LatestSignerForChainID(big.NewInt(c.rail.ChainID)), unsigned); err != nil {
			return pay.Carrier{}, err
		}
		raw, err := tx.MarshalBinary()
		return pay.Carrier{Hash: tx.Hash().Hex(), Transfer: t.Number, Turn: f.NextTurn, Raw: raw, Gas: most}, err
	})
	if err != nil {
		return err
	}
	return c.send(ctx, f, tx)
}

func (c courier) send(ctx context.Context, f *pay.Funder, tx *types.Transaction) error {
	f.NextTurn++
	f.Gas = f.Gas.Sub(money.FromBig(tx.Cost()))
	// Whichever transaction has the nonce, a later round sees to the transfer.
	if err := chain.Broadcast(ctx, c.reader, tx); !chain.NonceTaken(err) {
		return err
	}
	return nil
}
