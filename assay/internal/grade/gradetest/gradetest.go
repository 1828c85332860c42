// Package gradetest finds Assay's published test vectors, which are other
// people's data and are not part of this repository.
package gradetest

import (
	"os"
	"testing"

	"github.com/teppi/teppi/internal/testkit/tools"
)

// Vectors returns the folder that holds them, or skips the test.
func Vectors(t testing.TB) string {
	t.Helper()
	dir := tools.Path("../shared/assay/vectors")
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("Assay's published vectors are absent: %v", err)
	}
	return dir
}
