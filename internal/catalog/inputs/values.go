package inputs

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// maxDraftBytes bounds what is stored of a request that lacks values.
const maxDraftBytes = 32 << 10

// Values are what the operator has given for field names, in any letter case.
type Values map[string]string

// NewValues reads the setting catalog.values.
func NewValues(written map[string]config.FieldValue) Values {
	values := Values{}
	for name, value := range written {
		values[strings.ToLower(name)] = string(value)
	}
	return values
}

// Complete returns the declaration with these values in the fields that lack one. The input then counts
// as our choice. If any field is still left without a value, it returns the declaration as it is.
func (v Values) Complete(d capability.Declared, address capability.Address) capability.Declared {
	if len(v) == 0 || !CanComplete(d) {
		return d
	}
	path, noPath := v.fill(d.Draft.Path)
	query, noQuery := v.fill(d.Draft.Query)
	body, noBody := v.fill(d.Draft.Body)
	if len(noPath)+len(noQuery)+len(noBody) > 0 {
		return d
	}
	var b builder
	in := capability.Input{Query: b.form(query), Headers: d.Draft.Headers}
	for _, f := range path {
		in.Path = with(in.Path, f.name, f.value.String())
	}
	in.ContentType, in.Body = b.encode(body, cmp.Or(d.Draft.MediaType, JSON))
	if len(body) == 0 {
		in.ContentType, in.Body = d.Draft.MediaType, d.Draft.WholeBody
	}
	if target, unfilled := address.Expand(in); len(unfilled) > 0 || len(target) > maxTargetBytes || len(in.Body) > MaxBytes {
		return d
	}
	return Listed(capability.Declared{Input: &in, Vetted: true, OutputSchema: d.OutputSchema}, false)
}

// CanComplete reports whether values for field names could supply all that a declaration lacks.
func CanComplete(d capability.Declared) bool {
	if d.Draft == nil || len(d.Missing) == 0 {
		return false
	}
	_, blank := Values{}.fill(slices.Concat(d.Draft.Path, d.Draft.Query, d.Draft.Body))
	return !slices.ContainsFunc(d.Missing, func(name string) bool { return !slices.Contains(blank, name) })
}

// Wanted names, in lower case, the fields of a draft for which there is no value that fits.
func (v Values) Wanted(d capability.Draft) []string {
	_, names := v.fill(slices.Concat(d.Path, d.Query, d.Body))
	for i, name := range names {
		names[i] = strings.ToLower(name)
	}
	return tidy(names)
}

// InPath reports whether an input's path holds one of these values.
func (v Values) InPath(in capability.Input) bool {
	for name, value := range in.Path {
		if value == v[strings.ToLower(name)] {
			return true
		}
	}
	return false
}

func (v Values) fill(drafted []capability.DraftField) (fields []field, blank []string) {
	for _, f := range drafted {
		value := loose.Parse([]byte(f.Value))
		if text, given := v[strings.ToLower(f.Name)]; given && f.Value == "" {
			value = fit(text, f.Schema)
		}
		if f.Value == "" && !value.Present() {
			blank = append(blank, f.Name)
		}
		fields = append(fields, field{f.Name, value})
	}
	return fields, blank
}

// fit returns the first reading of a text that a schema accepts: as a string, as JSON, or as a list of one of those.
// It returns the absent value if there is none, or if the schema can't be checked.
func fit(text, schema string) loose.Value {
	compiled, err := terms.Current.CompileAnySchema([]byte(schema))
	if err != nil || !meetsFormats(text, loose.Parse([]byte(schema))) {
		return loose.Value{}
	}
	readings := []json.RawMessage{loose.Encode(text)}
	if json.Valid([]byte(text)) {
		readings = append(readings, json.RawMessage(text))
	}
	for _, item := range slices.Clone(readings) {
		readings = append(readings, loose.Encode([]json.RawMessage{item}))
	}
	for _, reading := range readings {
		if compiled.Validate(reading) == nil {
			return loose.Parse(reading)
		}
	}
	return loose.Value{}
}

var (
	// checkedFormats are those that the validator knows. It would pass any other, so no value is used for one.
	checkedFormats = []string{
		"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "iri", "iri-reference", "json-pointer", "regex", "time",
		"uri", "uri-reference", "uri-template", "uuid",
	}
	// numberFormats say no more than the type does.
	numberFormats = []string{"int32", "int64", "float", "double"}
)

// meetsFormats holds a text to every format that a schema names, at any depth.
func meetsFormats(text string, schema loose.Value) bool {
	return !holds("", schema, 0, func(key string, v loose.Value, _ int) bool {
		return key == "format" && v.IsText() && !slices.Contains(numberFormats, v.Text()) && !hasFormat(text, v.Text())
	})
}

func hasFormat(text, format string) bool {
	const location = "https://schema.invalid/format"
	if format == "url" {
		format = "uri"
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if !slices.Contains(checkedFormats, format) || compiler.AddResource(location, map[string]any{"format": format}) != nil {
		return false
	}
	schema, err := compiler.Compile(location)
	return err == nil && schema.Validate(text) == nil
}

// namedType finds the type in a placeholder such as "integer" or "How many days (number)".
var namedType = regexp.MustCompile(`(?i)(?:^(?:an? |optional |required )*|[(<])(string|number|integer|boolean|object|array)\b`)

// blank describes a field that has no value. standIn is what the example has in its place, if anything.
func (b *builder) blank(name string, schema, standIn loose.Value) capability.DraftField {
	schema = b.resolve(schema)
	rules := schema.Fields()
	for _, annotation := range []string{"description", "title", "example", "examples", "default"} {
		delete(rules, annotation)
	}
	// These are how x402 v1 describes a field.
	if schema.Get("required").IsBool() {
		delete(rules, "required")
	}
	for theirs, standard := range map[string]string{"options": "enum", "min": "minimum", "max": "maximum"} {
		if rule, found := rules[theirs]; found {
			rules[standard] = rule
		}
	}
	switch named := namedType.FindStringSubmatch(standIn.Text()); {
	case schema.Get("type").Present():
	case named != nil:
		rules["type"] = loose.Encode(strings.ToLower(named[1]))
	case standIn.IsList():
		rules["type"] = loose.Encode("array")
	case standIn.IsObject() && !isDescription(standIn, b.prose):
		rules["type"] = loose.Encode("object")
	}
	return capability.DraftField{Name: name, Schema: string(loose.Encode(rules))}
}

// takeDraft returns the fields of the part that was read last, with those that have no value.
func (b *builder) takeDraft() []capability.DraftField {
	drafted := b.drafted
	b.drafted = nil
	return drafted
}

func (b *builder) noteDraft(fields []field) {
	for _, f := range fields {
		b.drafted = append(b.drafted, capability.DraftField{Name: f.name, Value: cmp.Or(string(f.value.Raw()), "null")})
	}
}
