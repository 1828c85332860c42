package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/app/cli"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// TestMain is the program itself when a terminal runs it under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "teppi" {
		main()
		return
	}
	pgtest.Main(m)
}

type outcome struct {
	exit           int
	stdout, stderr string
}

// teppi runs a command line in this process.
func teppi(t *testing.T, args ...string) outcome {
	t.Helper()
	root := rootCommand()
	var stdout, stderr strings.Builder
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs(args)
	exit := cli.Run(t.Context(), root)
	return outcome{exit, stdout.String(), stderr.String()}
}

// teppiJSON runs a command line with --json, and expects this exit code.
func teppiJSON[T any](t *testing.T, exit int, args ...string) (document T) {
	t.Helper()
	got := teppi(t, append(args, "--json")...)
	if err := json.Unmarshal([]byte(got.stdout), &document); err != nil || got.exit != exit {
		t.Fatalf("teppi %s: exit %d, want %d (%v)\n%s%s", strings.Join(args, " "), got.exit, exit, err, got.stdout, got.stderr)
	}
	return document
}
