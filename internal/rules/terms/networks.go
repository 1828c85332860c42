package terms

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rails"
)

const ethereumUSDC = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"

// unpaidNetworks are v1 names that we can translate but not pay on.
var unpaidNetworks = map[string]string{
	"ethereum":      "eip155:1",
	"solana":        "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
	"solana-devnet": "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
}

var (
	unpaidIDs = slices.Collect(maps.Values(unpaidNetworks))
	isAddress = regexp.MustCompile(`^0x[0-9a-fA-F]{40}$`).MatchString
)

// caip2 returns a name that it does not know unchanged.
func caip2(network string) string {
	rail, _ := rails.Find(network)
	return cmp.Or(rail.Network, unpaidNetworks[network], network)
}

// mayName reports whether a short name that we cannot translate could stand for id.
func mayName(short, id string) bool {
	if short == "" || strings.Contains(short, ":") || !strings.Contains(id, ":") {
		return false
	}
	_, builtIn := rails.Find(id)
	return !builtIn && !slices.Contains(unpaidIDs, id)
}

// usdcAt returns the network whose USDC has this address.
func usdcAt(address string) (rails.Rail, bool) {
	for _, rail := range rails.All() {
		if strings.EqualFold(rail.Token.String(), address) {
			return rail, true
		}
	}
	if strings.EqualFold(address, ethereumUSDC) {
		return rails.Rail{Name: "ethereum", TokenName: "USD Coin"}, true
	}
	return rails.Rail{}, false
}
