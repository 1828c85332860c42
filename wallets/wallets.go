// Package wallets pays for probes within a budget, from a pool of wallets that
// a seller can't learn to recognise.
//
// A signature leaves this package only after its receipt is committed, so a
// crash can strand budget but cannot overspend it or pay twice. A payment of
// unknown outcome stays reserved until the chain shows that it settled or can
// no longer settle.
package wallets

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/chain"
	"github.com/teppi/teppi/internal/clock"
	"github.com/teppi/teppi/internal/config"
	"github.com/teppi/teppi/internal/postgres"
)

// Options are a pool's parts.
type Options struct {
	DB      *pgxpool.Pool
	Seed    []byte
	Chains  chain.Readers
	Budget  config.Budget
	Wallets config.Wallets
	Funding config.Funding
	// FundingKeys are the private keys of the imported funding wallets.
	FundingKeys [][]byte
	Clock       clock.Clock
	Log         *slog.Logger
}

// Pool is the probe wallets. Any number of processes may share one.
type Pool struct {
	o    Options
	keys keyring
	// A lease holds a database connection while it asks the chain, so a slow
	// RPC must not be able to take them all.
	leases chan struct{}
}

// New derives any wallets that the database lacks. It refuses a seed other than
// the one that the database was begun with.
func New(ctx context.Context, o Options) (*Pool, error) {
	keys, err := newKeyring(o.Seed)
	if err != nil {
		return nil, err
	}
	p := &Pool{o: o, keys: keys, leases: make(chan struct{}, max(1, o.DB.Config().MaxConns/3))}
	return p, pgx.BeginFunc(ctx, o.DB, func(tx pgx.Tx) error { return p.grow(ctx, tx, o.Wallets.Size) })
}

func (p *Pool) grow(ctx context.Context, tx pgx.Tx, size int) error {
	if err := postgres.Lock(ctx, tx, "wallet pool"); err != nil {
		return err
	}
	first, err := p.keys.address(0)
	if err != nil {
		return err
	}
	var next, inService int
	var sameSeed bool
	if err := tx.QueryRow(ctx, `
		SELECT coalesce(max(derivation) + 1, 0), count(*) FILTER (WHERE retired_at IS NULL),
		       coalesce(bool_or(address = $1) FILTER (WHERE derivation = 0), true)
		FROM wallets`, lower(first)).Scan(&next, &inService, &sameSeed); err != nil {
		return err
	}
	if !sameSeed {
		return errors.New("this database's wallets come from another seed: restore that seed, or use a new database")
	}
	var addresses, contributors []string
	for i := range size - inService {
		address, err := p.keys.address(next + i)
		if err != nil {
			return err
		}
		addresses, contributors = append(addresses, lower(address)), append(contributors, p.keys.contributor(address))
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO wallets (address, contributor, derivation)
		SELECT address, contributor, $3 + n - 1 FROM unnest($1::text[], $2::text[]) WITH ORDINALITY w (address, contributor, n)`,
		addresses, contributors, next)
	return err
}

// lower is an address as the database spells it.
func lower(address common.Address) string { return strings.ToLower(address.Hex()) }
