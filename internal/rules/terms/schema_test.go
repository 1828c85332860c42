package terms

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validations each hold a schema, a document that meets it, and one that does not.
var validations = [][3]string{
	{`{"required":["a"],"properties":{"a":{"type":"integer"}}}`, `{"a":1.0}`, `{"a":1.5}`},
	{`{"properties":{"a":{"type":"string","nullable":true}}}`, `{"a":null}`, `{"a":1}`},
	{`{"properties":{"a":{"type":"string","format":"email"}}}`, `{"a":"no address"}`, `{"a":[]}`},
	{`{"patternProperties":{"^x":true},"additionalProperties":false}`, `{"xa":1}`, `{"a":1}`},
	{`{"propertyNames":{"maxLength":1},"minProperties":1}`, `{"é":1}`, `{"ab":1}`},
	{`{"dependentRequired":{"a":["b"]},"dependentSchemas":{"c":{"required":["a"]}}}`, `{"a":1,"b":1,"c":1}`, `{"c":1}`},
	{`{"allOf":[{"properties":{"a":true}}],"unevaluatedProperties":false}`, `{"a":1}`, `{"a":1,"b":1}`},
	{`{"prefixItems":[{"const":1}],"items":{"type":"string"},"maxItems":3}`, `[1,"a"]`, `[1,2]`},
	{`{"contains":{"type":"null"},"minContains":2,"unevaluatedItems":{"const":0}}`, `[null,0,null]`, `[null,1,null]`},
	{`{"uniqueItems":true}`, `[{"a":1},{"a":"1"}]`, `[{"a":1,"b":2},{"b":2,"a":1.0}]`},
	{`{"enum":[9007199254740993,[true]]}`, `9007199254740993`, `9007199254740992`},
	{`{"multipleOf":0.01,"exclusiveMinimum":0,"maximum":1e2}`, `0.07`, `0.075`},
	{`{"pattern":"^[a-z]+\\d$","minLength":2}`, `"ab1"`, `"ab"`},
	{`{"oneOf":[{"minimum":1},{"maximum":5}]}`, `9`, `3`},
	{`{"if":{"const":1},"then":false,"else":{"not":{"anyOf":[{"const":2},{"const":3}]}}}`, `4`, `3`},
	{`{"$defs":{"n":{"required":["v"],"properties":{"next":{"$ref":"#/$defs/n"}}}},"$ref":"#/$defs/n"}`, `{"v":1,"next":{"v":2}}`,
		`{"v":1,"next":{}}`},
	{`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"const":1}],"additionalItems":false}`, `[1]`, `[1,1]`},
	{`{"type":"string","pattern":"^(?!a)"}`, `"a pattern that Go can't run decides nothing"`, `1`},
	{`{"required":["a"]}`, "\ufeff{\"a\":1}\n", `{"a":1`},
}

func TestValidate(t *testing.T) {
	for _, v := range validations {
		s, err := CompileSchema([]byte(v[0]))
		if err != nil {
			t.Errorf("%s: %v", v[0], err)
			continue
		}
		if good, bad := s.Validate([]byte(v[1])), s.Validate([]byte(v[2])); good != nil || !errors.As(bad, new(*InvalidError)) {
			t.Errorf("%s: %v, and %v", v[0], good, bad)
		}
	}
}

func TestSchemasThatAreNotEnforced(t *testing.T) {
	for schema, says := range map[string]string{
		`{"type":"object","description":"Tides","properties":{}}`:    "bare type",
		`{"$ref":"https://a.test/tides.json"}`:                       "another document",
		`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`:    "another document",
		`{"required":["a"],"properties":{"a":{"$ref":"#/$defs/b"}}}`: "to nothing",
		`{"required":"a"}`: "/required",
	} {
		if _, err := CompileSchema([]byte(schema)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v, want %s", schema, err, says)
		}
	}
}

func nested(open, inner, shut string, n int) string {
	return strings.Repeat(open, n) + inner + strings.Repeat(shut, n)
}

