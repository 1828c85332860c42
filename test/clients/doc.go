// Package clients tests the Go, TypeScript and Python clients side by side.
//
// It builds the two packages, installs each from its archive outside the checkout, and puts the same commands to all three.
// testdata/cases.yaml holds them to the same decisions, against an instance that can lie. Then they buy on a real installation.
package clients
