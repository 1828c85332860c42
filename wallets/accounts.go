package wallets

import (
	"context"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
)

// otherFamily is the kind of chain on which a wallet's address differs from the one that the database knows it by.
const otherFamily = rails.SolanaFamily

// enrol records that address for every wallet of the seed that lacks it.
func (p *Pool) enrol(ctx context.Context, q postgres.Querier) error {
	lacking, err := postgres.All[wallet](ctx, q, `
		SELECT address, derivation, contributor, serves_until FROM wallets w
		WHERE derivation IS NOT NULL AND NOT EXISTS (SELECT FROM accounts a WHERE a.wallet = w.address AND a.family = $1)`, otherFamily)
	if err != nil {
		return err
	}
	funder := p.funders[otherFamily][0]
	names, addresses := []string{funder.Wallet}, []string{funder.Address}
	for _, w := range lacking {
		_, address, err := p.keyOn(otherFamily, w.Derivation)
		if err != nil {
			return err
		}
		names, addresses = append(names, w.Address), append(addresses, address)
	}
	_, err = q.Exec(ctx, `
		INSERT INTO accounts (wallet, family, address) SELECT wallet, $1, address FROM unnest($2::text[], $3::text[]) a (wallet, address)
		ON CONFLICT DO NOTHING`, otherFamily, names, addresses)
	return err
}

// keyOn returns a probe wallet's key and address on a kind of chain.
func (p *Pool) keyOn(family rails.Family, derivation int) (key pay.Key, address string, err error) {
	if key, err = p.keys.KeyOn(family, derivation); err == nil {
		address, err = connect.Address(family, key)
	}
	return key, address, err
}

// readDerived reads the balances of n of the seed's wallets, which the database need not know.
func (p *Pool) readDerived(ctx context.Context, reader *pay.Reader, from, n int) (addresses []string, held []pay.Balance, err error) {
	addresses = make([]string, n)
	for i := range addresses {
		if _, addresses[i], err = p.keyOn(reader.Rail.Family(), from+i); err != nil {
			return nil, nil, err
		}
	}
	held, err = reader.Balances(ctx, addresses...)
	return addresses, held, err
}
