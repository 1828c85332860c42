package inputs

import (
	"bytes"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

// maxFields is the most fields that one part of a request may have.
const maxFields = 500

type field struct {
	name  string
	value loose.Value
}

// fields returns the example's fields, with the schema's values in place of
// placeholders and for required fields that the example lacks.
func (b *builder) fields(p Part, required []string, skip func(name string) bool) []field {
	shape := b.shape(p.Schema, 0)
	if !p.Example.IsObject() || p.Example.Empty() {
		p.Example = b.stated(shape.schema)
		if p.Example.IsObject() && !p.Example.Empty() {
			b.chosen = true
		}
	}
	required = slices.Concat(required, shape.required)
	var fields []field
	var seen []string
	for name, value := range p.Example.Members() {
		seen = append(seen, name)
		if len(seen) > maxFields {
			b.budget = -1
			return nil
		}
		if skip(name) {
			continue
		}
		schema, needed := shape.properties[name], slices.Contains(required, name)
		switch {
		case isDescription(value, b.prose) && (b.prose || !b.allowsObject(schema)):
			schema, needed = value, needed || value.Get("required").IsTrue() || value.Get("required").IsList()
			if !needed && !hasExample(schema) {
				b.chosen = true
				continue
			}
		case b.usable(name, value, schema, needed):
			fields = append(fields, field{name, value})
			continue
		case !needed && (shape.listsRequired || saysOptional(value)):
			b.chosen = true
			continue
		default:
			needed = true
		}
		fields = b.supply(fields, name, schema, value, needed)
	}
	for _, name := range required {
		if !slices.Contains(seen, name) && !skip(name) {
			seen = append(seen, name)
			fields = b.supply(fields, name, shape.properties[name], loose.Value{}, true)
		}
	}
	// A seller that marks nothing as required may still need what it gives examples of.
	if len(seen) == 0 {
		for _, name := range shape.names {
			if !skip(name) && hasExample(b.resolve(shape.properties[name])) {
				fields = b.supply(fields, name, shape.properties[name], loose.Value{}, false)
			}
		}
	}
	b.noteDraft(fields)
	return fields
}

// supply adds a field with another part's example or its schema's value, or notes that it is missing.
// standIn is what the example has in place of a value, if anything.
func (b *builder) supply(fields []field, name string, schema, standIn loose.Value, needed bool) []field {
	b.chosen = true
	if value := b.elsewhere(name, schema).Or(b.value(schema, 0)); value.Present() {
		return append(fields, field{name, value})
	}
	if needed {
		b.missing = append(b.missing, name)
		b.drafted = append(b.drafted, b.blank(name, schema, standIn))
	}
	return fields
}

// usable reports whether an example's value can be sent as it stands.
func (b *builder) usable(name string, value, schema loose.Value, needed bool) bool {
	switch {
	case value.String() == "":
		return !needed
	case b.allows(schema, value):
		return true
	case b.repeatsDescription(schema, value), b.prose && holdsProse(name, value):
		return false
	}
	// Several words may be a description that was not recognised.
	b.chosen = b.chosen || b.prose && strings.Contains(value.Text(), " ")
	return !holdsPlaceholder(name, value)
}

// object writes fields as JSON, in their order.
func object(fields []field) loose.Value {
	members := make([][]byte, len(fields))
	for i, f := range fields {
		members[i] = slices.Concat(loose.Encode(f.name), []byte(":"), loose.Encode(f.value.Raw()))
	}
	return loose.Parse(slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")))
}
