// Package rails pins the networks and tokens that Teppi can pay with, and knows how their addresses are written.
//
// A rail is a network, its token, and a method of paying. The networks are compiled in, or described by the
// operator. A seller's terms are compared with them and never add to them, so no reply can make us sign for another token.
package rails

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/btcsuite/btcd/btcutil/base58"
	"github.com/ethereum/go-ethereum/common"
)

// The methods of paying. An EVM network has the first three.
const (
	// EIP3009 is the usual method, and is left out wherever a method is stored.
	EIP3009 = ""
	Permit2 = "permit2"
	Upto    = "upto"
	Solana  = "solana"
)

// Family is a kind of chain. Networks of one family share their keys and addresses. Its value begins their CAIP-2 ids.
type Family string

// The families.
const (
	EVMFamily    Family = "eip155"
	SolanaFamily Family = "solana"
)

// FamilyOf takes a CAIP-2 id.
func FamilyOf(network string) Family {
	family, _, _ := strings.Cut(network, ":")
	return Family(family)
}

// Rail is one network, with the one dollar token that Teppi pays on it.
type Rail struct {
	Name     string // the network's short name, as in x402 v1
	Network  string // CAIP-2
	Asset    string // the token's address
	Decimals int
	Coin     string // the symbol of the coin that pays fees
	Test     bool   // its token is worth nothing
	// Described is set if it comes from the operator's config.
	Described bool

	// These are set on an EVM network. TokenName and TokenVersion are those of the token's EIP-712 domain.
	ChainID                 int64
	Token                   common.Address
	TokenName, TokenVersion string
}

// EVM completes a rail that has a chain id and an asset.
func EVM(r Rail) Rail {
	r.Network = fmt.Sprintf("%s:%d", EVMFamily, r.ChainID)
	r.Token = common.HexToAddress(r.Asset)
	r.Asset = Display(r.Asset)
	return r
}

// Family returns the kind of chain.
func (r Rail) Family() Family { return FamilyOf(r.Network) }

// All returns every built-in rail.
func All() []Rail { return Of2026_12_2() }

// Find returns the built-in rail with this CAIP-2 id or short name.
func Find(network string) (Rail, bool) {
	for _, r := range of2026_12_2 {
		if r.Network == network || r.Name == network {
			return r, true
		}
	}
	return Rail{}, false
}

// NameOf returns a network's short name, or its CAIP-2 id if it is not built in.
func NameOf(network string) string {
	if r, found := Find(network); found {
		return r.Name
	}
	return network
}

var isHexAddress = regexp.MustCompile(`^0x[0-9a-fA-F]{40}$`).MatchString

// IsAddress reports whether the text is an address of this family.
func (f Family) IsAddress(text string) bool {
	if f == SolanaFamily {
		return len(text) <= 44 && base58Form.MatchString(text) && len(base58.Decode(text)) == 32
	}
	return isHexAddress(text)
}

var base58Form = regexp.MustCompile(`^[1-9A-HJ-NP-Za-km-z]+$`)

// Fold returns the one spelling in which an address or a transaction is stored and compared.
// Hex goes to lower case. Base58 stays as it is, since its case matters.
func Fold(text string) string {
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0X") {
		return strings.ToLower(text)
	}
	return text
}

// Display writes an address for a person to copy, with its checksum if it is hex.
func Display(address string) string {
	if isHexAddress(address) {
		return common.HexToAddress(address).Hex()
	}
	return address
}
