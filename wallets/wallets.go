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
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/maypok86/otter/v2"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/wallets/internal/keyring"
	"github.com/teppi/teppi/wallets/internal/transfers"
)

// lazyCommit lets a transaction commit before it is on the disk. Postgres still writes all commits in their order.
const lazyCommit = `SELECT set_config('synchronous_commit', 'off', true)`

// Options are a pool's parts.
type Options struct {
	DB      *pgxpool.Pool
	Seed    []byte
	Chains  pay.Readers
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
	// funders are the funding wallets on each kind of chain, the one from the seed first.
	funders map[rails.Family][]transfers.Funder
	// A lease holds a database connection while it asks the chain, so a slow
	// RPC must not be able to take them all.
	leases      chan struct{}
	recent      atomic.Pointer[forecast]
	forecasting sync.Mutex
	// refundsSearched holds, by network, when upkeep last left no wallet waiting for its search.
	refundsSearched *otter.Cache[string, time.Time]
}

// New derives any wallets that the database lacks. It refuses a seed other than
// the one that the database was begun with.
func New(ctx context.Context, o Options) (*Pool, error) {
	keys, err := keyring.New(o.Seed)
	if err != nil {
		return nil, err
	}
	p := &Pool{o: o, keys: keys, leases: make(chan struct{}, max(1, o.DB.Config().MaxConns/3))}
	p.refundsSearched = otter.Must(new(otter.Options[string, time.Time]))
	if p.funders, err = seedFunders(keys); err != nil {
		return nil, err
	}
	if err := p.grow(ctx, o.Wallets.Size); err != nil {
		return nil, err
	}
	for _, raw := range o.FundingKeys {
		if err := p.importFunder(ctx, raw); err != nil {
			return nil, err
		}
	}
	for i, f := range p.funders[rails.EVMFamily] {
		const insert = `INSERT INTO funding_wallets (address, imported) VALUES ($1, $2) ON CONFLICT DO NOTHING`
		if _, err := o.DB.Exec(ctx, insert, f.Wallet, i > 0); err != nil {
			return nil, err
		}
	}
	return p, p.enrol(ctx, o.DB)
}

func seedFunders(keys keyring.Keyring) (map[rails.Family][]transfers.Funder, error) {
	all := map[rails.Family][]transfers.Funder{}
	for _, family := range []rails.Family{rails.EVMFamily, otherFamily} {
		key, err := keys.FundingOn(family)
		if err != nil {
			return nil, err
		}
		address, err := connect.Address(family, key)
		if err != nil {
			return nil, err
		}
		name := lower(crypto.PubkeyToAddress(keys.Funding.PublicKey))
		all[family] = []transfers.Funder{{Funder: pay.Funder{Key: key, Address: address}, Wallet: name}}
	}
	return all, nil
}

// importFunder takes the key of an EVM wallet.
func (p *Pool) importFunder(ctx context.Context, raw []byte) error {
	key, err := crypto.ToECDSA(raw)
	if err != nil {
		return fmt.Errorf("a funding key: %w", err)
	}
	address := lower(crypto.PubkeyToAddress(key.PublicKey))
	if slices.ContainsFunc(p.funders[rails.EVMFamily], func(f transfers.Funder) bool { return f.Wallet == address }) {
		return nil
	}
	if ours, err := p.isProbeWallet(ctx, address); err != nil {
		return err
	} else if ours {
		return fmt.Errorf("%s is a probe wallet, and can't also fund them: remove its imported key", rails.Display(address))
	}
	imported := transfers.Funder{Funder: pay.Funder{Key: pay.Key(raw), Address: address}, Wallet: address}
	p.funders[rails.EVMFamily] = append(p.funders[rails.EVMFamily], imported)
	return nil
}

func (p *Pool) isProbeWallet(ctx context.Context, address string) (bool, error) {
	return postgres.Value[bool](ctx, p.o.DB, `SELECT EXISTS (SELECT FROM wallets WHERE address = wallet_of($1))`, address)
}

func (p *Pool) retiring() bool { return p.o.Wallets.Policy == config.RetireBeforePublish }

func (p *Pool) networks() []string { return p.o.Chains.Networks() }

func (p *Pool) book(network string) transfers.Book {
	return transfers.Book{
		DB: p.o.DB, Chain: p.o.Chains[network], Clock: p.o.Clock, Funding: p.o.Funding.Current(), Keys: p.funders[rails.FamilyOf(network)],
	}
}

// lower is the name by which the database knows a wallet on every network: its EVM address, in lower case.
func lower(address common.Address) string { return rails.Fold(address.Hex()) }
