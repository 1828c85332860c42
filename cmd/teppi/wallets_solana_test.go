package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

func TestWalletsOnSolanaWithLittleSOL(t *testing.T) {
	node := solanatest.Start(t, solanatest.Options{BlockEvery: 400 * time.Millisecond, AutoFinalize: true})
	t.Setenv("TEPPI_CONFIG", filepath.Join(t.TempDir(), "teppi.toml"))
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	t.Setenv("TEPPI_RPC_SOLANA_DEVNET", node.URL)
	t.Setenv("TEPPI_WALLETS_SIZE", "5")
	t.Setenv("TEPPI_WALLETS_MAX_SIZE", "5")
	t.Setenv("TEPPI_FUNDING_PER_DAY", "20")
	walletsSays(t, 0, "", "init")
	status := teppiJSON[walletsStatus](t, 0, "wallets", "status")
	funder, first := status.Funders[0].Account, status.Wallets[0].Accounts[node.Network]
	node.Mint(3_000_000, funder)
	// That is the rent of four token accounts, and not of a fifth.
	node.Airdrop(7_000_000, funder)

	walletsSays(t, 1, "Sent $0.20.", "wallets", "fund")
	walletsSays(t, 0, "Send a little SOL for gas on solana-devnet to "+funder, "wallets", "status")
	walletsSays(t, 1, funder+" is not a probe wallet", "wallets", "retire", funder)
	walletsSays(t, 0, "no more payments", "wallets", "retire", first)
	walletsSays(t, 0, "from "+first, "wallets", "sweep")
	owner := node.Account("owner").Address
	walletsSays(t, 1, "would be lost", "wallets", "sweep", "--all", "--to", node.TokenAccount(owner))
	walletsSays(t, 0, "Sent $3.00.", "wallets", "sweep", "--all", "--to", owner)
	if got := node.Balance(owner); got != 3_000_000 {
		t.Errorf("the owner got %d", got)
	}
}
