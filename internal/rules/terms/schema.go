package terms

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The limits on a schema and on validation. Past one, the result is ErrTooCostly.
const (
	// MaxSchemaBytes is the longest schema.
	MaxSchemaBytes = 256 << 10
	// maxSchemaDepth is the deepest nesting of objects and arrays in a schema.
	maxSchemaDepth = 64
	// maxSchemaValues is the most JSON values in a schema.
	maxSchemaValues = 20_000
	// maxSubschemas is the most subschemas in a schema.
	maxSubschemas = 4096
	// maxSchemaPathBytes is the longest JSON pointer to a part of a schema.
	maxSchemaPathBytes = 1024
	// maxNumberDigits is the widest number, written without an exponent, that
	// may stand in a schema or be compared with one of its bounds.
	maxNumberDigits = 1000
	// maxDocumentBytes is the longest document validated.
	maxDocumentBytes = 32 << 20
	// maxDocumentDepth is the deepest nesting in a document.
	maxDocumentDepth = 256
	// maxDocumentValues is the most JSON values in a document.
	maxDocumentValues = 2_000_000
	// maxValidationDepth is the most subschemas that may be open at once.
	maxValidationDepth = 2048
	// maxValidationSteps is the work allowed for one document. Applying one
	// subschema to one small value is a step.
	maxValidationSteps = 10_000_000
)

var (
	// ErrTooCostly means that a schema or a document is past one of our limits.
	// It says nothing of whether either is correct.
	ErrTooCostly = errors.New("too costly to check")
	// ErrBareSchema means that a schema says no more than a type.
	ErrBareSchema = errors.New("the schema says no more than a bare type")
)

func tooCostly(what string, limit int, unit string) error {
	return fmt.Errorf("%w: %s is past the limit of %d %s", ErrTooCostly, what, limit, unit)
}

// schemaURL names the schema being compiled. Nothing is ever loaded from it.
const schemaURL = "https://schema.invalid/output"

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	raw  json.RawMessage
	root *jsonschema.Schema
	// embeds is true if the schema holds further resources, so that a dynamic
	// reference may mean something other than its first target.
	embeds bool
}

// CompileSchema compiles a schema on its own, as draft 2020-12 unless it names
// another. A reference to any other document is an error. OpenAPI's nullable is
// honoured, as the reference validator honours it.
func CompileSchema(raw []byte) (*Schema, error) { return Current.CompileSchema(raw) }

// CompileSchema compiles a schema under these rules.
func (rules *Rules) CompileSchema(raw []byte) (*Schema, error) {
	schema, err := rules.CompileAnySchema(raw)
	if err == nil && !saysMore(schema.root, map[*jsonschema.Schema]bool{}) {
		return nil, ErrBareSchema
	}
	return schema, err
}

// CompileAnySchema also takes a schema that says no more than a type.
func (rules *Rules) CompileAnySchema(raw []byte) (*Schema, error) {
	if len(raw) > maxCachedSchemaBytes {
		return rules.compileAnew(raw)
	}
	key := schemaKey{string(raw), rules.mendsSchemas}
	if schema, found := compiledSchemas.GetIfPresent(key); found {
		return schema, nil
	}
	schema, err := rules.compileAnew(raw)
	if err == nil {
		compiledSchemas.Set(key, schema)
	}
	return schema, err
}

// A probe reads its terms three times, and a scorecard's results mostly share a schema, so small ones are kept compiled.
var compiledSchemas = otter.Must(&otter.Options[schemaKey, *Schema]{MaximumSize: 64})

const maxCachedSchemaBytes = 4 << 10

// schemaKey is all that compileAnew depends on.
type schemaKey struct {
	raw   string
	mends bool
}

func (rules *Rules) compileAnew(raw []byte) (*Schema, error) {
	if len(raw) > MaxSchemaBytes {
		return nil, tooCostly("the schema", MaxSchemaBytes, "bytes")
	}
	document, err := decode(raw, "the schema", maxSchemaDepth, maxSchemaValues)
	if err != nil {
		return nil, err
	}
	p := preparation{liftsRequired: rules.mendsSchemas}
	if err := p.schema(document, 0); err != nil {
		return nil, err
	}
	root, err := compile(document)
	if err != nil {
		return nil, err
	}
	if refersOutside(root, map[*jsonschema.Schema]bool{}) {
		return nil, errOutside
	}
	return &Schema{bytes.Clone(raw), root, p.embeds}, nil
}

// Raw returns the bytes that the schema was compiled from.
func (s *Schema) Raw() json.RawMessage { return bytes.Clone(s.raw) }

var errOutside = errors.New("the schema refers to another document")

