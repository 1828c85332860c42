package terms

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

// maxSchemasTried bounds the work that a reply with many offers can cause.
const maxSchemasTried = 4

var (
	schemaTypes = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	// Keys that show a v1 object with no type to be a schema, and keys that may stand beside them.
	schemaSigns      = []string{"$schema", "$ref", "properties", "allOf", "anyOf", "oneOf"}
	schemaCompanions = []string{"$id", "$defs", "definitions", "title", "description", "required", "additionalProperties", "items", "examples"}
)

// readPublished collects what the seller says of its input and output, from the
// terms used and then from the body's copy.
func (r *Reading) readPublished(used, inBody envelope) {
	var schemas []json.RawMessage
	add := func(schema json.RawMessage) {
		if schema != nil && len(schemas) < maxSchemasTried &&
			!slices.ContainsFunc(schemas, func(s json.RawMessage) bool { return bytes.Equal(s, schema) }) {
			schemas = append(schemas, schema)
		}
	}
	// Offers may differ in what they promise, so the one to be bought comes first.
	rail, _ := r.Rail()
	used.accepts = slices.Insert(slices.Clone(used.accepts), 0, loose.Parse(rail.Raw))
	for _, e := range []envelope{used, inBody} {
		add(r.readBazaar(e.Get("extensions", "bazaar")))
		for _, offer := range e.accepts {
			add(r.readV1(offer.Get("outputSchema")))
		}
	}
	for _, raw := range schemas {
		schema, err := r.rules.CompileSchema(raw)
		if err == nil {
			r.OutputSchema = schema
			return
		}
		if !errors.Is(err, ErrBareSchema) && !errors.Is(err, ErrTooCostly) {
			r.raise(defect(BadOutputSchema, "For the response, %v.", err))
		}
	}
}

// readBazaar fills in what is not yet known, and returns the response schema.
func (r *Reading) readBazaar(bazaar loose.Value) json.RawMessage {
	input := bazaar.Get("info", "input")
	example := bazaar.Get("info", "output", "example")
	schema := bazaar.Get("schema")
	if r.Input.Example == nil && r.Input.Schema == nil {
		r.Input.Example = input.Raw()
		r.Input.Schema = schema.Raw()
		r.noteMethod(input)
	}
	if r.OutputExample == nil {
		r.OutputExample = example.Raw()
	}
	if template := bazaar.Get("routeTemplate").Text(); r.RouteTemplate == "" && isRoute(template) {
		r.RouteTemplate = template
	}
	slot := schema.Get("properties", "output", "properties", "example")
	if r.rules.mendsSchemas {
		return r.rules.standAlone(withTypeOf(example, slot), schema)
	}
	if example.IsList() && slot.Get("type").Text() == "object" {
		fields := slot.Fields()
		delete(fields, "type")
		return loose.Encode(fields)
	}
	return slot.Raw()
}

// withTypeOf lets the answer have the type of the seller's example. The SDKs write
// "object" whatever the example is, which would fail every honest list, text or image.
func withTypeOf(example, slot loose.Value) json.RawMessage {
	switch {
	case !example.Present(), example.IsObject(), slot.Get("type").Text() != "object":
		return slot.Raw()
	case example.IsList():
		return replace(slot, json.RawMessage(`["object","array"]`), "type")
	}
	return replace(slot, json.RawMessage(`["object","string","number","boolean"]`), "type")
}

// standAlone returns a response schema that needs no other document. If its references
// lead into the Bazaar schema around it, that whole schema is embedded.
func (rules *Rules) standAlone(slot json.RawMessage, whole loose.Value) json.RawMessage {
	if !bytes.Contains(slot, []byte(`"$ref"`)) || whole.Size() > MaxSchemaBytes {
		return slot
	}
	if _, err := rules.CompileSchema(slot); err == nil || errors.Is(err, ErrBareSchema) || errors.Is(err, ErrTooCostly) {
		return slot
	}
	set := func(value json.RawMessage, path ...string) { whole = loose.Parse(replace(whole, value, path...)) }
	if !bytes.Contains(slot, []byte("#/properties/input")) {
		// A fault in the description of the request must not spoil that of the response.
		set(json.RawMessage("true"), "properties", "input")
	}
	set(slot, "properties", "output", "properties", "example")
	for _, keyword := range []string{"$defs", "definitions"} {
		if own := loose.Parse(slot).Get(keyword); own.IsObject() {
			merged := own.Fields()
			maps.Copy(merged, whole.Get(keyword).Fields())
			set(loose.Encode(merged), keyword)
		}
	}
	set(json.RawMessage(`"bazaar"`), "$id")
	return slices.Concat([]byte(`{"$ref":"bazaar#/properties/output/properties/example","$defs":{"bazaar":`), whole.Raw(), []byte("}}"))
}

// readV1 is readBazaar for an offer's outputSchema.
func (r *Reading) readV1(published loose.Value) json.RawMessage {
	if isV1Schema(published) {
		return published.Raw()
	}
	if input := published.Get("input"); r.Input.Fields == nil && input.IsObject() {
		r.Input.Fields = input.Raw()
		r.noteMethod(input)
	}
	output := published.Get("output")
	if r.OutputExample == nil {
		r.OutputExample = output.Get("example").Raw()
	}
	if isV1Schema(output) {
		return output.Raw()
	}
	return nil
}

func (r *Reading) noteMethod(input loose.Value) {
	if r.Input.Method == "" {
		r.Input.Method = strings.ToUpper(printable(input.Get("method").Text(), 16))
	}
}

// isV1Schema tells a schema from the field maps and sample data that v1 allows
// in the same place, which must neither be enforced nor be called broken.
func isV1Schema(v loose.Value) bool {
	isType := func(t loose.Value) bool { return slices.Contains(schemaTypes, t.Text()) }
	if t := v.Get("type"); t.Present() {
		return isType(t) || t.IsList() && !t.Empty() &&
			!slices.ContainsFunc(slices.Collect(t.Items()), func(t loose.Value) bool { return !isType(t) })
	}
	if v.Get("$schema").IsText() {
		return true
	}
	for key := range v.Members() {
		if !slices.Contains(schemaSigns, key) && !slices.Contains(schemaCompanions, key) {
			return false
		}
	}
	properties := v.Get("properties")
	for _, property := range properties.Members() {
		if !property.IsObject() && !property.IsBool() {
			return false
		}
	}
	return v.Any(schemaSigns...).Present() && (!properties.Present() || properties.IsObject())
}

// isRoute refuses a template that could lead off the seller's own paths.
func isRoute(template string) bool {
	return strings.HasPrefix(template, "/") && !strings.ContainsAny(template, `?#\ `) &&
		!strings.Contains(template, "//") && !strings.Contains(template, "..") && template == printable(template, 2048)
}

// replace returns the object with value set at the path. It sorts the keys on the way, which a schema's hash depends on.
func replace(object loose.Value, value json.RawMessage, path ...string) json.RawMessage {
	if len(path) == 0 {
		return value
	}
	fields := object.Fields()
	fields[path[0]] = replace(object.Get(path[0]), value, path[1:]...)
	return loose.Encode(fields)
}
