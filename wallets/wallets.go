// Package wallets pays for probes within a budget, from a pool of wallets that
// a seller can't learn to recognise.
//
// A signature leaves this package only after its receipt is committed, so a
// crash can strand budget but cannot overspend it or pay twice. A payment of
// unknown outcome stays reserved until the chain shows that it settled or can
// no longer settle.
//
// What it exports is wiring for Teppi's own commands. It takes internal types,
// so other modules cannot build a Pool.
package wallets

import (
	"context"
	"crypto/ecdsa"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/wallets/internal/keyring"
	"github.com/teppi/teppi/wallets/internal/transfers"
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
	keys keyring.Keyring
	// fundingKeys begins with the one from the seed.
	fundingKeys []*ecdsa.PrivateKey
	// A lease holds a database connection while it asks the chain, so a slow
	// RPC must not be able to take them all.
	leases      chan struct{}
	recent      atomic.Pointer[forecast]
	forecasting sync.Mutex
}

// New derives any wallets that the database lacks. It refuses a seed other than
// the one that the database was begun with.
func New(ctx context.Context, o Options) (*Pool, error) {
	keys, err := keyring.New(o.Seed)
	if err != nil {
		return nil, err
	}
	p := &Pool{o: o, keys: keys, leases: make(chan struct{}, max(1, o.DB.Config().MaxConns/3))}
	if err := p.grow(ctx, o.Wallets.Size); err != nil {
		return nil, err
	}
	for _, raw := range append([][]byte{crypto.FromECDSA(keys.Funding)}, o.FundingKeys...) {
		if err := p.addFunder(ctx, raw); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Pool) addFunder(ctx context.Context, raw []byte) error {
	key, err := crypto.ToECDSA(raw)
	if err != nil {
		return fmt.Errorf("a funding key: %w", err)
	}
	address := crypto.PubkeyToAddress(key.PublicKey)
	if slices.ContainsFunc(p.fundingKeys, func(k *ecdsa.PrivateKey) bool { return crypto.PubkeyToAddress(k.PublicKey) == address }) {
		return nil
	}
	if ours, err := p.isProbeWallet(ctx, address); err != nil {
		return err
	} else if ours {
		return fmt.Errorf("%s is a probe wallet, and can't also fund them: remove its imported key", address)
	}
	_, err = p.o.DB.Exec(ctx, `INSERT INTO funding_wallets (address, imported) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		lower(address), len(p.fundingKeys) > 0)
	p.fundingKeys = append(p.fundingKeys, key)
	return err
}

func (p *Pool) isProbeWallet(ctx context.Context, address common.Address) (bool, error) {
	return postgres.Value[bool](ctx, p.o.DB, `SELECT EXISTS (SELECT FROM wallets WHERE address = $1)`, lower(address))
}

func (p *Pool) retiring() bool { return p.o.Wallets.Policy == config.RetireBeforePublish }

func (p *Pool) networks() []string { return slices.Sorted(maps.Keys(p.o.Chains)) }

func (p *Pool) book(network string) transfers.Book {
	return transfers.Book{DB: p.o.DB, Chain: p.o.Chains[network], Clock: p.o.Clock, Funding: p.o.Funding.Current(), Keys: p.fundingKeys}
}

func lower(address common.Address) string { return transfers.Lower(address) }
