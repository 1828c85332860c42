package terms

import (
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
)

// Rules are the parts of reading terms that differ between verifier versions. An
// entry is judged again under the version that made it, so released rules never change.
type Rules struct {
	// rails are the networks on which an offer can be paid.
	rails []rail
	// unpaid translates the short names of networks on which nothing is paid.
	unpaid map[string]string
	// skipsRouters passes over an offer whose payee is a settlement router.
	skipsRouters bool
	// mendsSchemas reads an output schema as the seller meant it: see withTypeOf, standAlone and liftRequired.
	mendsSchemas bool
	// readsAllMethods adds Solana, Permit2 and upto to EIP-3009, and lists each rail apart.
	readsAllMethods bool
}

// rail is the dollar token of one network.
type rail struct {
	name      string // the short name in x402 v1
	network   string // CAIP-2
	token     string
	tokenName string // the EIP-712 name
	test      bool   // its USDC is worth nothing
	version   string // the EIP-712 version
	decimals  int    // zero for six
}

const ethereumUSDC = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"

// First is frozen: it reads terms for verifier version 2026.12.1.
var First = &Rules{
	rails: []rail{
		{"base", "eip155:8453", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USD Coin", false, "2", 0},
		{"base-sepolia", "eip155:84532", "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "USDC", true, "2", 0},
		{"polygon", "eip155:137", "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359", "USD Coin", false, "2", 0},
		{"avalanche", "eip155:43114", "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E", "USD Coin", false, "2", 0},
		{"arbitrum", "eip155:42161", "0xaf88d065e77c8cC2239327C5EDb3A432268e5831", "USD Coin", false, "2", 0},
	},
	unpaid: map[string]string{
		"ethereum":      "eip155:1",
		"solana":        "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
		"solana-devnet": "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
	},
}

// Current reads terms for the verifier version that makes new entries.
var Current = &Rules{rails: readRails(rails.Of2026_12_2()), skipsRouters: true, mendsSchemas: true, readsAllMethods: true}

func readRails(table []rails.Rail) (all []rail) {
	for _, r := range table {
		known := Describe(r).rail()
		known.name = r.Name
		all = append(all, known)
	}
	return all
}

// Network is an EVM network that is not built in. A probe result carries those that its terms name,
// so that anyone can judge it again without the operator's config.
type Network struct {
	Network      string `json:"network"`
	Asset        string `json:"asset"`
	TokenName    string `json:"token_name"`
	TokenVersion string `json:"token_version"`
	Decimals     int    `json:"decimals"`
	Test         bool   `json:"test"`
}

// Describe returns what a probe result must say of a rail.
func Describe(r rails.Rail) Network {
	return Network{
		Network: r.Network, Asset: r.Asset, TokenName: r.TokenName, TokenVersion: r.TokenVersion, Decimals: r.Decimals, Test: r.Test,
	}
}

// FindRail returns the built-in or the described network with this CAIP-2 id.
func FindRail(network string, described []Network) (rails.Rail, bool) {
	if r, builtIn := rails.Find(network); builtIn {
		return r, true
	}
	i := slices.IndexFunc(described, func(n Network) bool { return n.Network == network })
	id, err := strconv.ParseInt(strings.TrimPrefix(network, string(rails.EVMFamily)+":"), 10, 64)
	if i < 0 || err != nil {
		return rails.Rail{}, false
	}
	n := described[i]
	return rails.EVM(rails.Rail{
		Name: network, ChainID: id, Asset: n.Asset, TokenName: n.TokenName, TokenVersion: n.TokenVersion,
		Decimals: n.Decimals, Test: n.Test, Described: true,
	}), true
}

func (n Network) rail() rail {
	r := rail{name: n.Network, network: n.Network, token: n.Asset, tokenName: n.TokenName, version: n.TokenVersion, test: n.Test}
	if n.Decimals != usualDecimals {
		r.decimals = n.Decimals
	}
	return r
}

// With returns rules that know these networks too. None can take the place of one that is built in.
func (rules *Rules) With(described []Network) *Rules {
	if len(described) == 0 || !rules.readsAllMethods {
		return rules
	}
	wider := *rules
	wider.rails = slices.Clone(rules.rails)
	for _, n := range described {
		sound := rails.FamilyOf(n.Network) == rails.EVMFamily && n.Decimals >= usualDecimals && n.Decimals <= mostDecimals
		if _, known := wider.find(n.Network); sound && !known {
			wider.rails = append(wider.rails, n.rail())
		}
	}
	return &wider
}
