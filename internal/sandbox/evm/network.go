package evm

import (
	"cmp"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// Network is a public network and its token, for a chain to stand in for. The zero value means Rail's.
type Network struct {
	ChainID  int64          `json:"chainId"`
	Token    common.Address `json:"token"`
	Name     string         `json:"name"`    // the token's, in its EIP-712 domain
	Version  string         `json:"version"` // of that domain
	Decimals uint8          `json:"decimals"`
}

// Network is what the chain stands in for.
func (c *Chain) Network() Network { return c.network }

func (n Network) orDefault() Network {
	return cmp.Or(n, Network{ChainID: Rail.ChainID, Token: Rail.Token, Name: Rail.TokenName, Version: Rail.TokenVersion, Decimals: 6})
}

func (n Network) validate() error {
	if n.ChainID < 1 || n.Token == (common.Address{}) || max(len(n.Name), len(n.Version)) >= common.HashLength {
		return fmt.Errorf("a network needs a chain id, a token's address, and a name and version of under 32 bytes each: got %+v", n)
	}
	return nil
}

// The hashing is spelled out, not taken from the library that the wallets
// sign with, so that the two check each other.
func (n Network) domainSeparator() []byte {
	return crypto.Keccak256(
		hashText("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)"),
		hashText(n.Name), hashText(n.Version), word(big.NewInt(n.ChainID)), word(n.Token.Big()))
}

// tokenStorage fills the slots of _domainName, version and _decimals in Token.sol.
func (n Network) tokenStorage() map[common.Hash]common.Hash {
	return map[common.Hash]common.Hash{
		{31: 7}: shortString(n.Name),
		{31: 8}: shortString(n.Version),
		{31: 9}: {31: n.Decimals},
	}
}

// shortString is how Solidity stores a string of under 32 bytes.
func shortString(s string) common.Hash {
	slot := common.Hash{31: byte(2 * len(s))}
	copy(slot[:], s)
	return slot
}
