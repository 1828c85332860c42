package rails

import (
	"encoding/hex"
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/btcsuite/btcd/btcutil/base58"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/spf13/cobra"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/solanatest"
)

// checkAndPay runs teppi check --pay, and returns what it printed.
func checkAndPay(t *testing.T, url, rpc, key string, more ...string) (exit int, output string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "key"), []byte(key+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	root := &cobra.Command{Use: "teppi"}
	root.AddCommand(standalone.Check())
	var printed strings.Builder
	root.SetOut(&printed)
	root.SetErr(&printed)
	args := []string{"check", url, "--pay", "--max-price", "0.01", "--rpc", rpc, "--key-file", dir + "/key", "--out", dir}
	root.SetArgs(append(args, more...))
	return cli.Run(t.Context(), root), printed.String()
}

func TestCheckPaysOnEveryRail(t *testing.T) {
	t.Parallel()
	node := solanatest.Start(t, solanatest.Options{BlockEvery: 400 * time.Millisecond})
	onSolana, buyer := node.StartSellers(nil), node.Account("buyer")
	node.Mint(100*cent, buyer.Address)
	numbers := make([]int, len(buyer.Key))
	for i, b := range buyer.Key {
		numbers[i] = int(b)
	}
	chain := must(evm.Start(evm.Options{Dir: t.TempDir(), Clock: clock.System{}, Network: flare, Code: official.Permit2Code(t)}))
	t.Cleanup(func() { _ = chain.Close() })
	onFlare, payer := official.StartEVM(t, chain), evm.NamedAccount("payer")
	if err := chain.Mint(big.NewInt(1e18), payer.Address); err != nil {
		t.Fatal(err)
	}
	hexKey, token := hex.EncodeToString(crypto.FromECDSA(payer.Key)), "--token="+flare.Token.Hex()

	for _, tt := range []struct {
		name, url, rpc, key string
		flags               []string
		exit                int
		says                string
	}{
		{"a wallet's key", onSolana["solana-v2"].URL, node.URL, base58.Encode(buyer.Key), nil, 0, "The chain shows $0.01 taken"},
		{"solana-keygen's file", onSolana["solana-v1"].URL, node.URL, string(must(json.Marshal(numbers))), nil, 0, "Judged: passed"},
		{"a key of the wrong kind", onSolana["solana-v2"].URL, node.URL, hexKey, nil, 1, "another kind of chain than solana-devnet"},
		{"an unknown network", onFlare["eip3009"].URL, chain.URL(), hexKey, nil, 2, "is not built in"},
		{"a named token", onFlare["eip3009"].URL, chain.URL(), hexKey, []string{token}, 0, "The chain shows $0.01 taken"},
		{"upto", onFlare["upto-part"].URL, chain.URL(), hexKey, []string{token, "--pay-by=upto"}, 0, "The chain shows $0.0037 taken"},
		{"a method that is not offered", onFlare["upto"].URL, chain.URL(), hexKey, []string{token, "--pay-by=permit2"}, 1, "no permit2 offer"},
		{"no sponsor", onFlare["upto-unsponsored"].URL, chain.URL(), hexKey, []string{token}, 1, "Permit2 with no sponsored approval"},
	} {
		if exit, output := checkAndPay(t, tt.url, tt.rpc, tt.key, tt.flags...); exit != tt.exit || !strings.Contains(output, tt.says) {
			t.Errorf("%s: exit %d, want %d and %q:\n%s", tt.name, exit, tt.exit, tt.says, output)
		}
	}
	if held := node.Balance(buyer.Address); held != 98*cent {
		t.Errorf("the buyer is left with %d", held)
	}
}
