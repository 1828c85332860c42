// Package realstack_test runs the real binary against parts that others wrote:
// anvil, Circle's USDC contract, and the official facilitator and middleware.
package realstack_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// price is what each seller charges, in atomic units.
const price = 10000

// The rates make a second draw all but impossible, so each seller is probed once, when it is added.
const settings = `
[api]
listen = %q
operator_listen = "127.0.0.1:0"
[rpc]
base_sepolia = [%q]
[budget]
per_day = "1.00"
[wallets]
size = 10
[funding]
per_day = "1000"
[probe]
watch_every = "0s"
allow_addresses = ["127.0.0.1/32"]
draws_per_day_new = 0.001
draws_per_day = 0.001
`

// market holds the URLs of the sellers, and of a Bazaar that lists the first.
type market struct {
	Listing string `json:"listing"`
	Path    string `json:"path"`
	Job     string `json:"job"`
	Refund  string `json:"refund"`
}

func startMarket(t *testing.T, chain anvil) market {
	var m market
	official.Serve(t, official.Node(t, "market.mjs", chain.url), &m)
	return m
}

func TestRealStack(t *testing.T) {
	chain := startAnvil(t)
	sellers := startMarket(t, chain)
	provider := faulty.NewRPC(t, chain.url)
	provider.Set(faulty.NoLogSearch, faulty.FiveASecond(clock.System{}))
	teppi := newOperator(t)

	teppi.show("init")
	config := fmt.Sprintf(settings, strings.TrimPrefix(teppi.origin, "http://"), provider.URL)
	check(t, os.WriteFile(filepath.Join(teppi.dir, "teppi.toml"), []byte(config), 0o600))
	var status struct {
		Funders []struct{ Address common.Address } `json:"funding_wallets"`
	}
	check(t, json.Unmarshal([]byte(teppi.run("wallets", "status", "--json")), &status))
	chain.fund(status.Funders[0].Address)
	teppi.show("wallets", "fund", "--each", "0.05")
	teppi.serve()
	until(t, "the top-ups are final", func() bool { return strings.Contains(teppi.run("wallets", "status"), "Transfers not yet final: 0") })

	teppi.show("catalog", "import", sellers.Listing)
	purchases := []struct {
		name      string
		address   capability.Address
		delivered bool
		refunded  int64
	}{
		{name: "path", address: capability.Address{Method: "GET", URL: sellers.Path}, delivered: true},
		{name: "job", address: capability.Address{Method: "POST", URL: sellers.Job}, delivered: true},
		{name: "refund", address: capability.Address{Method: "GET", URL: sellers.Refund}, refunded: price},
	}
	for _, p := range purchases {
		teppi.run("catalog", "add", "--method", p.address.Method, p.address.URL)
	}
	for _, p := range purchases {
		card, entry := paidCard(teppi, p.address)
		if entry.Delivered == nil || entry.Honesty == nil || entry.Settlement == nil {
			t.Errorf("%s: the paid entry has no verdict or no settlement: %v", p.name, entry.Reasons)
			continue
		}
		received, sent := chain.moved(common.HexToAddress(entry.Offer.PayTo))
		t.Logf("%s: %s card; delivered %t, honesty %v, reasons %v, input %s; the payee received %d and sent back %d",
			p.name, card.Tier, *entry.Delivered, *entry.Honesty, entry.Reasons, entry.InputSource, received, sent)
		if *entry.Delivered != p.delivered || *entry.Honesty != 1 || received != price || sent != p.refunded {
			t.Errorf("%s: want delivered %t, honesty 1, %d received and %d sent back", p.name, p.delivered, price, p.refunded)
		}
	}
	// Either command exits 0 only if it checked everything and found no difference.
	for _, p := range purchases {
		teppi.show("verify", p.address.ID(), "--origin", teppi.origin, "--rpc", provider.URL)
	}
	if report := teppi.show("audit"); !strings.Contains(report, "Receipts checked: 3.") {
		t.Error("the audit did not cover the three payments")
	}
}

// paidCard waits for a paid card, and returns it with its first entry.
func paidCard(teppi operator, address capability.Address) (card scorecard.Card, entry judge.Entry) {
	until(teppi.t, address.URL+" has a paid card", func() bool {
		var found bool
		card, found = get[scorecard.Card](teppi, "/v1/trust/"+address.ID())
		return found && card.Tier != scoring.Liveness
	})
	entry, found := get[judge.Entry](teppi, "/v1/evidence/"+card.EvidenceHashes[0])
	if !found {
		teppi.t.Fatalf("the entry of %s is not published", address.URL)
	}
	return card, entry
}
