// Package tools finds the outside programs and the folders that some tests need.
package tools

import (
	"os"
	"os/exec"
	"path/filepath"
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

// root is found before any test can change the working directory.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Path returns the absolute form of a path that is relative to the repository's top folder.
func Path(relative string) string { return filepath.Join(root, relative) }

// Shared returns a path in the folder of real data that lies beside the repository. It skips the test if that is absent.
func Shared(t testing.TB, relative string) string {
	t.Helper()
	path := Path("../shared/" + relative)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("../shared/%s is absent", relative)
	}
	return path
}
