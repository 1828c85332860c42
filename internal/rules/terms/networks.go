package terms

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var isAddress = regexp.MustCompile(`^0x[0-9a-fA-F]{40}$`).MatchString

// find returns the rail with this CAIP-2 id or short name.
func (rules *Rules) find(network string) (rail, bool) {
	for _, r := range rules.rails {
		if r.network == network || r.name == network {
			return r, true
		}
	}
	return rail{}, false
}

// caip2 returns a name that it does not know unchanged.
func (rules *Rules) caip2(network string) string {
	known, _ := rules.find(network)
	return cmp.Or(known.network, rules.unpaid[network], network)
}

// mayName reports whether a short name that we cannot translate could stand for id.
func (rules *Rules) mayName(short, id string) bool {
	if short == "" || strings.Contains(short, ":") || !strings.Contains(id, ":") {
		return false
	}
	_, builtIn := rules.find(id)
	return !builtIn && !slices.Contains(slices.Collect(maps.Values(rules.unpaid)), id)
}

// usdcAt returns the network whose USDC has this address.
func (rules *Rules) usdcAt(address string) (rail, bool) {
	for _, r := range rules.rails {
		if strings.EqualFold(r.token, address) {
			return r, true
		}
	}
	if strings.EqualFold(address, ethereumUSDC) {
		return rail{name: "ethereum", tokenName: "USD Coin"}, true
	}
	return rail{}, false
}
