package verify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// mostDifferences is how many fields of one entry are named.
const mostDifferences = 6

// compare sets two values in RFC 8785 form side by side, field by field. It reads
// names exactly, as a struct would not: "Band" can't stand in for "band".
func compare(name string, stated, recomputed json.RawMessage) []Figure {
	a := fields(stated)
	b := fields(recomputed)
	if a == nil || b == nil {
		f := Figure{name, Same, stated, recomputed}
		if !bytes.Equal(stated, recomputed) {
			f.Result = Different
		}
		return []Figure{f}
	}
	var figures []Figure
	for _, field := range slices.Sorted(maps.Keys(b)) {
		figures = append(figures, compare(strings.TrimPrefix(name+"."+field, "."), a[field], b[field])...)
	}
	return figures
}

// fields is nil for anything but an object.
func fields(value json.RawMessage) (object map[string]json.RawMessage) {
	_ = json.Unmarshal(value, &object)
	return object
}

func differences(stated, recomputed []byte) string {
	var named []string
	for _, f := range compare("", stated, recomputed) {
		if f.Result == Different && len(named) < mostDifferences {
			named = append(named, fmt.Sprintf("%s is %.60s, not %.60s", f.Name, f.Recomputed, f.Stated))
		}
	}
	if len(named) == 0 {
		return "it has other fields, or is not in RFC 8785 form"
	}
	return strings.Join(named, "; ")
}
