package inputs

import (
	"net/http"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
)

// rearrange puts examples and schemas where the request needs them. A request
// made from a moved example is our reading of it, and so counts as ours.
func (b *builder) rearrange(d Description, address capability.Address) Description {
	for _, p := range []*Part{&d.Path, &d.Query, &d.Headers, &d.Body} {
		*p = b.unwrap(*p)
	}
	if address.Method == http.MethodGet && b.fieldNames(d.Query) == nil && b.fieldNames(d.Body) != nil {
		d.Query, d.Body, b.chosen = d.Body, Part{}, true
	}
	b.move(&d.Body, &d.Query)
	if address.Method != http.MethodGet {
		b.move(&d.Query, &d.Body)
	}
	b.examples = []loose.Value{d.Path.Example, d.Query.Example, d.Body.Example}
	return d
}

// unwrap reads an example that is really a schema, or that sits under the key "example".
func (b *builder) unwrap(p Part) Part {
	if isObjectSchema(p.Example) && !p.Schema.Get("properties", "properties").Present() {
		return Part{Schema: p.Example}
	}
	inner := p.Example.Get("example")
	if inner.IsText() {
		inner = loose.Parse([]byte(inner.Text()))
	}
	if inner.IsObject() && len(p.Example.Fields()) == 1 && !b.shape(p.Schema, 0).properties["example"].Present() {
		p.Example, b.chosen = inner, true
	}
	return p
}

// move takes the fields that only the other part's schema names to that part, if it has no example.
func (b *builder) move(from, to *Part) {
	if from.Example.Empty() || !to.Example.Empty() || to.Example.IsText() {
		return
	}
	here := b.shape(from.Schema, 0)
	there := b.shape(to.Schema, 0)
	var kept, moved []field
	for name, value := range from.Example.Members() {
		if there.mentions(name) && !here.mentions(name) {
			moved = append(moved, field{name, value})
		} else {
			kept = append(kept, field{name, value})
		}
	}
	if len(moved) > 0 {
		from.Example = object(kept)
		to.Example = object(moved)
		b.chosen = true
	}
}

// elsewhere returns the value that any part's example gives to a field, or the absent value.
func (b *builder) elsewhere(name string, schema loose.Value) loose.Value {
	for _, example := range b.examples {
		value := example.Get(name)
		if value.Present() && !isDescription(value, b.prose) && b.usable(name, value, schema, true) {
			return value
		}
	}
	return loose.Value{}
}

// fieldNames lists the fields that a part's example or schema mentions.
func (b *builder) fieldNames(p Part) []string {
	s := b.shape(p.Schema, 0)
	var names []string
	names = append(append(names, s.names...), s.required...)
	for name := range p.Example.Members() {
		names = append(names, name)
	}
	return names
}
