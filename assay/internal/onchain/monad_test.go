package onchain_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/onchain"
)

// monad returns a client of the sandbox chain, behind a node that answers as
// Monad's documents and the source of its node say.
func monad(t *testing.T) *onchain.Client {
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := bytes.ReplaceAll(must(io.ReadAll(r.Body)), []byte(`"pending"`), []byte(`"latest"`))
		response, err := http.Post(chain.URL(), "application/json", bytes.NewReader(call))
		must(0, err)
		defer response.Body.Close()
		answer := string(must(io.ReadAll(response.Body)))
		switch problem := gjson.Get(answer, "error.message").Str; {
		case gjson.GetBytes(call, "method").Str == "eth_getTransactionByHash" && gjson.Get(answer, "result.blockNumber").Str == "":
			answer = must(sjson.SetRaw(answer, "result", "null"))
		case problem == "already known" || problem == "replacement transaction underpriced":
			answer = must(sjson.SetRaw(answer, "error", `{"code":-32603,"message":"An existing transaction had higher priority"}`))
		case strings.HasPrefix(problem, "execution reverted"):
			answer = must(sjson.Set(answer, "error.code", -32603))
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(node.Close)
	config := chain.Config
	config.RPC = node.URL
	return must(onchain.Dial(t.Context(), config))
}

func TestMonadRefusesAResendThatItDoesNotShow(t *testing.T) {
	c, wallet, ctx, call := monad(t), must(chain.Wallet(t.Name())), t.Context(), contracts.Identity.PackRegister("")
	chain.AutoSeal(false)
	defer chain.AutoSeal(true)
	first := must(c.Sign(ctx, wallet, chain.Identity, call, nil))
	must(0, c.Broadcast(ctx, first))
	again := must(c.Sign(ctx, wallet, chain.Identity, call, first))
	if err := c.Broadcast(ctx, again); err != nil || again.Hash() != first.Hash() {
		t.Fatalf("the resend of %s is %s: %v", first.Hash(), again.Hash(), err)
	}
	rival := must(c.Sign(ctx, wallet, chain.Identity, contracts.Identity.PackRegister("rival"), nil))
	must(0, chain.Seal())
	must(c.Wait(ctx, first.Hash()))
	if err := c.Broadcast(ctx, first); err != nil {
		t.Errorf("a resend after mining: %v", err)
	}
	if err := c.Broadcast(ctx, rival); err == nil {
		t.Error("another transaction with the used nonce was taken for sent")
	}
}

func TestMonadCountsNoPendingNonce(t *testing.T) {
	c, wallet := monad(t), must(chain.Wallet(t.Name()))
	var agents [4]uint64
	var all sync.WaitGroup
	for i := range agents {
		all.Go(func() {
			var err error
			if agents[i], _, err = c.RegisterAgent(t.Context(), wallet, ""); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if sent := must(chain.Client().NonceAt(t.Context(), wallet.Address, nil)); sent != uint64(len(agents)) {
		t.Errorf("%d transactions made the agents %v", sent, agents)
	}
}

func TestMonadsRevertsAreRead(t *testing.T) {
	c, wallet := monad(t), must(chain.Wallet(t.Name()))
	if _, err := c.RegisterVerifier(t.Context(), wallet, 0); !onchain.Reverted(err, "NotAgentOwner") {
		t.Errorf("a refused call gave %v", err)
	}
	if owns, err := c.Owns(t.Context(), wallet.Address, 1<<40); owns || err != nil {
		t.Errorf("an unknown agent gave %t, %v", owns, err)
	}
}
