package inputs

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	// maxWork is how many bytes of schema are read for one request, counting
	// each visit, so that references can't multiply the work.
	maxWork  = 4 << 20
	maxDepth = 12
	// maxRepeats is the longest list that is filled with one value.
	maxRepeats = 8
)

// shape is what a schema says of an object, with allOf merged in.
type shape struct {
	schema        loose.Value
	properties    map[string]loose.Value
	names         []string // of the properties, in order
	required      []string
	listsRequired bool
}

func (s shape) mentions(name string) bool {
	return s.properties[name].Present() || slices.Contains(s.required, name)
}

// resolve follows references, and pays for reading the result.
func (b *builder) resolve(schema loose.Value) loose.Value {
	if b.budget < 0 {
		return loose.Value{}
	}
	schema = b.refs.Follow(schema)
	b.budget -= schema.Size() + 64
	return schema
}

func (b *builder) shape(schema loose.Value, depth int) shape {
	s := shape{schema: b.resolve(schema), properties: map[string]loose.Value{}}
	b.merge(&s, s.schema, depth)
	if len(s.names) > maxFields || len(s.required) > maxFields {
		b.budget = -1
		return shape{}
	}
	return s
}

func (b *builder) merge(s *shape, schema loose.Value, depth int) {
	if depth > maxDepth {
		return
	}
	for name, property := range schema.Get("properties").Members() {
		if !s.properties[name].Present() {
			s.names, s.properties[name] = append(s.names, name), property
		}
		if property.Get("required").IsTrue() {
			s.required = append(s.required, name)
		}
	}
	required := schema.Get("required")
	s.listsRequired = s.listsRequired || required.IsList()
	for name := range required.Items() {
		s.required = append(s.required, name.String())
	}
	for part := range schema.Get("allOf").Items() {
		b.merge(s, b.resolve(part), depth+1)
	}
}

// stated returns the first value that a schema names and that is no placeholder.
func (b *builder) stated(schema loose.Value) loose.Value {
	if value := schema.Get("const"); value.Present() {
		return value
	}
	offered := []loose.Value{schema.Get("default"), schema.Get("example")}
	for _, value := range slices.AppendSeq(offered, schema.Get("examples").Items()) {
		if value.String() != "" && !holdsPlaceholder("", value) && value.String() != schema.Get("description").Text() {
			return value
		}
	}
	for value := range schema.Get("enum").Items() {
		if value.Present() {
			return value
		}
	}
	return loose.Value{}
}

// value returns what a schema supplies, or the absent value.
func (b *builder) value(schema loose.Value, depth int) loose.Value {
	if depth > maxDepth || !schema.IsObject() {
		return loose.Value{}
	}
	// A default may stand beside a reference.
	if value := b.stated(schema); value.Present() {
		b.budget -= schema.Size()
		return value
	}
	s := b.shape(schema, depth)
	if value := b.stated(s.schema); value.Present() {
		return value
	}
	if len(s.required) > 0 {
		return b.filled(s, depth)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for branch := range s.schema.Get(keyword).Items() {
			if value := b.value(branch, depth+1); value.Present() {
				return value
			}
		}
	}
	return b.list(s.schema, depth)
}

func (b *builder) filled(s shape, depth int) loose.Value {
	var fields []field
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.required))) {
		value := b.value(s.properties[name], depth+1)
		if !value.Present() {
			return value
		}
		fields = append(fields, field{name, value})
	}
	return object(fields)
}

func (b *builder) list(schema loose.Value, depth int) loose.Value {
	item := b.value(schema.Get("items"), depth+1)
	least, _ := strconv.Atoi(schema.Get("minItems").String())
	b.budget -= item.Size() * maxRepeats
	if !item.Present() || b.budget < 0 || least > maxRepeats || least > 1 && schema.Get("uniqueItems").IsTrue() {
		return loose.Value{}
	}
	return loose.Parse(loose.Encode(slices.Repeat([]json.RawMessage{item.Raw()}, max(least, 1))))
}

// allows reports whether a schema lists this very value, which is then no placeholder.
func (b *builder) allows(schema, value loose.Value) bool {
	schema = b.resolve(schema)
	listed := slices.AppendSeq([]loose.Value{schema.Get("const")}, schema.Get("enum").Items())
	return slices.ContainsFunc(listed, func(v loose.Value) bool { return v.String() == value.String() })
}

// repeatsDescription reports whether a value is its own field's description.
func (b *builder) repeatsDescription(schema, value loose.Value) bool {
	return value.Text() != "" && strings.EqualFold(b.resolve(schema).Get("description").Text(), value.Text())
}

func (b *builder) allowsObject(schema loose.Value) bool {
	return b.resolve(schema).Get("type").Text() == "object"
}

func hasExample(schema loose.Value) bool { return schema.Any("const", "example", "examples").Present() }
