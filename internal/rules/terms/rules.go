package terms

// Rules are the parts of reading terms that differ between verifier versions. An
// entry is judged again under the version that made it, so released rules never change.
type Rules struct {
	// rails are the networks on which an offer can be paid.
	rails []rail
	// unpaid translates the short names of networks on which nothing is paid.
	unpaid map[string]string
	// skipsRouters passes over an offer whose payee is a settlement router.
	skipsRouters bool
	// mendsSchemas reads an output schema as the seller meant it: see published.go and amend.
	mendsSchemas bool
}

// rail is USDC on one network.
type rail struct {
	name      string // the short name in x402 v1
	network   string // CAIP-2
	token     string
	tokenName string // the EIP-712 name
	test      bool   // its USDC is worth nothing
}

const (
	// tokenVersion is the EIP-712 version of USDC on every rail.
	tokenVersion = "2"
	ethereumUSDC = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"
)

// First is frozen: it reads terms for verifier version 2026.12.1.
var First = &Rules{
	rails: []rail{
		{"base", "eip155:8453", "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USD Coin", false},
		{"base-sepolia", "eip155:84532", "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "USDC", true},
		{"polygon", "eip155:137", "0x3c499c542cEF5E3811e1192ce70d8cC03d5c3359", "USD Coin", false},
		{"avalanche", "eip155:43114", "0xB97EF9Ef8734C71904D8002F8b6Bc66Dd9c48a6E", "USD Coin", false},
		{"arbitrum", "eip155:42161", "0xaf88d065e77c8cC2239327C5EDb3A432268e5831", "USD Coin", false},
	},
	unpaid: map[string]string{
		"ethereum":      "eip155:1",
		"solana":        "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
		"solana-devnet": "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
	},
}

// Current reads terms for the verifier version that makes new entries.
var Current = &Rules{rails: First.rails, unpaid: First.unpaid, skipsRouters: true, mendsSchemas: true}
