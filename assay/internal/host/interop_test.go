package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/testkit/tools"
)

// node runs a script of the interop folder, with no proxy or API key in its environment.
func node(t *testing.T, input []byte, args ...string) []byte {
	t.Helper()
	const dir = "../../interop"
	program := tools.Find(t, "node")
	if _, err := os.Stat(dir + "/node_modules"); err != nil {
		t.Fatalf("run `npm ci` in assay/interop, as `make test` does: %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH")}, bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("node %s: %v", args[0], err)
	}
	return output
}

func TestOfficialOpenAIClientWithJoseAndOpenZeppelin(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.BatchMax = 3
	if got := string(node(t, nil, "chat.mjs", r.start().url)); got != "stop stop tool_calls\n" {
		t.Errorf("the answers finished with %q", got)
	}
	r.batches("[3]", 1)
}

func TestTreesOfEverySizeAreOpenZeppelins(t *testing.T) {
	t.Parallel()
	batches := [][]common.Hash{{{0}}}
	for n := 1; n < 70; n++ {
		batches = append(batches, append([]common.Hash{crypto.Keccak256Hash([]byte{byte(n)})}, batches[n-1]...))
	}
	var theirs []struct {
		Root   common.Hash
		Proofs map[common.Hash][]common.Hash
	}
	must(0, json.Unmarshal(node(t, must(json.Marshal(batches)), "trees.mjs"), &theirs))
	for i, batch := range batches {
		if root, proofs, err := receipt.Tree(batch); err != nil || root != theirs[i].Root || !reflect.DeepEqual(proofs, theirs[i].Proofs) {
			t.Errorf("%d receipts: root %s, theirs %s, %v", len(batch), root, theirs[i].Root, err)
		}
	}
}
