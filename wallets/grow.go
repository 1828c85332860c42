package wallets

import (
	"context"
	"errors"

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
	return pgx.BeginFunc(ctx, p.o.DB, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockWalletPool); err != nil {
			return err
		}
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
		var addresses, contributors []string
		for _, address := range fresh {
			addresses = append(addresses, lower(address))
			contributors = append(contributors, p.keys.Contributor(address))
		}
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
