// Package digest names bytes by their content.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/gowebpki/jcs"
)

const prefix = "sha256:"

var hexForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Of returns "sha256:" and the 64 hex digits of data's hash.
func Of(data []byte) string {
	sum := sha256.Sum256(data)
	return prefix + hex.EncodeToString(sum[:])
}

// Parse reads a hash as people paste it: in either case, with or without the prefix.
func Parse(s string) (hash string, ok bool) {
	digits := strings.TrimPrefix(strings.ToLower(s), prefix)
	return prefix + digits, hexForm.MatchString(digits)
}

// Canonical returns the RFC 8785 form of a document, the form in which every
// document is hashed and signed.
func Canonical[T any](document T) ([]byte, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(data)
}
