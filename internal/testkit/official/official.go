// Package official runs the official x402 npm packages against the sandbox
// chain, for tests.
//
// Under Start and Buy they read the wall clock, so the chain's clock must be the
// system's or released. Under StartEVM and BuyOn they keep the chain's time.
package official

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/tools"
)

// Purchase is a request that a seller will serve.
type Purchase struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Body   string `json:"body"` // JSON; empty for a GET
}

// Seller is a route behind the official middleware, at <Name>.localhost. It
// publishes an output schema. A POST needs a body, and publishes Body as its example.
type Seller struct {
	Purchase
	Name    string         `json:"name"`
	Version int            `json:"version"` // of x402
	Price   int64          `json:"price"`   // atomic units
	Payee   common.Address `json:"payee"`
}

// Sellers are a v1 GET, a v2 GET and a v2 POST, in that order.
type Sellers []Seller

// Start runs the official sellers and facilitator until the test ends, with
// the chain's AutoSeal on. Settlements are sealed but not made final.
func Start(t testing.TB, chain *evm.Chain) Sellers {
	t.Helper()
	cmd := Node(t, "sellers.mjs", chain.URL(), hexKey(evm.Guest))
	// The facilitator tries each payment at the head block's time.
	check(t, chain.Seal())
	if lag := time.Since(chain.HeadTime()); lag.Abs() > 5*time.Minute {
		t.Fatalf("the chain is %s behind the wall clock: release its clock first", lag)
	}
	chain.AutoSeal(true)
	t.Cleanup(func() { chain.AutoSeal(false) })

	var sellers Sellers
	Serve(t, cmd, &sellers)
	return sellers
}

// Serve starts a script from Node, and reads the JSON that it prints when it is ready.
func Serve[T any](t testing.TB, cmd *exec.Cmd, ready *T) {
	t.Helper()
	// The script exits when this pipe closes, even if the test is killed.
	_, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it reports the kill that ends it

	if err := json.NewDecoder(output).Decode(ready); err != nil {
		t.Fatalf("%s did not start: %v", cmd.Args[1], err)
	}
}

// Result is what the official client got.
type Result struct {
	Status      int    `json:"status"`
	Body        string `json:"body"`
	Transaction string `json:"transaction"` // as the seller reported it
	Amount      string `json:"amount"`      // as the seller reported it, if it did
}

// Buy makes the purchases in turn with the official client.
func Buy(t testing.TB, buyer evm.Account, purchases ...Purchase) []Result {
	t.Helper()
	return BuyAs(t, EVMBuyer{Access{Key: hexKey(buyer)}}, purchases)
}

// BuyAs is Buy for any buyer that payer.mjs knows.
func BuyAs[T any](t testing.TB, buyer T, purchases []Purchase) []Result {
	t.Helper()
	input, err := json.Marshal(purchases)
	check(t, err)
	cmd := NodeWith(t, "buy.mjs", buyer)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	check(t, err)
	var results []Result
	check(t, json.Unmarshal(output, &results))
	return results
}

// Node prepares to run a script of the interop folder. Its errors go to the
// test's log, and it is killed when the test ends.
func Node(t testing.TB, script string, args ...string) *exec.Cmd {
	t.Helper()
	dir := tools.Path("test/interop")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		t.Fatalf("the official x402 packages are not installed; run `make test`, which installs them: %v", err)
	}
	if _, err := exec.LookPath("node"); err != nil {
		t.Fatalf("Node.js is not installed; run `make test`, which installs it: %v", err)
	}
	cmd := exec.CommandContext(t.Context(), "node", append([]string{script}, args...)...)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	return cmd
}

// NodeWith is Node for a script that takes its settings as JSON.
func NodeWith[T any](t testing.TB, script string, settings T) *exec.Cmd {
	t.Helper()
	text, err := json.Marshal(settings)
	check(t, err)
	return Node(t, script, string(text))
}

func hexKey(a evm.Account) string { return hexutil.Encode(crypto.FromECDSA(a.Key)) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
