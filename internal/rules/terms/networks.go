package terms

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
)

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
func mayName(short, id string) bool {
	if short == "" || strings.Contains(short, ":") || !strings.Contains(id, ":") {
		return false
	}
	// Only these networks' short names are known for certain.
	_, named := First.find(id)
	return !named && !slices.Contains(slices.Collect(maps.Values(First.unpaid)), id)
}

func (r rail) isSolana() bool { return rails.FamilyOf(r.network) == rails.SolanaFamily }

func (r rail) isAddress(text string) bool { return rails.FamilyOf(r.network).IsAddress(text) }

func (r rail) hasToken(address string) bool {
	return r.token == address || !r.isSolana() && strings.EqualFold(r.token, address)
}

// usdcAt returns the network whose USDC has this address. Some have the same, so it tries the offer's own first.
func (rules *Rules) usdcAt(address string, own rail) (rail, bool) {
	if own.network != "" && own.hasToken(address) {
		return own, true
	}
	if _, main := First.find(own.network); main {
		// An offer that the first version passed over must not become a defect beside one that can be paid.
		rules = First
	}
	for _, r := range rules.rails {
		if r.hasToken(address) {
			return r, true
		}
	}
	if strings.EqualFold(address, ethereumUSDC) {
		return rail{name: "ethereum", tokenName: "USD Coin"}, true
	}
	return rail{}, false
}
