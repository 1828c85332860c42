package onchain_test

import (
	"errors"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

func TestAnAttemptKeepsItsNonceWhileItCanBeMined(t *testing.T) {
	wallet, ctx, call := must(chain.Wallet(t.Name())), t.Context(), contracts.Identity.PackRegister("")
	sign := func(earlier *types.Transaction) *types.Transaction {
		return must(client.Sign(ctx, wallet, chain.Identity, call, earlier))
	}
	chain.AutoSeal(false)
	defer chain.AutoSeal(true)

	cheap := types.MustSignNewTx(evm.NamedAccount(t.Name()).Key, types.LatestSignerForChainID(onchain.ID(client.ChainID)),
		&types.DynamicFeeTx{To: &chain.Identity, Data: call, Gas: 300_000, GasTipCap: big.NewInt(1), GasFeeCap: big.NewInt(1)})
	must(0, client.Broadcast(ctx, cheap))
	dearer := sign(cheap)
	if dearer.Nonce() != 0 || dearer.GasFeeCapCmp(cheap) <= 0 {
		t.Fatalf("the replacement has nonce %d and offers %s", dearer.Nonce(), dearer.GasFeeCap())
	}
	for range 2 {
		must(0, client.Broadcast(ctx, dearer))
	}
	if again := sign(dearer); again.Hash() != dearer.Hash() {
		t.Error("an attempt that can be mined was signed anew")
	}

	must(0, chain.Seal())
	must(client.Wait(ctx, dearer.Hash()))
	must(0, client.Broadcast(ctx, dearer))
	if next := sign(dearer); next.Nonce() != 1 {
		t.Errorf("after its nonce was used, the next attempt has nonce %d", next.Nonce())
	}
}

func TestFallback(t *testing.T) {
	asked := 0
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked++
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer broken.Close()
	wallet, config := must(chain.Wallet(t.Name())), chain.Config

	config.FallbackRPC = broken.URL
	_, err := must(onchain.Dial(t.Context(), config)).RegisterVerifier(t.Context(), wallet, 0)
	if !onchain.Reverted(err, "NotAgentOwner") || asked != 0 {
		t.Errorf("a revert gave %v, and the fallback was asked %d times", err, asked)
	}
	config.RPC, config.FallbackRPC, config.ChainID = broken.URL, chain.URL(), 0
	if _, _, err := must(onchain.Dial(t.Context(), config)).RegisterAgent(t.Context(), wallet, ""); err != nil || asked != 1 {
		t.Errorf("through the fallback: %v, after asking the first %d times", err, asked)
	}

	broken.Close()
	config.RPC, config.ChainID = broken.URL+"/secret?key=secret", 143
	_, err = must(onchain.Dial(t.Context(), config)).Identity(t.Context())
	if !errors.Is(err, onchain.ErrWrongChain) || strings.Contains(err.Error(), "secret") {
		t.Errorf("one down and one on another chain: %v", err)
	}
}

func TestNothingIsSentToAnEmptyAccount(t *testing.T) {
	if _, err := client.Send(t.Context(), must(chain.Wallet(t.Name())), common.Address{7}, nil); !errors.Is(err, onchain.ErrNoContract) {
		t.Error(err)
	}
}

func TestReadConfig(t *testing.T) {
	mainnet := onchain.Published(143).Anchor.Hex()
	for _, tt := range []struct {
		name, value, says string
		chainID           uint64
	}{
		{"ASSAY_NETWORK", "Testnet\r", "", 10143},
		{"ASSAY_NETWORK", "31337", "", 31337},
		{"ASSAY_NETWORK", "main", "mainnet, testnet or a chain id", 0},
		{"ANCHOR_ADDRESS", strings.ToLower(mainnet), "", 143},
		{"ANCHOR_ADDRESS", mainnet[:41] + "4", "checksum", 0},
		{"VERIFIER_REGISTRY", mainnet[2:], "VERIFIER_REGISTRY: an address is 0x", 0},
	} {
		config, err := onchain.ReadConfig(func(name string) string { return map[string]string{tt.name: tt.value}[name] })
		if config.ChainID != tt.chainID || (err == nil) != (tt.says == "") || err != nil && !strings.Contains(err.Error(), tt.says) {
			t.Errorf("%s=%s: chain %d, %v", tt.name, tt.value, config.ChainID, err)
		}
	}
}
