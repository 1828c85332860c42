package main

import (
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
)

// walletsInstallation is a fresh installation on a sandbox chain.
func walletsInstallation(t *testing.T) *evm.Chain {
	chain, err := evm.Start(evm.Options{Dir: t.TempDir(), Clock: clock.System{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { chain.Close() })
	t.Setenv("TEPPI_CONFIG", filepath.Join(t.TempDir(), "teppi.toml"))
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	t.Setenv("TEPPI_RPC_BASE_SEPOLIA", chain.URL())
	t.Setenv("TEPPI_WALLETS_SIZE", "5")
	t.Setenv("TEPPI_WALLETS_MAX_SIZE", "5")
	walletsSays(t, 0, "", "init")
	return chain
}

func walletsSays(t *testing.T, exit int, words string, args ...string) {
	t.Helper()
	got := teppi(t, args...)
	if got.exit != exit || !strings.Contains(got.stdout+got.stderr, words) {
		t.Fatalf("teppi %v: exit %d, want %d and %q\n%s%s", args, got.exit, exit, words, got.stdout, got.stderr)
	}
}

func TestWalletsFromFirstFundingToLastSweep(t *testing.T) {
	chain := walletsInstallation(t)
	do := func(errs ...error) {
		t.Helper()
		for _, err := range append(errs, chain.Seal(), chain.Finalize()) {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	status := teppiJSON[walletsStatus](t, 0, "wallets", "status")
	funder, first := status.Funders[0].Address, status.Wallets[0].Address
	walletsSays(t, 0, "Send at least $0.25 of USDC on base-sepolia to "+funder.Hex(), "wallets", "status")
	walletsSays(t, 1, "set funding.per_day", "wallets", "fund")

	t.Setenv("TEPPI_FUNDING_PER_DAY", "20")
	do(chain.Mint(big.NewInt(3_000_000), funder), chain.SendGas(big.NewInt(1e18), funder))
	walletsSays(t, 0, "paused", "pause")
	walletsSays(t, 1, "teppi resume", "wallets", "fund")
	walletsSays(t, 0, "Signing is on", "resume")
	walletsSays(t, 1, "not a sum of dollars", "wallets", "fund", "--each", "0,10")
	walletsSays(t, 0, "Sent $0.50.", "wallets", "fund", "--each", "$0.10")
	do()
	walletsSays(t, 0, "No wallet is low", "wallets", "fund")
	walletsSays(t, 0, "Transfers not yet final: 0", "wallets", "status")

	walletsSays(t, 1, "not a probe wallet", "wallets", "retire", funder.Hex())
	walletsSays(t, 0, "no more payments", "wallets", "retire", strings.ToLower(first.Hex()))
	if sent := teppiJSON[wallets.Report](t, 0, "wallets", "sweep").Sent; len(sent) != 1 || sent[0].From != first || sent[0].To != funder {
		t.Errorf("swept %+v", sent)
	}
	do()

	t.Setenv("DATABASE_URL", pgtest.URL(t))
	const owner = "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf"
	walletsSays(t, 1, "fails its checksum", "wallets", "sweep", "--recover", "--to", strings.Replace(owner, "45", "54", 1))
	walletsSays(t, 1, "an address is", "wallets", "sweep", "--recover", "--to", "")
	walletsSays(t, 0, "Sent $3.00.", "wallets", "sweep", "--recover", "--to", owner)
	do()
	walletsSays(t, 0, "first 400 wallets", "wallets", "sweep", "--recover", "--scan", "300")
	if got, err := chain.Balance(common.HexToAddress(owner)); err != nil || got.Int64() != 3_000_000 {
		t.Errorf("recovered %v, %v", got, err)
	}
}

func TestWalletsImport(t *testing.T) {
	walletsInstallation(t)
	typed, stored := evm.NamedAccount("typed"), evm.NamedAccount("stored")
	digits := hexutil.Encode(crypto.FromECDSA(typed.Key))
	encrypted, err := keystore.EncryptKey(&keystore.Key{Address: stored.Address, PrivateKey: stored.Key}, "open sesame", 2, 1)
	file := filepath.Join(t.TempDir(), "key.json")
	if err != nil || os.WriteFile(file, encrypted, 0o600) != nil {
		t.Fatal("cannot write the keystore file")
	}
	for _, tt := range []struct {
		stdin, arg, says string
		exit             int
	}{
		{digits + "\r\n", "-", typed.Address.Hex(), 0},
		{digits[:60], "-", "64 hex digits", 1},
		{"", digits, "shell's history", 1},
		{"", digits[:60], "no such file", 1},
		{"sesame\n", file, "cannot open", 1},
		{"open sesame\n", file, stored.Address.Hex(), 0},
	} {
		root, out := rootCommand(), new(strings.Builder)
		root.SetIn(strings.NewReader(tt.stdin))
		root.SetOut(out)
		root.SetErr(out)
		root.SetArgs([]string{"wallets", "import", tt.arg})
		if exit := cli.Run(t.Context(), root); exit != tt.exit || !strings.Contains(out.String(), tt.says) ||
			strings.Contains(out.String(), digits[2:30]) {
			t.Errorf("want %q: exit %d, %s", tt.says, exit, out)
		}
	}
	if funders := teppiJSON[walletsStatus](t, 0, "wallets", "status").Funders; len(funders) != 3 || funders[0].Imported ||
		!funders[2].Imported {
		t.Errorf("funding wallets: %+v", funders)
	}
}
