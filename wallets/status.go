package wallets

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
)

// Status is one probe wallet, for the operator's eyes only.
type Status struct {
	Address common.Address `json:"address"`
	// Accounts holds its address on each configured network.
	Accounts map[string]string `json:"accounts"`
	// Balances holds USDC by network, and Lacks what would fill it where it is low.
	Balances map[string]money.Amount `json:"balances"`
	Lacks    map[string]money.Amount `json:"lacks"`
	// RestsUntil is when its wait between payments ends, or null if that is over.
	RestsUntil *time.Time `json:"rests_until"`
	// ServesUntil is null until it is due to retire.
	ServesUntil *time.Time `json:"serves_until"`
	Retired     bool       `json:"retired"`
}

// Status reads the balances from the chain, and lists the probe wallets.
func (p *Pool) Status(ctx context.Context) ([]Status, error) {
	if err := p.catchUp(ctx); err != nil {
		return nil, err
	}
	s, err := p.schedule(ctx)
	if err != nil {
		return nil, err
	}
	wallets, err := postgres.All[Status](ctx, p.o.DB, `
		SELECT decode(substr(address, 3), 'hex') AS address, json '{}' AS lacks,
		       coalesce((SELECT json_object_agg(n, address_on(address, n)) FROM unnest($3::text[]) n), '{}') AS accounts,
		       coalesce((SELECT json_object_agg(network, amount::text) FROM balances WHERE wallet = address), '{}') AS balances,
		       CASE WHEN last_used_at + $2 > $1 THEN last_used_at + $2 END AS rests_until, serves_until, retired_at IS NOT NULL AS retired
		FROM wallets ORDER BY derivation`, p.o.Clock.Now(), schedule.Rest, p.networks())
	if err != nil {
		return nil, err
	}
	lacks := map[string]map[string]money.Amount{}
	for _, w := range wallets {
		lacks[lower(w.Address)] = w.Lacks
	}
	for _, network := range p.networks() {
		low, err := p.lowWallets(ctx, network, p.targetsOf(s))
		if err != nil {
			return nil, err
		}
		for _, l := range low {
			if listed := lacks[l.Address]; listed != nil {
				listed[network] = l.Full.Sub(l.Amount)
			}
		}
	}
	return wallets, nil
}

// Funder is one funding wallet on one network.
type Funder struct {
	// Address is its EVM address, and Account its address on this network, to which money is sent.
	Address common.Address `json:"address"`
	Account string         `json:"account"`
	// Imported is false for the one that the seed gives.
	Imported bool         `json:"imported"`
	Network  string       `json:"network"`
	USDC     money.Amount `json:"usdc"`
	GasWei   money.Amount `json:"gas_wei"`
}

// Funders reads the funding wallets from the chain.
func (p *Pool) Funders(ctx context.Context) ([]Funder, error) {
	all := []Funder{}
	for _, network := range p.networks() {
		funders, err := p.book(network).Funders(ctx)
		if err != nil {
			return nil, err
		}
		for i, f := range funders {
			all = append(all, Funder{
				Address: common.HexToAddress(f.Wallet), Account: f.Address, Imported: i > 0, Network: network, USDC: f.USDC, GasWei: f.Gas,
			})
		}
	}
	return all, nil
}

// Summary is today's money, and what the schedule asks for.
type Summary struct {
	Paused bool `json:"paused"`
	// Spent, TopUps and Gas are today's, with what is reserved. Gas is in USDC.
	Spent  money.Amount `json:"spent_today"`
	TopUps money.Amount `json:"top_ups_today"`
	Gas    money.Amount `json:"gas_today"`
	// OpenTransfers are sent, but not final.
	OpenTransfers int `json:"open_transfers"`

	WalletsNeeded int          `json:"wallets_needed"`
	FloatNeeded   money.Amount `json:"float_needed"`
	PerDay        money.Amount `json:"expected_per_day"`
}

// Summary needs only the database.
func (p *Pool) Summary(ctx context.Context) (Summary, error) {
	s, err := p.schedule(ctx)
	if err != nil {
		return Summary{}, err
	}
	type books struct {
		Paused             bool
		Spent, TopUps, Gas money.Amount
		OpenTransfers      int
	}
	today, err := postgres.One[books](ctx, p.o.DB, `
		SELECT paused, coalesce((SELECT amount FROM spend WHERE day = $1 AND seller = ''), 0) AS spent, top_ups, gas,
		       (SELECT count(*) FROM transfers WHERE state = 'open') AS open_transfers
		FROM instance, funding_spend($1)`, p.o.Clock.Now().UTC())
	return Summary{
		Paused: today.Paused, Spent: today.Spent, TopUps: today.TopUps, Gas: today.Gas, OpenTransfers: today.OpenTransfers,
		WalletsNeeded: s.Wallets(), FloatNeeded: s.Float(), PerDay: s.PerDay(),
	}, err
}
