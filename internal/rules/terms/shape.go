package terms

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Shape is what a schema names, as opposed to what it demands. Most real schemas
// name several fields and require none of them.
type Shape struct {
	// Fields are the properties that it names for an object, and ItemFields those
	// that it names for the items of a list. Both are sorted.
	Fields, ItemFields []string
	// Inner holds the fields that it names inside each of its fields.
	Inner map[string][]string
	// Types are the JSON types that it names for the whole document.
	Types []string
	// Keyed means that it also describes properties whose names it leaves open.
	Keyed bool
}

// ShapeOf looks through references and through allOf, anyOf and oneOf.
func ShapeOf(s *Schema) (shape Shape) {
	if s == nil {
		return shape
	}
	shape.Inner = map[string][]string{}
	for _, branch := range branches(s.root) {
		for name, property := range branch.Properties {
			for _, inner := range []*jsonschema.Schema{property, property.Ref} {
				if inner != nil {
					shape.Inner[name] = append(shape.Inner[name], namedBy(inner)...)
				}
			}
		}
		shape.Fields = append(shape.Fields, namedBy(branch)...)
		if branch.Types != nil {
			shape.Types = append(shape.Types, branch.Types.ToStrings()...)
		}
		others := subschema(branch.AdditionalProperties)
		shape.Keyed = shape.Keyed || len(branch.PatternProperties) > 0 || others != nil && (others.Types != nil || others.Ref != nil)
		_, items := itemSchemas(branch)
		for _, item := range branches(items) {
			shape.ItemFields = append(shape.ItemFields, namedBy(item)...)
		}
	}
	slices.Sort(shape.Fields)
	slices.Sort(shape.ItemFields)
	shape.Fields = slices.Compact(shape.Fields)
	shape.ItemFields = slices.Compact(shape.ItemFields)
	return shape
}

func namedBy(s *jsonschema.Schema) []string {
	return slices.AppendSeq(slices.Clone(s.Required), maps.Keys(s.Properties))
}

// branches lists a schema and every subschema that may describe the same value.
func branches(root *jsonschema.Schema) (all []*jsonschema.Schema) {
	seen := map[*jsonschema.Schema]bool{nil: true}
	for queue := []*jsonschema.Schema{root}; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			all = append(all, s)
			queue = slices.Concat(queue, []*jsonschema.Schema{s.Ref, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
		}
	}
	return all
}
