// Package tools finds the outside programs that some tests need.
package tools

import (
	"os"
	"os/exec"
	"testing"
)

// Find returns a program's path. If it is not installed, the test is skipped,
// or fails where TEPPI_REQUIRE_TOOLS is set, as it is in CI.
func Find(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("TEPPI_REQUIRE_TOOLS") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed; `make test` installs what it can", name)
	}
	return path
}
