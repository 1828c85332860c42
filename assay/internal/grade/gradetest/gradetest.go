// Package gradetest finds Assay's published test vectors, which are other
// people's data and are not part of this repository.
package gradetest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Vectors returns the folder that holds them, or skips the test.
func Vectors(t testing.TB) string {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(here), "../../../../../shared/assay/vectors")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("Assay's published vectors are absent: %v", err)
	}
	return dir
}
