package solanarail

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"

	"github.com/gagliardetto/solana-go"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
)

const (
	accountsPerCall = 100
	// A token account holds its amount at this offset.
	tokenAccountSize, amountOffset = 165, 64
)

// wallet is an owner, and its associated token account for our mint.
type wallet struct {
	owner, account solana.PublicKey
}

func (c *cluster) walletOf(owner solana.PublicKey) wallet {
	account, _, _ := solana.FindAssociatedTokenAddress(owner, c.mint) // it fails for one address in 2^255
	return wallet{owner: owner, account: account}
}

func (c *cluster) wallet(address string) (wallet, error) {
	owner, err := solana.PublicKeyFromBase58(address)
	if err != nil {
		return wallet{}, fmt.Errorf("%.50q is not a Solana address", address)
	}
	return c.walletOf(owner), nil
}

func (c *cluster) wallets(addresses []string) (all []wallet, err error) {
	all = make([]wallet, len(addresses))
	for i := 0; err == nil && i < len(all); i++ {
		all[i], err = c.wallet(addresses[i])
	}
	return all, err
}

// account is nil where there is none.
type account struct {
	Lamports   uint64
	Owner      solana.PublicKey
	Data       solana.Data
	Executable bool
}

// holdsTokens is false of an address that has only been sent some SOL.
func (a *account) holdsTokens() bool {
	return a != nil && a.Owner == solana.TokenProgramID && len(a.Data.Content) == tokenAccountSize
}

func (c *cluster) balanceOf(a *account) pay.Balance {
	if !a.holdsTokens() {
		return pay.Balance{}
	}
	return pay.Balance{Amount: c.amount(binary.LittleEndian.Uint64(a.Data.Content[amountOffset:])), Deposit: true}
}

func (c *cluster) amount(atomic uint64) money.Amount {
	return money.FromAtomic(new(big.Int).SetUint64(atomic), c.rail.Decimals)
}

// gas converts lamports, which are 10^-9 of a coin.
func gas(lamports uint64) money.Amount {
	return money.FromBig(new(big.Int).SetUint64(lamports)).Times(1e9)
}

// readAccounts takes up to accountsPerCall.
func readAccounts(ctx context.Context, node chain.Caller, o options, keys ...solana.PublicKey) (all []*account, slot uint64, err error) {
	o.Encoding = "base64"
	answer, err := chain.Query[inContext[[]*account]](ctx, node, "getMultipleAccounts", keys, o)
	if err == nil && (len(answer.Value) != len(keys) || answer.Context.Slot < max(o.MinContextSlot, 1)) {
		err = fmt.Errorf("the node gave %d of %d accounts, at slot %d", len(answer.Value), len(keys), answer.Context.Slot)
	}
	return answer.Value, answer.Context.Slot, err
}

// holding is what a wallet held at a slot.
type holding struct {
	wallet
	pay.Balance
	slot uint64
}

func (c *cluster) readHolding(ctx context.Context, node chain.Caller, w wallet, o options) (holding, error) {
	found, slot, err := readAccounts(ctx, node, o, w.account)
	if err != nil {
		return holding{}, err
	}
	return holding{wallet: w, Balance: c.balanceOf(found[0]), slot: slot}, nil
}

func (c *cluster) holdings(ctx context.Context, addresses []string, o options) (all []holding, err error) {
	wallets, err := c.wallets(addresses)
	if err != nil {
		return nil, err
	}
	for group := range slices.Chunk(wallets, accountsPerCall) {
		var keys []solana.PublicKey
		for _, w := range group {
			keys = append(keys, w.account)
		}
		some, err := chain.Ask(ctx, c.client, func(node chain.Caller) (some []holding, err error) {
			found, slot, err := readAccounts(ctx, node, o, keys...)
			for i := 0; err == nil && i < len(group); i++ {
				some = append(some, holding{wallet: group[i], Balance: c.balanceOf(found[i]), slot: slot})
			}
			return some, err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (c *cluster) Balances(ctx context.Context, addresses ...string) ([]pay.Balance, error) {
	all, err := c.holdings(ctx, addresses, options{Commitment: confirmed})
	balances := make([]pay.Balance, len(all))
	for i, h := range all {
		balances[i] = h.Balance
	}
	return balances, err
}

func (c *cluster) Holding(ctx context.Context, address string) (pay.Balance, uint64, error) {
	all, err := c.holdings(ctx, []string{address}, options{Commitment: confirmed})
	if err != nil {
		return pay.Balance{}, 0, err
	}
	return all[0].Balance, all[0].slot, nil
}
