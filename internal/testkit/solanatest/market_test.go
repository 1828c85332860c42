package solanatest_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

func TestTheOfficialClientPaysOnSolana(t *testing.T) {
	t.Parallel()
	now := clock.NewManual(time.Now().AddDate(0, 0, -400))
	chain, err := evm.Start(evm.Options{Dir: t.TempDir(), Clock: now})
	equal(t, "starting the chain", err, nil)
	t.Cleanup(func() { equal(t, "closing the chain", chain.Close(), nil) })
	node := solanatest.Start(t, solanatest.Options{Clock: now, BlockEvery: 400 * time.Millisecond})
	market := node.StartSellers(chain)
	buyer := node.Account("buyer")
	node.Mint(1e6, buyer.Address)
	now.Advance(time.Hour)

	cases := []struct {
		name   string
		status int
		taken  int64
	}{
		{"solana-v1", 200, 10000},
		{"solana-v2", 200, 10000},
		{"solana-upfront-500", 500, 10000},
		{"solana-500", 500, 0},
		{"solana-no-account", 402, 0},
		{"solana-memo", 200, 10000},
		{"solana-expires", 402, 0},
		{"both", 200, 10000},
		{"both-no-account", 402, 0},
	}
	var purchases []official.Purchase
	for _, c := range cases {
		purchases = append(purchases, market[c.name].Purchase)
	}
	for i, got := range node.Buy(buyer, purchases...) {
		want, payee := cases[i], market[cases[i].name].SolanaPayee
		equal(t, want.name+" answered "+got.Body, got.Status, want.status)
		equal(t, want.name+" took", node.Balance(payee), want.taken)
		for _, moved := range node.TransfersTo(payee) {
			equal(t, want.name, moved, solanatest.Transfer{From: buyer.Address, To: payee, Amount: 10000, ID: got.Transaction, Slot: moved.Slot})
		}
	}
	equal(t, "transfers, with the mint", len(node.Transfers()), 6)

	other := evm.NamedAccount("buyer")
	equal(t, "minting", chain.Mint(big.NewInt(1e6), other.Address), nil)
	equal(t, "on the EVM network", official.BuyOn(t, chain, other, market["both-no-account"].Purchase)[0].Status, 200)
}
