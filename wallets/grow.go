package wallets

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/db/postgres"
)

// serving selects the wallets w that may still pay at the time $1.
const serving = `w.retired_at IS NULL AND (w.serves_until IS NULL OR w.serves_until > $1)`

func (p *Pool) maxSize() int { return max(p.o.Wallets.Size, p.o.Wallets.MaxSize) }

// grow derives wallets until this many are in service.
func (p *Pool) grow(ctx context.Context, size int) error {
	first, err := p.keys.Addresses(0, 1)
	if err != nil {
		return err
	}
	return postgres.Locked(ctx, p.o.DB, postgres.LockWalletPool, func(tx pgx.Tx) error {
		type census struct {
			Next, InService int
			SameSeed        bool
		}
		known, err := postgres.One[census](ctx, tx, `
			SELECT (SELECT coalesce(max(derivation) + 1, 0) FROM wallets) AS next,
			       (SELECT count(*) FROM wallets w WHERE `+serving+`) AS in_service,
			       NOT EXISTS (SELECT FROM wallets WHERE derivation = 0 AND address <> $2) AS same_seed`, p.o.Clock.Now(), lower(first[0]))
		if err != nil {
			return err
		}
		if !known.SameSeed {
			return errors.New("this database's wallets come from another seed: restore that seed, or use a new database")
		}
		fresh, err := p.keys.Addresses(known.Next, size-known.InService)
		if err != nil || len(fresh) == 0 {
			return err
		}
		addresses, contributors := p.names(fresh)
		_, err = tx.Exec(ctx, `
			INSERT INTO wallets (address, contributor, derivation)
			SELECT address, contributor, $3 + n - 1 FROM unnest($1::text[], $2::text[]) WITH ORDINALITY w (address, contributor, n)`,
			addresses, contributors, known.Next)
		if err != nil {
			return err
		}
		return p.enrol(ctx, tx)
	})
}

// names returns the wallets' addresses as the database spells them, and their public names.
func (p *Pool) names(wallets []common.Address) (addresses, contributors []string) {
	for _, address := range wallets {
		addresses = append(addresses, lower(address))
		contributors = append(contributors, p.keys.Contributor(address))
	}
	return addresses, contributors
}
