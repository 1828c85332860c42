package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// FieldValue is what to send in a request's field. It is written as a string, a number or a boolean.
type FieldValue string

// UnmarshalText implements encoding.TextUnmarshaler, which lets a number or a boolean be written bare.
func (v *FieldValue) UnmarshalText(text []byte) error {
	*v = FieldValue(text)
	return nil
}

// checkValues refuses an empty value, and two spellings of one name, since letter case is ignored.
func (c Catalog) checkValues() error {
	spelt := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if c.Values[name] == "" {
			return fmt.Errorf("catalog.values.%s must not be empty", name)
		}
		if other, found := spelt[strings.ToLower(name)]; found {
			return fmt.Errorf("catalog.values has both %q and %q, and letter case is ignored: keep one", other, name)
		}
		spelt[strings.ToLower(name)] = name
	}
	return nil
}
