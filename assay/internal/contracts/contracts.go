// Package contracts holds Assay's Solidity and its generated bindings.
//
// The ABIs are those of the contracts deployed on Monad, so the same calls work
// there. The bytecode is committed, so only `go generate` needs a compiler.
//
// Only the bindings in use are generated. To use another, write the call, as in
// contracts.Anchor.Pack<Method>(...), and then run `go generate`.
package contracts

import (
	"bytes"

	"github.com/ethereum/go-ethereum/accounts/abi"
)

//go:generate npm ci --prefix ../../../internal/sandbox/contracts
//go:generate go run ./bindgen ../../../internal/sandbox/contracts/build.mjs ReceiptAnchor VerifierRegistry IdentityRegistry

// These pack the calls of each contract, and unpack its answers and events.
var (
	Anchor    = NewReceiptAnchor()
	Verifiers = NewVerifierRegistry()
	Identity  = NewIdentityRegistry()
)

// ErrorName names the error that a contract reverted with, given its data.
func ErrorName(data []byte) (name string, known bool) {
	for _, contract := range []abi.ABI{Anchor.abi, Verifiers.abi, Identity.abi} {
		for _, e := range contract.Errors {
			if bytes.HasPrefix(data, e.ID[:4]) {
				return e.Name, true
			}
		}
	}
	return "", false
}
