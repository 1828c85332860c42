package onchain_test

import (
	"context"
	"os"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

// The tests share one chain, and run in turn.
var (
	chain  *sandchain.Chain
	client *onchain.Client
)

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "assay-chain-"))
	chain = must(sandchain.Start(evm.Options{Dir: dir, Clock: clock.System{}}))
	client = must(onchain.Dial(context.Background(), chain.Config))
	code := m.Run()
	chain.Close()
	os.RemoveAll(dir)
	os.Exit(code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newAgent returns a wallet with gas, and an identity that it owns.
func newAgent(t *testing.T, name string) (*onchain.Wallet, uint64) {
	t.Helper()
	owner := must(chain.Wallet(t.Name() + name))
	agent, _, err := client.RegisterAgent(t.Context(), owner, "https://agent.example")
	if err != nil {
		t.Fatal(err)
	}
	return owner, agent
}

// expect sends a call that must revert with the named error, or succeed if there is no name.
func expect(t *testing.T, revert string, from *onchain.Wallet, to common.Address, data []byte) {
	t.Helper()
	if _, err := client.Send(t.Context(), from, to, data); revert == "" && err != nil || revert != "" && !onchain.Reverted(err, revert) {
		t.Errorf("want %q, got %v", revert, err)
	}
}
