package demo

import (
	"context"
	"errors"
	"math/big"
	"math/rand/v2"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/sandbox/replay"
)

// The times of the probes are seeded, so that the grades do not rest on luck.
const drawSeed = 1

var walletFunds = big.NewInt(5e6)

// replay opens the sellers, and runs whatever is left of the history, which is nothing on a second start.
func (d *Demo) replay(ctx context.Context) (err error) {
	end := d.state.HistoryEnds
	urls := map[string]string{}
	for _, p := range cast() {
		urls[p.Name] = d.world.Market.Add(p.Seller)
	}
	if !d.clock.Now().Before(end) {
		return nil
	}
	// Work that a killed replay left running would hold up this one for ever.
	if err := replay.Resume(ctx, d.in.Queue, d.in.DB); err != nil {
		return err
	}
	// Follow-ups enter no grade, and would only make the replay longer. They begin when the demo goes live.
	live := d.in.Config.Probe.FollowUpsPerDay
	d.in.Config.Probe.FollowUpsPerDay = 0
	defer func() { d.in.Config.Probe.FollowUpsPerDay = live }()
	workers, err := daemon.Start(ctx, d.in, daemon.Options{
		Roles: []daemon.Role{daemon.Worker}, Origin: d.Origin, Driven: true, Random: rand.New(rand.NewPCG(drawSeed, drawSeed)),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workers.Stop()) }()
	if err := d.fundWallets(ctx); err != nil {
		return err
	}

	driver := replay.Driver{In: d.in, Sandbox: d.world, Gather: 58 * time.Minute, Progress: func(t time.Time) {
		d.options.Progress(int((history-end.Sub(t))/day)+1, int(history/day))
	}}
	for _, p := range cast() {
		if joins := end.Add(-p.age); joins.After(d.clock.Now()) {
			if err := driver.RunTo(ctx, joins); err != nil {
				return err
			}
		}
		if err := d.add(ctx, p, urls[p.Name]); err != nil {
			return err
		}
	}
	return driver.RunTo(ctx, end)
}

func (d *Demo) fundWallets(ctx context.Context) error {
	pool, err := d.in.Wallets(ctx)
	if err != nil {
		return err
	}
	wallets, err := pool.Status(ctx)
	if err != nil {
		return err
	}
	addresses := make([]common.Address, len(wallets))
	for i, w := range wallets {
		addresses[i] = w.Address
	}
	if err := d.world.Chain.Mint(walletFunds, addresses...); err != nil {
		return err
	}
	_, err = pool.Status(ctx) // reads the new balances
	return err
}

// add does what `teppi catalog add` would.
func (d *Demo) add(ctx context.Context, p part, url string) error {
	address, err := capability.Parse(p.Method, url)
	if err != nil {
		return err
	}
	_, err = catalog.Add(ctx, d.in.DB, catalog.Addition{
		Address: address, Name: p.Name, Class: "data", Pay: &p.pay, Price: new(money.Units(p.Price)), DrawsPerDay: p.drawsPerDay,
	}, d.clock.Now())
	return err
}
