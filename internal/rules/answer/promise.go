package answer

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// maxWrapDepth is how far down an answer the promised fields are looked for.
const maxWrapDepth = 2

// ErrNoNamedField means that an answer breaks no rule of its schema, but has none of the fields that the schema names.
var ErrNoNamedField = errors.New("the answer has none of the fields that its schema names")

// Promise is what a seller has said of its output.
type Promise struct {
	schema  *terms.Schema
	shape   terms.Shape
	example loose.Value
	// declared holds the folded names of the fields in the schema and in the example.
	declared words
}

// NewPromise takes the seller's output schema and example. Either may be nil.
func NewPromise(schema *terms.Schema, example json.RawMessage) Promise {
	p := Promise{schema: schema, shape: terms.ShapeOf(schema), example: loose.Parse(example), declared: words{}}
	for _, name := range p.shape.Fields {
		p.declared[fold(name)] = true
	}
	for name := range p.example.Members() {
		p.declared[fold(name)] = true
	}
	return p
}

// Made reports whether the seller has promised any output.
func (p Promise) Made() bool { return p.schema != nil || !blank(p.example) }

// within is what is promised under one field.
func (p Promise) within(name string) Promise {
	inner := NewPromise(nil, fieldsOf(p.example)[name].Raw())
	for _, field := range p.shape.Inner[name] {
		inner.declared[fold(field)] = true
	}
	return inner
}

// Vouches reports whether the schema says anything of output like this. One that describes
// an object says nothing of the items of a list.
func (p Promise) Vouches(o Output) bool {
	return p.schema != nil && (len(p.shape.Fields) == 0 || len(p.shape.ItemFields) > 0 || !o.document().IsList())
}

// Validate checks the output against the schema, if there is one. It returns nil, a
// *terms.InvalidError, ErrNoNamedField, or an error that wraps terms.ErrTooCostly.
//
// Any reading of the output may fit, since a schema does not say whether it describes
// a stream's events, its last one or all of them together.
func (p Promise) Validate(o Output) (first error) {
	if p.schema == nil {
		return nil
	}
	for _, document := range o.Documents() {
		err := p.schema.Validate(document)
		if err == nil {
			err = p.findNamedField(loose.Parse(document))
		}
		if err == nil || errors.Is(err, terms.ErrTooCostly) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (p Promise) findNamedField(document loose.Value) error {
	names, holders := withoutErrors(p.shape.Fields), []loose.Value{document}
	switch {
	case document.IsList() && len(p.shape.ItemFields) > 0:
		names = withoutErrors(p.shape.ItemFields)
		holders = parts(document)
	case document.IsObject() && p.shape.Keyed && !document.Empty(), !document.IsObject() && p.allows(document):
		return nil
	}
	if len(names) == 0 || len(holders) == 0 || slices.ContainsFunc(holders, func(v loose.Value) bool { return hasAny(v, names) }) {
		return nil
	}
	// Many sellers describe their result, and then send it inside a wrapper such as "data".
	for _, inner := range nested(document) {
		if document.IsObject() && hasAny(inner, names) {
			return p.schema.Validate(inner.Raw())
		}
	}
	return ErrNoNamedField
}

// allows reports whether the schema names the type of a value that is not an object.
func (p Promise) allows(v loose.Value) bool {
	kind := "null"
	switch {
	case v.IsList():
		kind = "array"
	case v.IsText():
		kind = "string"
	case v.IsNumber():
		kind = "number"
	case v.IsBool():
		kind = "boolean"
	}
	return slices.Contains(p.shape.Types, kind) || kind == "number" && slices.Contains(p.shape.Types, "integer")
}

func withoutErrors(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return errorNames[fold(name)] })
}

// hasAny takes sorted names.
func hasAny(v loose.Value, names []string) bool {
	for name := range v.Members() {
		if _, found := slices.BinarySearch(names, name); found {
			return true
		}
	}
	return false
}

// nested lists the objects and lists inside a value, the shallowest first. Of a list it takes the first item.
func nested(v loose.Value) (all []loose.Value) {
	level := []loose.Value{v}
	for range maxWrapDepth {
		var next []loose.Value
		for _, holder := range level {
			for item := range holder.Items() {
				next = append(next, item)
				break
			}
			for _, value := range holder.Members() {
				next = append(next, value)
			}
		}
		level = slices.DeleteFunc(next, func(part loose.Value) bool { return !isContainer(part) })
		all = append(all, level...)
	}
	return all
}

// namesIn collects the folded names of the fields near the top of a value.
func namesIn(v loose.Value) words {
	names := words{}
	for _, holder := range append(nested(v), v) {
		for name := range holder.Members() {
			names[fold(name)] = true
		}
	}
	return names
}

// UnlikeExample reports whether the example has fields, and the output none of them.
// Streams and files are not compared, since a JSON example can only hint at those.
func (p Promise) UnlikeExample(o Output) bool {
	wanted := namesIn(p.example)
	if len(wanted) == 0 || o.events != nil || o.isFile() {
		return false
	}
	document := o.document()
	for name := range namesIn(document) {
		if wanted[name] {
			return false
		}
	}
	return !document.IsList() || !document.Empty() || !p.example.IsList()
}

// LacksResults reports whether the example has lists with items in them, and the output
// has only empty lists in their places.
func (p Promise) LacksResults(o Output) bool {
	empty, filled := compareLists(p.example, o.document(), 0)
	return empty > 0 && filled == 0
}

func compareLists(example, got loose.Value, depth int) (empty, filled int) {
	switch {
	case example.IsList() && !example.Empty() && got.IsList() && got.Empty():
		return 1, 0
	case example.IsList() && !example.Empty() && got.IsList():
		return 0, 1
	case depth > maxWrapDepth:
		return 0, 0
	}
	gotFields := fieldsOf(got)
	for name, value := range fieldsOf(example) {
		if !errorNames[name] && name != "warnings" {
			e, f := compareLists(value, gotFields[name], depth+1)
			empty, filled = empty+e, filled+f
		}
	}
	return empty, filled
}

// IsEmptyJSON reports whether the output is {} or null.
func (o Output) IsEmptyJSON() bool {
	document := o.document()
	return document.IsObject() && document.Empty() || document.Size() > 0 && !document.Present()
}
