// Package rails pins the networks and tokens that Teppi can pay with.
//
// The list is compiled in on purpose: a seller's terms are compared with it
// and never add to it, so no reply can make us sign for another token.
package rails

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// TokenVersion is the EIP-712 version of USDC on every rail.
const TokenVersion = "2"

// Rail is USDC on one EVM network.
type Rail struct {
	Name      string // the network's short name in x402 v1
	Network   string // CAIP-2
	ChainID   int64
	Token     common.Address
	TokenName string // the EIP-712 name
	Test      bool   // its USDC is worth nothing
}

var all = []Rail{
	{"base", "eip155:8453", 8453, common.HexToAddress("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"), "USD Coin", false},
	{"base-sepolia", "eip155:84532", 84532, common.HexToAddress("0x036CbD53842c5426634e7929541eC2318f3dCF7e"), "USDC", true},
	{"polygon", "eip155:137", 137, common.HexToAddress("0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359"), "USD Coin", false},
	{"avalanche", "eip155:43114", 43114, common.HexToAddress("0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E"), "USD Coin", false},
	{"arbitrum", "eip155:42161", 42161, common.HexToAddress("0xaf88d065e77c8cC2239327C5EDb3A432268e5831"), "USD Coin", false},
}

// All returns every built-in rail.
func All() []Rail { return slices.Clone(all) }

// Find returns the rail with this CAIP-2 id or short name.
func Find(network string) (Rail, bool) {
	for _, r := range all {
		if r.Network == network || r.Name == network {
			return r, true
		}
	}
	return Rail{}, false
}
