package inputs

import (
	"net/http"
	"slices"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// The names that sellers give to each part of a request.
var (
	pathKeys   = []string{"pathParams", "path_params"}
	queryKeys  = []string{"queryParams", "query_params", "query", "params"}
	headerKeys = []string{"headers", "headerFields", "header_fields"}
	bodyKeys   = []string{"body", "bodyFields", "body_fields", "bodyParams", "data"}
	infoKeys   = slices.Concat([]string{"type", "method", "toolName"}, pathKeys, queryKeys, headerKeys, bodyKeys)
)

// FromTerms returns the input that a 402, or a listing's copy of one, declares
// for this address. An example for another method is none for this one.
//
// sent holds the path values of the request that got the 402, which the terms
// usually just echo. The result's source says nothing of who chose the path: see WithPath.
func FromTerms(r terms.Reading, address capability.Address, sent map[string]string) capability.Declared {
	published := r.Input
	if max(len(published.Example), len(published.Schema), len(published.Fields)) > MaxBytes {
		return capability.Declared{Missing: []string{tooLarge}}
	}
	if loose.Parse(published.Example).Get("type").Text() == "mcp" {
		return capability.Declared{Missing: []string{"(an MCP tool call)"}}
	}
	var declared capability.Declared
	for _, d := range descriptions(r, address) {
		d.Path.Example = pathValues(d.Path.Example, sent)
		next := d.Declare(address)
		if next.Missing != nil || next.Input != nil && next.Input.HasFields() {
			return next
		}
		if declared.Input == nil {
			declared = next
		}
	}
	return declared
}

// descriptions returns what the terms say of a request to this address, v2's first.
func descriptions(r terms.Reading, address capability.Address) []Description {
	if r.Input.Method != "" && r.Input.Method != address.Method {
		return nil
	}
	var all []Description
	example := loose.Parse(r.Input.Example)
	schema := loose.Parse(r.Input.Schema)
	fields := loose.Parse(r.Input.Fields)
	if example.Present() || schema.Present() {
		all = append(all, describe(example, schema, address, r.RouteTemplate))
	}
	if fields.Present() {
		v1 := describe(fields, loose.Value{}, address, r.RouteTemplate)
		v1.Prose = true
		all = append(all, v1)
	}
	return all
}

func describe(example, schema loose.Value, address capability.Address, template string) Description {
	slots, whole := schemaSlots(schema)
	part := func(keys []string) Part { return Part{example.Any(keys...), slots.Any(keys...)} }
	d := Description{Path: part(pathKeys), Query: part(queryKeys), Headers: part(headerKeys), Body: part(bodyKeys)}
	main := &d.Body
	if address.Method == http.MethodGet || address.Method == http.MethodDelete {
		main = &d.Query
	}
	main.Schema = main.Schema.Or(whole).Or(example.Any("inputSchema", "schema"))
	if beside := example.Get("example"); main.Example.Empty() && !main.Example.IsText() && beside.IsObject() {
		main.Example, d.Guessed = beside, true
	}
	// The SDKs nest the seller's schema whole, so its references start at the slot.
	d.Refs = loose.NewRefs(schema)
	if main.Schema.Any("$defs", "definitions").Present() {
		d.Refs = loose.NewRefs(main.Schema)
	}
	d.Path.Example = renamed(d.Path.Example, template, address)
	switch example.Any("bodyType", "body_type").Text() {
	case "form-data":
		d.MediaType, d.Guessed = Multipart, true // some mean a URL-encoded form by it
	case "multipart-form-data":
		d.MediaType = Multipart
	case "text":
		d.MediaType = "text/plain"
	case "binary":
		d.MediaType = "application/octet-stream"
	}
	return d
}

// schemaSlots returns the schemas of the request's parts. Some sellers put the
// request's own schema where that of the whole extension belongs, which is
// returned as whole.
func schemaSlots(schema loose.Value) (slots, whole loose.Value) {
	input := schema.Get("properties", "input")
	slots = input.Get("properties")
	if slots.Any(infoKeys...).Present() && (slots.Any("method", "type").Present() || describesInfo(schema)) {
		return slots, loose.Value{}
	}
	if describesInfo(schema) {
		return loose.Value{}, input
	}
	return loose.Value{}, schema
}

func describesInfo(schema loose.Value) bool {
	for name, property := range schema.Get("properties").Members() {
		if kind := property.Get("type").Text(); name != "input" && name != "output" || kind != "" && kind != "object" {
			return false
		}
	}
	return true
}
