// Package contracts holds the sandbox's Solidity and its compiled form.
//
// The bytecode is committed, so only `go generate` needs a compiler.
package contracts

import (
	_ "embed" // for the compiled contracts
	"encoding/json"
	"fmt"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

//go:generate npm ci
//go:generate node build.mjs compiled Token.sol Batcher.sol Proxies.sol

// Contract is one file written by build.mjs.
type Contract struct {
	ABI      abi.ABI       `json:"abi"`
	Bytecode hexutil.Bytes `json:"bytecode"` // what a deployment sends
	Runtime  hexutil.Bytes `json:"runtime"`  // what a genesis holds
}

var (
	//go:embed compiled/Token.json
	tokenJSON []byte
	//go:embed compiled/Batcher.json
	batcherJSON []byte
	//go:embed compiled/ExactProxy.json
	exactProxyJSON []byte
	//go:embed compiled/UptoProxy.json
	uptoProxyJSON []byte

	// Token is the EIP-3009 and EIP-2612 token.
	Token = mustLoad(tokenJSON)
	// Batcher makes many calls in one transaction.
	Batcher = mustLoad(batcherJSON)
	// ExactProxy stands in for x402's contract that settles `exact` through Permit2.
	ExactProxy = mustLoad(exactProxyJSON)
	// UptoProxy stands in for x402's contract that settles `upto`.
	UptoProxy = mustLoad(uptoProxyJSON)
)

// Overload is the name under which the ABI lists the method of this name with
// this many arguments. Overloads are numbered in the compiler's own order.
func (c Contract) Overload(name string, arguments int) string {
	for _, m := range c.ABI.Methods {
		if m.RawName == name && len(m.Inputs) == arguments {
			return m.Name
		}
	}
	panic(fmt.Sprintf("no method %s takes %d arguments", name, arguments))
}

func mustLoad(compiled []byte) Contract {
	var c Contract
	if err := json.Unmarshal(compiled, &c); err != nil {
		panic(err)
	}
	return c
}
