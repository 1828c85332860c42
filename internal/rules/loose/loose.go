// Package loose reads JSON whose shape a stranger chose.
//
// It reads as JavaScript does, since that is what sellers run: keys match
// exactly and the last of a repeated key wins. A value of the wrong type reads
// as absent rather than failing the document, and every value keeps its bytes.
package loose

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Value is a JSON value. The zero Value is absent.
type Value struct {
	r gjson.Result
}

// Parse returns the absent Value if data is not JSON. A byte order mark is allowed.
func Parse(data []byte) Value {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !json.Valid(data) {
		return Value{}
	}
	return Value{gjson.Parse(strings.TrimRight(string(data), " \t\r\n"))}
}

// Present is false for an absent value and for null.
func (v Value) Present() bool { return v.r.Type != gjson.Null }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.r.IsObject() }

// IsList reports whether v is an array.
func (v Value) IsList() bool { return v.r.IsArray() }

// IsText reports whether v is a string.
func (v Value) IsText() bool { return v.r.Type == gjson.String }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.r.Type == gjson.Number }

// IsBool reports whether v is true or false.
func (v Value) IsBool() bool { return v.r.IsBool() }

// IsTrue reports whether v is the literal true.
func (v Value) IsTrue() bool { return v.r.Type == gjson.True }

// Text is the content of a string, and "" for anything else.
func (v Value) Text() string { return v.r.Str }

// String is the content of a string, the JSON of any other value, and "" if v
// is not present. A number keeps the digits it was written with.
func (v Value) String() string {
	if v.IsText() || !v.Present() {
		return v.r.Str
	}
	return v.r.Raw
}

// Raw is a copy of v's bytes, or nil if v is not present.
func (v Value) Raw() json.RawMessage {
	if !v.Present() {
		return nil
	}
	return json.RawMessage(v.r.Raw)
}

// Size is the length of v's bytes.
func (v Value) Size() int { return len(v.r.Raw) }

// Offset is where v starts in the parsed document.
func (v Value) Offset() int { return v.r.Index }

// Members yields an object's keys and values as written, repeats included.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.IsObject() {
			v.r.ForEach(func(key, value gjson.Result) bool { return yield(key.Str, Value{value}) })
		}
	}
}

// Items yields an array's values.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.IsList() {
			v.r.ForEach(func(_, value gjson.Result) bool { return yield(Value{value}) })
		}
	}
}

// Get follows keys through nested objects.
func (v Value) Get(keys ...string) Value {
	for _, want := range keys {
		var found Value
		for key, value := range v.Members() {
			if key == want {
				found = value
			}
		}
		v = found
	}
	return v
}

// Any returns the value of the first of these keys that is present.
func (v Value) Any(keys ...string) Value {
	for _, key := range keys {
		if value := v.Get(key); value.Present() {
			return value
		}
	}
	return Value{}
}

// Or returns v if it is present, and else other.
func (v Value) Or(other Value) Value {
	if v.Present() {
		return v
	}
	return other
}

// Empty is false only for an object or array with something in it.
func (v Value) Empty() bool {
	return v.r.Type != gjson.JSON || strings.TrimSpace(v.r.Raw[1:len(v.r.Raw)-1]) == ""
}

// Fields returns an object's members in a map that can be changed and encoded.
func (v Value) Fields() map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for key, value := range v.Members() {
		fields[key] = json.RawMessage(value.r.Raw)
	}
	return fields
}

// With returns an object that has this member too. As in JavaScript, a key keeps its place, and a new one comes last.
func (v Value) With(key string, value json.RawMessage) json.RawMessage {
	fields := v.Fields()
	fields[key] = value
	var members [][]byte
	write := func(key string) {
		if value, unwritten := fields[key]; unwritten {
			members = append(members, slices.Concat(Encode(key), []byte(":"), value))
			delete(fields, key)
		}
	}
	for old := range v.Members() {
		write(old)
	}
	write(key)
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}

// Encode writes compact JSON and, unlike json.Marshal, leaves <, > and & as
// they are. It returns nil for a value that JSON cannot hold.
func Encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if enc.Encode(value) != nil {
		return nil
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
