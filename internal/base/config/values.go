package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// FieldValue is what to send in a request's field. It is written as a string, a number or a boolean.
type FieldValue string

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *FieldValue) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return errors.New("a field's value must not be empty")
	}
	*v = FieldValue(text)
	return nil
}

// checkValues refuses two spellings of one name, since letter case is ignored.
func (c Catalog) checkValues() error {
	spelt := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if other, found := spelt[strings.ToLower(name)]; found {
			return fmt.Errorf("catalog.values has both %q and %q, and letter case is ignored: keep one", other, name)
		}
		spelt[strings.ToLower(name)] = name
	}
	return nil
}
