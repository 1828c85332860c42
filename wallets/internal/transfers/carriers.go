package transfers

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
)

// carriers stores the transactions in which a funder sends one transfer.
type carriers struct {
	Book
	funder string
	capped bool
}

func (r *Round) carry(ctx context.Context, f *Funder, t transfer) error {
	return r.courier.Carry(ctx, &f.Funder, t.Sealed, carriers{Book: r.Book, funder: f.Wallet, capped: t.Capped})
}

func (c carriers) Newest(ctx context.Context, turn uint64) (pay.Carrier, bool, error) {
	stored, err := postgres.One[pay.Carrier](ctx, c.DB, `
		SELECT hash, transfer_id AS transfer, account_nonce AS turn, raw, signed_at, gas_wei AS gas FROM carriers
		WHERE network = $1 AND funder = $2 AND account_nonce = $3 ORDER BY id DESC LIMIT 1`, c.network(), c.funder, turn)
	if errors.Is(err, pgx.ErrNoRows) {
		return stored, false, nil
	}
	return stored, err == nil, err
}

func (c carriers) Store(ctx context.Context, sign func() (pay.Carrier, error)) error {
	return c.signing(ctx, func(tx pgx.Tx, now time.Time) error {
		signed, err := sign()
		if err != nil {
			return err
		}
		_, price := c.Funding.Coin(c.Chain.Rail)
		_, err = tx.Exec(ctx, `
			INSERT INTO carriers (hash, transfer_id, network, funder, account_nonce, raw, signed_at, gas_wei, coin_price)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (hash) DO NOTHING`,
			signed.Hash, signed.Transfer, c.network(), c.funder, signed.Turn, signed.Raw, now, signed.Gas, price)
		if err != nil || !c.capped {
			return err
		}
		return c.withinCap(ctx, tx, now, money.Amount{})
	})
}
