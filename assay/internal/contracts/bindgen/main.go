// Command bindgen compiles the Solidity in the working directory and writes
// bindings.go, which holds each contract's ABI, bytecode, and those of
// abigen's typed calls that Assay's code uses.
//
// Usage: bindgen BUILD_SCRIPT CONTRACT...
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/ethereum/go-ethereum/accounts/abi/abigen"
)

const (
	output = "bindings.go"
	// assayRoot is where the code that uses the bindings lies.
	assayRoot = "../.."
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: bindgen BUILD_SCRIPT CONTRACT...")
	}
	if err := generate(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func generate(script string, names []string) error {
	dir, err := os.MkdirTemp("", "bindgen-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	compile := exec.Command("node", script, dir)
	for _, name := range names {
		compile.Args = append(compile.Args, name+".sol")
	}
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return fmt.Errorf("compile: %w", err)
	}

	var abis, bytecodes []string
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name+".json"))
		if err != nil {
			return err
		}
		var compiled struct {
			ABI      json.RawMessage `json:"abi"`
			Bytecode string          `json:"bytecode"`
		}
		if err := json.Unmarshal(data, &compiled); err != nil {
			return err
		}
		abis = append(abis, string(compiled.ABI))
		bytecodes = append(bytecodes, compiled.Bytecode)
	}
	source, err := abigen.BindV2(names, abis, bytecodes, "contracts", nil, nil)
	if err != nil {
		return err
	}
	used, err := usedNames(assayRoot)
	if err != nil {
		return err
	}
	pruned, err := prune(source, used)
	if err != nil {
		return err
	}
	return os.WriteFile(output, pruned, 0o644)
}
