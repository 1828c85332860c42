package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestItHoldsNoDatabaseOrEthereumNode(t *testing.T) {
	const own, geth = "github.com/teppi/teppi/", "github.com/ethereum/go-ethereum/"
	heavy := []string{
		"github.com/jackc", "github.com/riverqueue", "github.com/pressly", "github.com/minio", "github.com/cockroachdb", "github.com/syndtr",
		geth + "node", geth + "eth", geth + "ethdb", geth + "trie", geth + "core/vm", geth + "core/state", geth + "p2p/discover",
		own + "internal/db", own + "internal/sandbox", own + "migrations", own + "api", own + "wallets",
	}
	imports := strings.Fields(string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output())))
	if !slices.Contains(imports, own+"internal/prober/call") {
		t.Error("it does not import the package that makes the prober's requests")
	}
	for _, path := range imports {
		if slices.ContainsFunc(heavy, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }) {
			t.Errorf("it imports %s", path)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, tt := range []struct {
		args, says string
		exit       int
	}{
		{"", "give the URL to check", 2},
		{"verfy cap_0123456789abcdef", `"verfy" is not a command`, 2},
		{"--strict ftp://127.0.0.1/", "http", 1},
		{"check ftp://127.0.0.1/", "http", 1},
		{"http://127.0.0.1:1/ --pay", "--max-price", 1},
		{"verify cap_0123456789abcdef", "--origin", 1},
		{"verify cap_0123456789abcdef --pay", "teppi-check verify --help", 2},
	} {
		root := rootCommand()
		var stderr strings.Builder
		root.SetErr(&stderr)
		root.SetArgs(cli.List(strings.Fields(tt.args)))
		exit := cli.Run(t.Context(), root)
		if exit != tt.exit || !strings.HasPrefix(stderr.String(), "teppi-check: ") || !strings.Contains(stderr.String(), tt.says) {
			t.Errorf("%q: exit %d, %s", tt.args, exit, &stderr)
		}
	}
}
