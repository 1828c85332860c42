package host

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"

	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/internal/db/postgres"
)

// relayer lends the wallet that pays for gas to one user at a time, across all
// processes, so that no two take the same nonce or pay for the same thing.
type relayer struct {
	db     *pgxpool.Pool
	wallet *onchain.Wallet
	// Waiting here rather than in Postgres leaves connections for the holder.
	turn *semaphore.Weighted
}

func newRelayer(db *pgxpool.Pool, wallet *onchain.Wallet) *relayer {
	return &relayer{db, wallet, semaphore.NewWeighted(1)}
}

func (r *relayer) use(ctx context.Context, send func(*onchain.Wallet) error) error {
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	return pgx.BeginFunc(ctx, r.db, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockAssayWallet.For(r.wallet.Address.Hex())); err != nil {
			return err
		}
		return send(r.wallet)
	})
}
