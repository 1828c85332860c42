package wallets

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
)

// ErrUnknownWallet means that an address is not one of the probe wallets.
var ErrUnknownWallet = errors.New("not a probe wallet: `teppi wallets status` lists them")

// Retire takes wallets out of service for good, and replaces them. It returns
// those that pay no more, but retire only once the chain has decided a payment.
func (p *Pool) Retire(ctx context.Context, wallets ...common.Address) (waiting []common.Address, err error) {
	addresses := []string{}
	for _, wallet := range wallets {
		if known, err := p.isProbeWallet(ctx, lower(wallet)); err != nil {
			return nil, err
		} else if !known {
			return nil, fmt.Errorf("%s is %w", wallet, ErrUnknownWallet)
		}
		addresses = append(addresses, lower(wallet))
	}
	err = p.withUpkeepLock(ctx, func() error {
		if err := p.endService(ctx, addresses); err != nil {
			return err
		}
		open, err := p.finishRetiring(ctx)
		if err != nil {
			return err
		}
		waiting = slices.DeleteFunc(slices.Clone(wallets), func(w common.Address) bool { return !slices.Contains(open, lower(w)) })
		_, err = p.resize(ctx)
		return err
	})
	return waiting, err
}

// endService stops these wallets from paying or, given nil, every wallet.
func (p *Pool) endService(ctx context.Context, addresses []string) error {
	_, err := p.o.DB.Exec(ctx, `
		UPDATE wallets w SET serves_until = greatest($1, last_used_at)
		WHERE `+serving+` AND ($2::text[] IS NULL OR address = ANY ($2))`, p.o.Clock.Now(), addresses)
	return err
}

// retireDue retires the wallets that are out of service and whose receipts the
// chain has all decided. From then on their probe results may be published.
func (p *Pool) retireDue(ctx context.Context) error {
	now := p.o.Clock.Now()
	return pgx.BeginFunc(ctx, p.o.DB, func(tx pgx.Tx) error {
		// Locked first, so that the update sees any receipt that was being opened.
		due, err := postgres.Column[string](ctx, tx, `
			SELECT address FROM wallets
			WHERE retired_at IS NULL AND (serves_until <= $1 OR $2 AND serves_until IS NULL AND last_used_at > 'epoch')
			FOR NO KEY UPDATE SKIP LOCKED`, now, p.retiring())
		if err != nil || len(due) == 0 {
			return err
		}
		_, err = tx.Exec(ctx, `
			UPDATE wallets w SET tend_at = NULL, serves_until = coalesce(serves_until, greatest($1, last_used_at)),
				retired_at = CASE WHEN NOT EXISTS (
					SELECT FROM receipts r LEFT JOIN settlements s USING (probe_id) WHERE r.wallet = w.address AND s.probe_id IS NULL
				) THEN $1 END
			WHERE address = ANY ($2)`, now, due)
		return err
	})
}

// finishRetiring is retireDue for when no daemon may be running to ask the chain.
// It returns the wallets that still wait.
func (p *Pool) finishRetiring(ctx context.Context) ([]string, error) {
	now := p.o.Clock.Now()
	// A request that is still on its way keeps its receipt open.
	open, err := postgres.Column[string](ctx, p.o.DB, `
		SELECT r.probe_id FROM wallets w JOIN receipts r ON r.wallet = w.address JOIN probes p ON p.id = r.probe_id
		WHERE w.retired_at IS NULL AND w.serves_until <= $1 AND NOT (p.state = 'paying' AND p.lost_at > $1)
		  AND NOT EXISTS (SELECT FROM settlements s WHERE s.probe_id = r.probe_id)`, now)
	if err != nil {
		return nil, err
	}
	for _, probeID := range open {
		if _, err := p.Resolve(ctx, probeID, ""); err != nil && !errors.Is(err, ErrUndecided) {
			return nil, err
		}
	}
	if err := p.retireDue(ctx); err != nil {
		return nil, err
	}
	return postgres.Column[string](ctx, p.o.DB, `SELECT address FROM wallets WHERE retired_at IS NULL AND serves_until <= $1`, now)
}
