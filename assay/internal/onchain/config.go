package onchain

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

// Config says how to reach a chain and where the contracts are. An address left
// zero is the published one if the chain is Monad's, and otherwise unset.
type Config struct {
	RPC         string
	FallbackRPC string // optional
	ChainID     uint64 // zero takes the chain of the first RPC that answers
	Anchor      common.Address
	Verifiers   common.Address
}

// Deployment is a public network with the contracts that the Assay project
// published there.
type Deployment struct {
	Network                     string // a value of ASSAY_NETWORK
	ChainID                     uint64
	PublicRPC                   string // shown to readers, never dialled
	Anchor, Verifiers, Identity common.Address
}

var deployments = []Deployment{{
	Network: "mainnet", ChainID: 143, PublicRPC: "https://rpc.monad.xyz",
	Anchor:    common.HexToAddress("0x049A73755cA3508ef3Daa4752A3406f6e00CfB13"),
	Verifiers: common.HexToAddress("0x0C8603041E7d425c4DCa041680C7AF4581dDa9a1"),
	Identity:  common.HexToAddress("0x8004A169FB4a3325136EB29fA0ceB6D2e539a432"),
}, {
	Network: "testnet", ChainID: 10143, PublicRPC: "https://testnet-rpc.monad.xyz",
	Anchor:    common.HexToAddress("0x63e4F42E6d254ed6aAE735F9F4169BbFd12c1a24"),
	Verifiers: common.HexToAddress("0x7755818dc08659D2A3A66FA3ddb1Ce636c145C91"),
	Identity:  common.HexToAddress("0x8004A818BFB912233c491871b3d84c89A494BD9e"),
}}

// Published returns the deployment on a chain, which is zero if there is none.
func Published(chainID uint64) Deployment {
	for _, d := range deployments {
		if d.ChainID == chainID {
			return d
		}
	}
	return Deployment{}
}

// ReadConfig reads MONAD_RPC_URL, MONAD_RPC_URL_2, ASSAY_NETWORK, ANCHOR_ADDRESS
// and VERIFIER_REGISTRY. Each may be unset here: Dial needs the first. A
// published ReceiptAnchor implies its network.
func ReadConfig(getenv func(string) string) (Config, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	c := Config{RPC: get("MONAD_RPC_URL"), FallbackRPC: get("MONAD_RPC_URL_2")}
	var problems []error
	if network := get("ASSAY_NETWORK"); network != "" {
		c.ChainID, _ = strconv.ParseUint(network, 10, 53) // zero for a name
		for _, d := range deployments {
			if d.Network == strings.ToLower(network) {
				c.ChainID = d.ChainID
			}
		}
		if c.ChainID == 0 {
			problems = append(problems, fmt.Errorf("ASSAY_NETWORK is %q: it must be mainnet, testnet or a chain id", network))
		}
	}
	address := func(name string) (a common.Address) {
		if text := get(name); text != "" {
			var err error
			if a, err = ParseAddress(text); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
		return a
	}
	c.Anchor = address("ANCHOR_ADDRESS")
	c.Verifiers = address("VERIFIER_REGISTRY")
	for _, d := range deployments {
		if c.ChainID == 0 && c.Anchor == d.Anchor {
			c.ChainID = d.ChainID
		}
	}
	return c, errors.Join(problems...)
}

// ParseAddress reads 0x and 40 hex digits. Mixed case is an EIP-55 checksum,
// and must be right.
func ParseAddress(text string) (common.Address, error) {
	digits, prefixed := strings.CutPrefix(text, "0x")
	if !prefixed || len(digits) != 2*common.AddressLength || !common.IsHexAddress(text) {
		return common.Address{}, errors.New("an address is 0x and 40 hex digits")
	}
	address := common.HexToAddress(text)
	if digits != strings.ToLower(digits) && digits != strings.ToUpper(digits) && text != address.Hex() {
		return common.Address{}, fmt.Errorf("%s fails its checksum: look for a typing mistake", text)
	}
	return address, nil
}
