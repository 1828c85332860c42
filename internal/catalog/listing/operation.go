package listing

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

var componentRef = regexp.MustCompile(`"\$ref"\s*:\s*"#\\?/components\\?/schemas\\?/([\w.-]+)`)

// request describes the operation's parameters and body.
func (o operation) request() inputs.Description {
	d := inputs.Description{Refs: o.refs, Work: o.work}
	byPlace := map[string]map[string]loose.Value{"path": {}, "query": {}, "header": {}}
	// An operation's own parameter replaces its path's.
	for _, p := range slices.AppendSeq(slices.Collect(o.follow(o.item.Get("parameters")).Items()), o.Get("parameters").Items()) {
		p = o.follow(p)
		if place := byPlace[p.Get("in").Text()]; place != nil {
			place[p.Get("name").Text()] = p
		}
	}
	d.Path = o.part(byPlace["path"])
	d.Query = o.part(byPlace["query"])
	d.Headers = o.part(byPlace["header"])

	body := o.follow(o.Get("requestBody"))
	for mediaType, content := range body.Get("content").Members() {
		mediaType = essence(mediaType)
		if d.MediaType == "" || mediaType == inputs.JSON {
			d.MediaType, d.Body = mediaType, inputs.Part{Example: o.example(content), Schema: content.Get("schema")}
		}
	}
	return d
}

// part writes parameters as the example and the schema of one object.
func (o operation) part(parameters map[string]loose.Value) inputs.Part {
	example := map[string]json.RawMessage{}
	schema := struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}{map[string]json.RawMessage{}, []string{}}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		p := parameters[name]
		schema.Properties[name] = p.Get("schema").Raw()
		if value := o.example(p); value.Present() {
			example[name] = value.Raw()
		}
		if p.Get("required").IsTrue() {
			schema.Required = append(schema.Required, name)
		}
	}
	return inputs.Part{Example: loose.Parse(loose.Encode(example)), Schema: loose.Parse(loose.Encode(schema))}
}

func (o operation) example(holder loose.Value) loose.Value {
	for _, named := range holder.Get("examples").Members() {
		return o.follow(named).Get("value")
	}
	return holder.Get("example")
}

func essence(mediaType string) string {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// outputSchema returns the schema that every successful answer must meet, with
// the components that it refers to. If the operation may answer in several
// ways, or the schema might fail an honest answer, it returns nil.
func (o operation) outputSchema() json.RawMessage {
	var schemas []loose.Value
	for status, response := range o.Get("responses").Members() {
		if !strings.HasPrefix(status, "2") || status == "202" { // a 202 is followed to its end
			continue
		}
		content := o.follow(response).Get("content")
		if content.Empty() {
			return nil
		}
		for mediaType, media := range content.Members() {
			if !strings.HasSuffix(essence(mediaType), "json") || strings.HasSuffix(mediaType, "ndjson") {
				return nil
			}
			schemas = append(schemas, media.Get("schema"))
		}
	}
	schemas = slices.CompactFunc(schemas, func(a, b loose.Value) bool { return a.String() == b.String() })
	if len(schemas) != 1 {
		return nil
	}
	bundle := o.bundle(schemas[0])
	// A required property that is writeOnly is never in an answer.
	if _, err := terms.CompileSchema(bundle); err != nil || strings.Contains(string(bundle), `"writeOnly":true`) {
		return nil
	}
	return bundle
}

func (o operation) bundle(schema loose.Value) json.RawMessage {
	components, size := map[string]json.RawMessage{}, 0
	for queue := []loose.Value{schema}; len(queue) > 0; queue = queue[1:] {
		size += queue[0].Size()
		if size > 4*terms.MaxSchemaBytes { // indenting is not counted in the end
			return nil
		}
		// A schema is kept and compiled, which costs more than reading it.
		*o.work += 8 * queue[0].Size()
		for _, match := range componentRef.FindAllStringSubmatch(queue[0].String(), -1) {
			if _, have := components[match[1]]; !have {
				component := o.refs.Find("#/components/schemas/" + match[1])
				components[match[1]] = component.Raw()
				queue = append(queue, component)
			}
		}
	}
	fields := schema.Fields()
	if len(components) > 0 {
		fields["components"] = loose.Encode(map[string]map[string]json.RawMessage{"schemas": components})
	}
	return loose.Encode(fields)
}
