package cli

import (
	"fmt"
	"strings"

	"github.com/teppi/teppi/internal/base/digest"
)

// Hash reads a hash that was given as an argument.
func Hash(text string) (string, error) {
	hash, ok := digest.Parse(strings.TrimSpace(text))
	if !ok {
		return "", Refused(fmt.Errorf("a hash is 64 hex digits, with or without sha256: before them, not %.100q", text))
	}
	return hash, nil
}

// List keeps an empty list from being printed as null.
func List[T any](items []T) []T { return append([]T{}, items...) }
