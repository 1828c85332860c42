package answer

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/gowebpki/jcs"
)

// maxComparedBytes bounds the work of comparing two JSON values.
const maxComparedBytes = 1 << 20

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// Meets reports whether the value at a JSON pointer exists, equals the given
// JSON if there is any, and contains the given text.
func (o Output) Meets(pointer string, equals json.RawMessage, contains string) bool {
	return slices.ContainsFunc(o.Documents(), func(document []byte) bool {
		value, ok := at(document, pointer)
		text := string(value)
		_ = json.Unmarshal(value, &text) // a string is searched without its escapes
		return ok && (equals == nil || sameJSON(value, equals)) && strings.Contains(text, contains)
	})
}

// At returns the values at a JSON pointer, in each document that the output can be taken for.
func (o Output) At(pointer string) (values []json.RawMessage) {
	for _, document := range o.Documents() {
		if value, ok := at(document, pointer); ok {
			values = append(values, value)
		}
	}
	return values
}

// Equals reports whether the output is this JSON document.
func (o Output) Equals(document json.RawMessage) bool { return sameJSON(o.body, document) }

func at(document json.RawMessage, pointer string) (json.RawMessage, bool) {
	for _, step := range strings.Split(pointer, "/")[1:] {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		index, err := strconv.Atoi(step)
		switch {
		case json.Unmarshal(document, &object) == nil:
			document = object[unescapePointer.Replace(step)]
		case err == nil && json.Unmarshal(document, &array) == nil && index >= 0 && index < len(array):
			document = array[index]
		default:
			return nil, false
		}
	}
	return document, document != nil
}

// sameJSON ignores spacing, the order of keys and the spelling of numbers.
func sameJSON(a, b []byte) bool {
	canonical := func(value []byte) []byte {
		if len(value) > maxComparedBytes || !json.Valid(value) {
			return nil
		}
		out, _ := jcs.Transform(slices.Concat([]byte("["), value, []byte("]")))
		return out
	}
	want := canonical(b)
	return want != nil && bytes.Equal(canonical(a), want)
}
