package official_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum"
	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/sandbox"
	"github.com/teppi/teppi/internal/sandbox/contracts"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheOfficialClientPaysOnAnotherNetworkAndAMovedClock(t *testing.T) {
	const cent = 1e16
	now := clock.NewManual(time.Now().AddDate(0, 0, -400))
	box, err := sandbox.Start(sandbox.Options{Dir: t.TempDir(), Clock: now})
	check(t, err)
	t.Cleanup(func() { check(t, box.Close()) })
	network := evm.Network{ChainID: 14, Token: common.Address{19: 0xaa, 0: 1}, Name: "USD₮0", Version: "1", Decimals: 18}
	chain, err := box.AddChain(t.TempDir(), network, official.Permit2Code(t))
	check(t, err)
	market := official.StartEVM(t, chain)
	buyer := evm.NamedAccount("buyer")
	check(t, chain.Mint(big.NewInt(100*cent), buyer.Address))
	check(t, box.MoveTo(now.Now().Add(48*time.Hour)))
	if chain.HeadTime().Unix() != now.Now().Unix() {
		t.Fatalf("the added chain is at %s, and the clock at %s", chain.HeadTime(), now.Now())
	}

	// The unsponsored come first, since `upto` can leave an allowance behind.
	cases := []struct {
		name     string
		status   int
		taken    int64
		reported string
	}{
		{"permit2-unsponsored", 412, 0, ""},
		{"upto-unsponsored", 412, 0, ""},
		{"eip3009", 200, cent, ""},
		{"permit2", 200, cent, ""},
		{"upto", 200, cent, "10000000000000000"},
		{"upto-part", 200, 0.37 * cent, "3700000000000000"},
		{"upto-zero", 200, 0, "0"},
		{"upto-underreports", 200, cent, "3700000000000000"},
	}
	var purchases []official.Purchase
	for _, c := range cases {
		purchases = append(purchases, market[c.name].Purchase)
	}
	for i, got := range official.BuyOn(t, chain, buyer, purchases...) {
		want := cases[i]
		taken, err := chain.Balance(market[want.name].EVMPayee)
		check(t, err)
		if got.Status != want.status || got.Amount != want.reported || taken.Int64() != want.taken {
			t.Errorf("got %+v and %s was taken, want %+v", got, taken, want)
		}
	}

	data, err := contracts.Token.ABI.Pack("decimals")
	check(t, err)
	decimals, err := chain.Client().CallContract(t.Context(), ethereum.CallMsg{To: &network.Token, Data: data}, nil)
	check(t, err)
	if decimals[31] != network.Decimals {
		t.Errorf("the token has %d decimals, want %d", decimals[31], network.Decimals)
	}
}