func compile(document any) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	c.UseRegexpEngine(parsePattern)
	if err := c.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	root, err := c.Compile(schemaURL)
	if err != nil {
		return nil, explainCompile(err)
	}
	return root, nil
}

// explainCompile words the compiler's error so that it is the same on every
// run: which of several faults it meets first depends on map order.
func explainCompile(err error) error {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok && strings.TrimSuffix(invalid.URL, "#") == schemaURL {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return fmt.Errorf("the schema breaks the rules of JSON Schema at %s", quote(slices.Min(faultPaths(cause))))
		}
	}
	return errors.New("the schema has a $ref, $id or $schema that leads to another document, to nothing, or to no valid schema")
}

func faultPaths(e *jsonschema.ValidationError) (paths []string) {
	if len(e.Causes) == 0 {
		return []string{"/" + strings.Join(e.InstanceLocation, "/")}
	}
	// The compiler reuses the memory behind the location of a bad property name.
	if slices.Equal(e.ErrorKind.KeywordPath(), []string{"propertyNames"}) {
		return []string{"a key of patternProperties"}
	}
	for _, cause := range e.Causes {
		paths = append(paths, faultPaths(cause)...)
	}
	return paths
}

// refersOutside finds references to the metaschemas, which the compiler has
// built in and so never asks the loader for.
func refersOutside(s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	if !strings.HasPrefix(s.Location, schemaURL+"#") {
		return true
	}
	next := slices.Concat(sameValue(s), parts(s), slices.Collect(maps.Values(s.Properties)))
	return slices.ContainsFunc(next, func(sub *jsonschema.Schema) bool { return refersOutside(sub, seen) })
}

// saysMore looks past annotations, empty keywords and references.
func saysMore(s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	if s.Const != nil || s.Enum != nil || s.Pattern != nil || s.UniqueItems || s.Not != nil || s.Contains != nil ||
		s.AdditionalProperties == false ||
		len(s.Properties)+len(s.Required)+len(s.DependentRequired)+len(s.Dependencies) > 0 ||
		anySet(s.MinProperties, s.MaxProperties, s.MinItems, s.MaxItems, s.MinLength, s.MaxLength) ||
		anySet(s.Minimum, s.Maximum, s.ExclusiveMinimum, s.ExclusiveMaximum, s.MultipleOf) {
		return true
	}
	return slices.ContainsFunc(sameValue(s), func(sub *jsonschema.Schema) bool { return saysMore(sub, seen) }) ||
		slices.ContainsFunc(parts(s), func(sub *jsonschema.Schema) bool {
			return sub != nil && (sub.Types != nil || sub.Ref != nil || sub.AnyOf != nil || sub.OneOf != nil || sub.Bool != nil && !*sub.Bool ||
				saysMore(sub, seen))
		})
}

func anySet[T any](fields ...*T) bool {
	return slices.ContainsFunc(fields, func(field *T) bool { return field != nil })
}

// sameValue lists the subschemas, some nil, that apply to the value that s applies to.
func sameValue(s *jsonschema.Schema) []*jsonschema.Schema {
	subs := slices.Concat([]*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	if s.DynamicRef != nil {
		subs = append(subs, s.DynamicRef.Ref)
	}
	for _, dependency := range s.Dependencies {
		subs = append(subs, subschema(dependency))
	}
	return slices.AppendSeq(subs, maps.Values(s.DependentSchemas))
}

// parts lists the subschemas, some nil, for items and for properties not named one by one.
func parts(s *jsonschema.Schema) []*jsonschema.Schema {
	prefix, rest := itemSchemas(s)
	subs := []*jsonschema.Schema{rest, s.Contains, s.UnevaluatedItems, s.PropertyNames, subschema(s.AdditionalProperties),
		s.UnevaluatedProperties}
	return slices.AppendSeq(append(subs, prefix...), maps.Values(s.PatternProperties))
}

// itemSchemas hides the drafts' differing names for the same two things.
func itemSchemas(s *jsonschema.Schema) (prefix []*jsonschema.Schema, rest *jsonschema.Schema) {
	switch items := s.Items.(type) {
	case []*jsonschema.Schema:
		return items, subschema(s.AdditionalItems)
	case *jsonschema.Schema:
		return nil, items
	}
	return s.PrefixItems, s.Items2020
}

var booleanSchemas = map[bool]*jsonschema.Schema{
	true:  {Bool: new(true), Location: schemaURL + "#"},
	false: {Bool: new(false), Location: schemaURL + "#"},
}

// subschema reads a field that the compiler fills with a schema, a bool or something else.
func subschema(field any) *jsonschema.Schema {
	if allowed, ok := field.(bool); ok {
		return booleanSchemas[allowed]
	}
	s, _ := field.(*jsonschema.Schema)
	return s
}
