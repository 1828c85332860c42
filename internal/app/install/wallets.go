package install

import (
	"context"

	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/wallets"
)

// Wallets loads the seed and opens the pool.
func (in *Installation) Wallets(ctx context.Context) (*wallets.Pool, error) {
	seed, err := in.Secrets.Load(secrets.WalletSeed)
	if err != nil {
		return nil, err
	}
	fundingKeys, err := in.Secrets.FundingKeys()
	if err != nil {
		return nil, err
	}
	return wallets.New(ctx, wallets.Options{
		DB: in.DB, Seed: seed, FundingKeys: fundingKeys, Chains: in.Chains, Clock: in.Clock, Log: in.Log,
		Budget: in.Config.Budget, Wallets: in.Config.Wallets, Funding: in.Config.Funding,
	})
}
