package transfers

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	// stuckAfter is how long a transaction may wait before it is outbid.
	stuckAfter = 2 * time.Minute
	// mostOverMarket stops a transaction that is stuck for another reason than its fee from bidding for ever.
	mostOverMarket = 3
)

type storedCarrier struct {
	TransferID int64
	SignedAt   time.Time
	Raw        []byte
}

// carry sends a transfer under the funder's next account nonce. An earlier
// transaction with that nonce is in no block, so it is sent again or outbid.
func (r *Round) carry(ctx context.Context, f *Funder, t transfer) error {
	if t.Payer == t.Funder {
		f.USDC = f.USDC.Sub(t.Amount)
	}
	for {
		stored, err := postgres.One[storedCarrier](ctx, r.DB, `
			SELECT transfer_id, signed_at, raw FROM carriers WHERE network = $1 AND funder = $2 AND account_nonce = $3
			ORDER BY id DESC LIMIT 1`, r.network(), t.Funder, f.Nonce)
		if errors.Is(err, pgx.ErrNoRows) {
			return r.sendNew(ctx, f, t, r.market.Fees)
		} else if err != nil {
			return err
		}
		old := new(types.Transaction)
		if err := old.UnmarshalBinary(stored.Raw); err != nil {
			return err
		}
		same := stored.TransferID == t.ID
		bid := r.market.Outbid(old)
		worthIt := bid.Limit.Cmp(new(big.Int).Mul(r.market.Limit, big.NewInt(mostOverMarket))) <= 0
		if worthIt && (!same || r.Clock.Now().Sub(stored.SignedAt) >= stuckAfter) {
			if err := r.sendNew(ctx, f, t, bid); !same || !IsObstacle(err) || errors.Is(err, Paused) {
				return err
			}
		}
		if err := r.send(ctx, f, old); err != nil || same {
			return err
		}
	}
}

func (r *Round) sendNew(ctx context.Context, f *Funder, t transfer, bid chain.Fees) error {
	rail, data := r.Chain.Rail, t.callData()
	estimate, err := chain.Query[hexutil.Uint64](ctx, r.Chain, "eth_estimateGas", chain.CallArgs{From: f.Address, To: rail.Token, Data: data})
	if chain.Reverted(err) {
		return Obstacle(fmt.Sprintf("the token refuses a transfer from %s to %s: %v", t.Payer, t.Payee, err))
	} else if err != nil {
		return err
	}
	unsigned := &types.DynamicFeeTx{
		Nonce: f.Nonce, GasTipCap: bid.Tip, GasFeeCap: bid.Limit, Gas: uint64(estimate + estimate/4), To: &rail.Token, Data: data,
	}
	most := money.FromBig(types.NewTx(unsigned).Cost())
	if most.Exceeds(f.Gas) {
		return r.noGas(f)
	}
	var carrier *types.Transaction
	err = r.signing(ctx, func(tx pgx.Tx, now time.Time) (err error) {
		if carrier, err = types.SignNewTx(f.Key, types.LatestSignerForChainID(big.NewInt(rail.ChainID)), unsigned); err != nil {
			return err
		}
		raw, err := carrier.MarshalBinary()
		if err != nil {
			return err
		}
		_, price := r.Funding.Coin(rail)
		_, err = tx.Exec(ctx, `
			INSERT INTO carriers (hash, transfer_id, network, funder, account_nonce, raw, signed_at, gas_wei, coin_price)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (hash) DO NOTHING`,
			carrier.Hash().Hex(), t.ID, rail.Network, t.Funder, f.Nonce, raw, now, most, price)
		if err != nil || !t.Capped {
			return err
		}
		return r.withinCap(ctx, tx, now, money.Amount{})
	})
	if err != nil {
		return err
	}
	return r.send(ctx, f, carrier)
}

func (r *Round) send(ctx context.Context, f *Funder, carrier *types.Transaction) error {
	f.Nonce++
	f.Gas = f.Gas.Sub(money.FromBig(carrier.Cost()))
	// Whichever transaction has the nonce, a later round sees to the transfer.
	if err := chain.Broadcast(ctx, r.Chain, carrier); !chain.NonceTaken(err) {
		return err
	}
	return nil
}