func repeated(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

// chain is a schema of n definitions, each of which refers to the next so many times.
func chain(n, times int) string {
	var defs strings.Builder
	for i := range n {
		fmt.Fprintf(&defs, `"%d":{"allOf":%s},`, i, repeated(fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i+1), times))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s"%d":{"minItems":0,"items":{"$ref":"#"}}}}`, &defs, n)
}

func TestSchemaLimits(t *testing.T) {
	for _, tt := range []struct {
		unit   string
		most   int
		schema func(n int) string
	}{
		{"bytes", MaxSchemaBytes, func(n int) string { return `{"const":"` + strings.Repeat("a", n-len(`{"const":""}`)) + `"}` }},
		{"levels", maxSchemaDepth, func(n int) string { return nested(`{"items":`, `{"minItems":1}`, "}", n-1) }},
		{"values", maxSchemaValues, func(n int) string { return `{"const":` + repeated("0", n-2) + "}" }},
		{"subschemas", maxSubschemas, func(n int) string { return `{"minItems":1,"allOf":` + repeated("true", n-1) + "}" }},
		{"digits", maxNumberDigits, func(n int) string { return `{"maximum":` + strings.Repeat("9", n) + "}" }},
	} {
		t.Run(tt.unit, func(t *testing.T) {
			if _, err := CompileSchema([]byte(tt.schema(tt.most))); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			past := tt.schema(tt.most + 1)
			if _, err := CompileSchema([]byte(past)); !errors.Is(err, ErrTooCostly) ||
				!strings.HasSuffix(err.Error(), fmt.Sprint(tt.most, " ", tt.unit)) {
				t.Errorf("past the limit: %v", err)
			}
			r := Read(http.StatusPaymentRequired, nil, []byte(`{"x402Version":1,"accepts":[{"outputSchema":{"type":"array",`+past[1:]+`}]}`))
			if r.Version != 1 || r.OutputSchema != nil || !reflect.DeepEqual(r.Codes(), []string{NoSupportedRail}) {
				t.Errorf("our limit is not the seller's defect: %v", r.Codes())
			}
		})
	}
}

func TestValidationLimits(t *testing.T) {
	for _, tt := range []struct{ name, schema, document, says string }{
		{"a large honest answer", `{"items":{"required":["a"],"properties":{"a":{"minimum":0}}}}`, repeated(`{"a":1}`, 50_000), ""},
		{"the deepest document", `{"minItems":0,"items":{"$ref":"#"}}`, nested("[", "", "]", maxDocumentDepth), ""},
		{"too deep", `{"minItems":1}`, nested("[", "", "]", maxDocumentDepth+1), "256 levels"},
		{"too deep for the parser", `{"minItems":1}`, nested("[", "", "]", 20_000), "256 levels"},
		{"too long", `{"minItems":1}`, strings.Repeat(" ", maxDocumentBytes+1), "33554432 bytes"},
		{"too many values", `{"minItems":1}`, repeated("0", maxDocumentValues), "2000000 values"},
		{"a number too wide to compare", `{"multipleOf":3}`, "1e999999999", "1000 digits"},
		{"references that double the work", chain(40, 2), "[]", "10000000 steps"},
		{"references that pile up", chain(40, 1), nested("[", "", "]", 100), "2048"},
		{"a costly pattern on long text", `{"pattern":"(a?){1000}b"}`, `"` + strings.Repeat("a", 1<<20) + `"`, "10000000 steps"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s, err := CompileSchema([]byte(tt.schema))
			if err != nil {
				t.Fatal(err)
			}
			err = s.Validate([]byte(tt.document))
			if tt.says == "" && err != nil || tt.says != "" && (!errors.Is(err, ErrTooCostly) || !strings.Contains(err.Error(), tt.says)) {
				t.Errorf("%v, want %q", err, tt.says)
			}
		})
	}
}

// Our own walk of a schema must never fail a document that the library's passes.
func FuzzValidate(f *testing.F) {
	for _, v := range validations {
		f.Add([]byte(v[0]), []byte(v[1]))
		f.Add([]byte(v[0]), []byte(v[2]))
	}
	f.Fuzz(func(t *testing.T, schema, document []byte) {
		s, err := CompileSchema(schema)
		if _, again := CompileSchema(schema); fmt.Sprint(err) != fmt.Sprint(again) {
			t.Fatalf("two compilations differ: %v and %v", err, again)
		}
		if err != nil {
			return
		}
		err = s.Validate(document)
		if again := s.Validate(document); !reflect.DeepEqual(err, again) {
			t.Fatalf("two validations differ: %v and %v", err, again)
		}
		// The library has no limits, and is given no patterns that it can run.
		if errors.Is(err, ErrTooCostly) || bytes.Contains(schema, []byte("pattern")) || longExponent.Match(document) {
			return
		}
		value, unreadable := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		if unreadable == nil && err != nil && s.root.Validate(value) == nil {
			t.Errorf("the library passes what we fail: %v", err)
		}
	})
}

var longExponent = regexp.MustCompile(`[eE][-+]?\d{4}`)
