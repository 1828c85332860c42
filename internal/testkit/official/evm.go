package official

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/tools"
)

// These contracts have the same addresses on every public chain.
var (
	Permit2    = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")
	ExactProxy = common.HexToAddress("0x402085c248EeA27D92E8b30b2C58ed07f9E20001")
	UptoProxy  = common.HexToAddress("0x4020A4f3b7b90ccA423B9fabCc0CE57C6C240002")
)

// Permit2Code is Permit2's real code, from npm, with our stand-ins for the two proxies.
func Permit2Code(t testing.TB) evm.Code {
	t.Helper()
	const file = "test/interop/node_modules/@uniswap/v4-periphery/lib/permit2/test/utils/DeployPermit2.sol"
	source, err := os.ReadFile(tools.Path(file))
	if err != nil {
		t.Fatalf("Permit2's code is not installed; run `make test`, which installs it: %v", err)
	}
	found := regexp.MustCompile(`hex"([0-9a-f]+)"`).FindSubmatch(source)
	if found == nil {
		t.Fatalf("%s holds no bytecode", file)
	}
	return evm.Code{
		Permit2:    common.Hex2Bytes(string(found[1])),
		ExactProxy: contracts.ExactProxy.Runtime,
		UptoProxy:  contracts.UptoProxy.Runtime,
	}
}

// Route is a GET behind the official middleware, on a port of its own at <name>.localhost. It publishes an output schema.
type Route struct {
	Purchase
	Version     int            `json:"version"`      // of x402
	Price       int64          `json:"price,string"` // one cent, in atomic units; for `upto`, the ceiling
	EVMPayee    common.Address `json:"evmPayee"`
	SolanaPayee string         `json:"solanaPayee"`
}

// Market is a set of routes by name.
type Market map[string]Route

// StartEVM runs the official facilitator and these v2 sellers until the test ends, on the chain's own network and time.
// It switches AutoSeal on. All but the first need Permit2Code on the chain, and sponsor the approval unless their name says otherwise.
//
//	eip3009              `exact` by EIP-3009
//	permit2              `exact` through Permit2
//	permit2-unsponsored  the same, but answers 412 to a buyer that has not approved Permit2
//	upto                 takes the whole ceiling
//	upto-unsponsored     the same, but answers 412 to a buyer that has not approved Permit2
//	upto-part            takes 37% of the ceiling
//	upto-zero            takes nothing
//	upto-underreports    takes the whole ceiling and reports 37%
func StartEVM(t testing.TB, chain *evm.Chain) Market {
	t.Helper()
	var market Market
	Serve(t, NodeWith(t, "evm-sellers.mjs", NewFacilitator(t, chain)), &market)
	return market
}

// Access tells a script how to use a chain: where it is, with which key, and where to read its time.
type Access struct {
	Key     string      `json:"key"`
	RPC     string      `json:"rpc"`
	Clock   string      `json:"clock"`
	Network evm.Network `json:"network"`
}

// NewFacilitator readies the chain for a script's facilitator, whose account is new so that it shares its nonces with no other.
func NewFacilitator(t testing.TB, chain *evm.Chain) Access {
	t.Helper()
	account := evm.NamedAccount(rand.Text())
	check(t, chain.SendGas(big.NewInt(5e18), account.Address))
	chain.AutoSeal(true)
	t.Cleanup(func() { chain.AutoSeal(false) })
	return access(t, chain, account)
}

func access(t testing.TB, chain *evm.Chain, account evm.Account) Access {
	return Access{Key: hexKey(account), RPC: chain.URL(), Clock: ServeClock(t, chain.NextTime), Network: chain.Network()}
}

// BuyOn is Buy on the chain's own network and time, with Permit2 and `upto` as well.
func BuyOn(t testing.TB, chain *evm.Chain, buyer evm.Account, purchases ...Purchase) []Result {
	t.Helper()
	return BuyAs(t, BuyerOn(t, chain, buyer), purchases)
}

// BuyerOn describes a buyer on the chain's own network and time.
func BuyerOn(t testing.TB, chain *evm.Chain, buyer evm.Account) EVMBuyer {
	return EVMBuyer{access(t, chain, buyer)}
}

// EVMBuyer is a buyer as payer.mjs takes it.
type EVMBuyer struct {
	EVM Access `json:"evm"`
}

// ServeClock returns a URL at which a script reads the time, in milliseconds since 1970.
func ServeClock(t testing.TB, now func() time.Time) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, now().UnixMilli()) }))
	t.Cleanup(server.Close)
	return server.URL
}
