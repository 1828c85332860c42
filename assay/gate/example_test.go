package gate_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/teppi/teppi/assay/gate"
	"github.com/teppi/teppi/assay/internal/contracts"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/onchain"
	"github.com/teppi/teppi/assay/internal/onchain/sandchain"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox/evm"
)

const model = "z-ai/glm-5.3"

// A gated HTTP client sends to a host that is graded well, and refuses to send to the others.
func Example() {
	// On a local chain, one verifier has graded two hosts on 100 test cases each.
	rpcURL, registry, verifier, stop := postGrades(map[string]uint32{"openrouter:good": 97, "openrouter:poor": 40})
	defer stop()
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()

	for _, host := range []string{"openrouter:good", "openrouter:poor", "openrouter:new"} {
		g, err := gate.New(context.Background(), gate.Config{
			RPC: rpcURL, Registry: registry, Verifiers: []string{verifier}, Model: model, Host: host,
		})
		if err != nil {
			panic(err)
		}
		defer g.Close()

		client := &http.Client{Transport: g.Transport(nil)}
		response, err := client.Post(server.URL+"/v1/chat/completions", "application/json", nil)
		if refused, ok := errors.AsType[*gate.RefusedError](err); ok {
			fmt.Println(host, "was not called: its status is", refused.Status)
			continue
		}
		if err != nil {
			panic(err)
		}
		response.Body.Close()
		fmt.Println(host, "answered", response.Status)
	}
	// Output:
	// openrouter:good answered 200 OK
	// openrouter:poor was not called: its status is fail
	// openrouter:new was not called: its status is unknown
}

// postGrades starts a chain, and posts how many of 100 test cases each host passed.
func postGrades(passed map[string]uint32) (rpcURL, registry, verifier string, stop func()) {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "assay-gate-"))
	chain := must(sandchain.Start(evm.Options{Dir: dir, Clock: clock.System{}}))
	client := must(onchain.Dial(ctx, chain.Config))
	defer client.Close()
	wallet := must(chain.Wallet("verifier"))
	agent, _, err := client.RegisterAgent(ctx, wallet, "")
	must(client.RegisterVerifier(ctx, wallet, must(agent, err)))
	for host, count := range passed {
		g := contracts.Grade{Model: grade.ID(model), HostKey: must(grade.HostKey(host)), Passed: count, Total: 100}
		g.CiLowBps, g.CiHighBps = grade.Interval(g.Passed, g.Total)
		g.T = uint64(chain.HeadTime().Unix())
		must(client.PostGrade(ctx, wallet, g))
	}
	return chain.URL(), client.Verifiers.Hex(), wallet.Address.Hex(), func() {
		chain.Close()
		os.RemoveAll(dir)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
