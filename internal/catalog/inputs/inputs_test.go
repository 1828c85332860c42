package inputs_test

import (
	"encoding/json"
	"fmt"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/rules/terms"
)

// slots writes a Bazaar schema as the SDKs do.
func slots(parts string) string {
	return `{"type":"object","properties":{"input":{"type":"object","properties":{"method":{"type":"string"},` + parts +
		`}}},"required":["input"]}`
}

type published struct {
	request, example, schema, fields, template string
	// sent holds the path values of the request that got these terms.
	sent map[string]string
}

func (p published) declare(t testing.TB) (capability.Address, capability.Declared) {
	address, reading := p.read(t)
	return address, inputs.FromTerms(reading, address, p.sent)
}

func (p published) read(t testing.TB) (capability.Address, terms.Reading) {
	method, path, _ := strings.Cut(p.request, " ")
	address, err := capability.Parse(method, "https://a.test"+path)
	if err != nil {
		t.Fatal(err)
	}
	var named struct{ Method string }
	_ = json.Unmarshal([]byte(p.example+p.fields), &named)
	return address, terms.Reading{RouteTemplate: p.template, Input: terms.Input{
		Method: named.Method, Example: []byte(p.example), Schema: []byte(p.schema), Fields: []byte(p.fields),
	}}
}

// outcome is the source, target, headers and body, or what is missing.
func (p published) outcome(t testing.TB) string {
	address, d := p.declare(t)
	if d.Missing != nil {
		return "missing " + strings.Join(d.Missing, ",")
	}
	if d.Input == nil {
		return "nothing"
	}
	target, _ := address.Expand(*d.Input)
	out := string(d.Input.Source) + " " + strings.TrimPrefix(target, "https://a.test")
	if d.Input.Headers != nil {
		out += " " + fmt.Sprint(d.Input.Headers)
	}
	return strings.TrimSpace(out + " " + d.Input.Body)
}

var cases = []struct {
	name string
	published
	want string
}{
	{"terms that say nothing", published{request: "GET /x"}, "nothing"},
	{"an empty example is none", published{request: "POST /x", example: `{"method":"POST","bodyType":"json","body":{}}`,
		schema: slots(`"body":{"properties":{}}`)}, "nothing"},
	{"query example", published{request: "GET /x", example: `{"queryParams":{"city":"São Paulo","days":3,"metric":true}}`},
		"example /x?city=S%C3%A3o+Paulo&days=3&metric=true"},
	{"a body keeps its order and digits",
		published{request: "POST /x", example: `{"body":{"z": 12345678901234567890, "a":"<p>hi</p>","n":null}}`},
		`example /x {"z":12345678901234567890,"a":"<p>hi</p>","n":null}`},
	{"a list as a body", published{request: "POST /x", example: `{"body":[1, 2]}`}, "example /x [1,2]"},
	{"a body written as a string", published{request: "POST /x", example: `{"body":"{\"a\": 1}"}`}, `example /x {"a":1}`},
	{"a text body", published{request: "POST /x", example: `{"bodyType":"text","body":"high tide"}`}, "example /x high tide"},
	{"a binary body can't be written", published{request: "POST /x", example: `{"bodyType":"binary","body":"AAAA"}`}, "missing body"},
	{"another method's example", published{request: "GET /x", example: `{"method":"POST","queryParams":{"a":1}}`}, "nothing"},
	{"a GET drops the body and so the blame", published{request: "GET /x", example: `{"queryParams":{"a":1},"body":{"b":2}}`},
		"schema /x?a=1"},
	{"an MCP tool", published{request: "POST /mcp", example: `{"type":"mcp","toolName":"tide"}`}, "missing (an MCP tool call)"},
	{"a list in a query is our spelling", published{request: "GET /x", example: `{"queryParams":{"id":[1,2]}}`}, "schema /x?id=1&id=2"},

	{"path example", published{request: "GET /ports/:id", example: `{"pathParams":{"id":"a/b"}}`}, "example /ports/a%2Fb"},
	{"our own template echoed", published{request: "GET /ports/:id", example: `{"pathParams":{"id":":id"}}`}, "missing id"},
	{"a path value is unescaped",
		published{request: "GET /rates/:key", example: `{"pathParams":{"key":"BTC%2CETH"}}`}, "example /rates/BTC%2CETH"},
	{"an echo of an escape",
		published{request: "GET /rates/:key", example: `{"pathParams":{"key":"5%2525"}}`,
			sent: map[string]string{"key": "5%25"}}, "example /rates/5%2525"},
	{"an echo that the server unescaped",
		published{request: "GET /rates/:key", example: `{"pathParams":{"key":"5%25"}}`,
			sent: map[string]string{"key": "5%25"}}, "example /rates/5%2525"},
	{"a query example beside no path",
		published{request: "GET /ports/:id", example: `{"queryParams":{"a":1}}`,
			sent: map[string]string{"id": "7"}}, "example /ports/7?a=1"},
	{"an echo of a URL's own segment",
		published{request: "GET /ports/7", example: `{"pathParams":{"id":"7"},"queryParams":{"a":1}}`}, "schema /ports/7?a=1"},
	{"a dot segment", published{request: "GET /ports/:id", example: `{"pathParams":{"id":".."}}`}, "missing id"},
	{"another name for the parameter", published{request: "GET /ports/:port", template: "/ports/:id", example: `{"pathParams":{"id":7}}`},
		"example /ports/7"},
	{"path default", published{request: "GET /ports/:id", schema: slots(`"pathParams":{"properties":{"id":{"default":7}}}`)},
		"schema /ports/7"},
	{"a concrete URL needs no path value", published{request: "GET /ports/7", schema: slots(`"pathParams":{"required":["id"]}`)}, "nothing"},
	{"a URL with its own path value", published{request: "GET /ports/8", example: `{"pathParams":{"id":7},"queryParams":{"a":1}}`},
		"schema /ports/8?a=1"},
	{"a URL with its own query value", published{request: "GET /x?city=Rome", example: `{"queryParams":{"city":"Oslo","a":1}}`},
		"schema /x?city=Rome&a=1"},
	{"the URL supplies what is required", published{request: "GET /x?city=Rome", schema: slots(`"queryParams":{"required":["city"]}`)},
		"nothing"},

	{"a GET's example under body", published{request: "GET /x", example: `{"queryParams":{},"body":{"b":2}}`}, "schema /x?b=2"},
	{"a GET's v1 fields under body",
		published{request: "GET /x", fields: `{"bodyFields":{"b":{"type":"string","required":true}}}`}, "missing b"},
	{"a GET's example under body, with its schema under query",
		published{request: "GET /x", example: `{"body":{"b":2}}`,
			schema: slots(`"queryParams":{"properties":{"b":{}}}`)}, "schema /x?b=2"},
	{"a POST's example under query",
		published{request: "POST /x", example: `{"queryParams":{"a":1,"b":2}}`,
			schema: slots(`"body":{"properties":{"b":{}}}`)}, `schema /x?a=1 {"b":2}`},
	{"a POST that does take a query",
		published{request: "POST /x", example: `{"queryParams":{"b":2}}`,
			schema: slots(`"queryParams":{"properties":{"b":{}}},"body":{"properties":{"b":{}}}`)}, "example /x?b=2"},
	{"a required field that the path has",
		published{request: "GET /ports/:name", example: `{"pathParams":{"name":"ald"}}`,
			schema: slots(`"queryParams":{"required":["name"]}`)}, "schema /ports/ald?name=ald"},
	{"a path value under query",
		published{request: "GET /ports/:id", example: `{"pathParams":{"id":":id"},"queryParams":{"id":7}}`}, "schema /ports/7?id=7"},
	{"a placeholder elsewhere is no value",
		published{request: "POST /x", example: `{"queryParams":{"b":"string"}}`,
			schema: slots(`"body":{"required":["b"]}`)}, "missing b"},
	{"an example under the key example",
		published{request: "GET /x", example: `{"queryParams":{"example":"{\"q\": \"tide\"}"}}`}, "schema /x?q=tide"},
	{"a field that is called example",
		published{request: "POST /x", example: `{"body":{"example":{"a":1}}}`,
			schema: slots(`"body":{"properties":{"example":{"type":"object"}}}`)}, `example /x {"example":{"a":1}}`},
	{"an example beside the parts", published{request: "POST /x", example: `{"example":{"a":1}}`}, `schema /x {"a":1}`},
	{"a schema beside the parts", published{request: "GET /x", example: `{"inputSchema":{"required":["a"]}}`}, "missing a"},

	{"const, default, examples and enum",
		published{request: "POST /x",
			schema: slots(`"body":{"required":["a","b","c","d"],"properties":{"a":{"const":false},"b":{"default":0},` +
				`"c":{"examples":["string","x"]},"d":{"enum":[null,"y"]},"e":{"default":1}}}`)}, `schema /x {"a":false,"b":0,"c":"x","d":"y"}`},
	{"a type is no value",
		published{request: "GET /x",
			schema: slots(`"queryParams":{"required":["q","n"],"properties":{"q":{"type":"string"},"n":{"type":"integer","minimum":1}}}`)},
		"missing n,q"},
	{"a completed example is ours", published{request: "GET /x", example: `{"queryParams":{"a":1}}`,
		schema: slots(`"queryParams":{"required":["a","b"],"properties":{"b":{"default":2}}}`)}, "schema /x?a=1&b=2"},
	{"nested objects, lists and references",
		published{request: "POST /x",
			schema: slots(`"body":{"$defs":{"m":{"required":["role"],"properties":{"role":{"enum":["user"]}}}},` +
				`"required":["ms"],"properties":{"ms":{"type":"array","minItems":2,"items":{"$ref":"#/$defs/m"}}}}`)},
		`schema /x {"ms":[{"role":"user"},{"role":"user"}]}`},
	{"the branch that has a value",
		published{request: "POST /x",
			schema: slots(`"body":{"oneOf":[{"required":["url"]},{"required":["id"],"properties":{"id":{"const":1}}}]}`)}, `schema /x {"id":1}`},
	{"allOf", published{request: "POST /x", schema: slots(`"body":{"allOf":[{"required":["a"]},{"properties":{"a":{"default":1}}}]}`)},
		`schema /x {"a":1}`},
	{"a ring of references",
		published{request: "POST /x",
			schema: slots(`"body":{"$defs":{"n":{"required":["n"],"properties":{"n":{"$ref":"#/$defs/n"}}}},` +
				`"required":["n"],"properties":{"n":{"$ref":"#/$defs/n"}}}`)}, "missing n"},
	{"a body described elsewhere", published{request: "POST /x", schema: slots(`"body":{"$ref":"https://a.test/schema.json"}`)},
		"missing body"},
	{"the request's schema in the extension's place", published{request: "POST /x",
		schema: `{"required":["input"],"properties":{"input":{"type":"string","default":"hi"}}}`}, `schema /x {"input":"hi"}`},
	{"examples where nothing is required", published{request: "GET /x",
		schema: slots(`"queryParams":{"properties":{"q":{"examples":["tide"]},"page":{"default":1}}}`)}, "schema /x?q=tide"},

	{"a placeholder with no schema", published{request: "GET /x", example: `{"queryParams":{"q":"string","n":1}}`}, "missing q"},
	{"an optional placeholder is left out", published{request: "GET /x", example: `{"queryParams":{"q":"string","n":1}}`,
		schema: slots(`"queryParams":{"required":["n"]}`)}, "schema /x?n=1"},
	{"a placeholder deep in a body", published{request: "POST /x", example: `{"body":{"ms":[{"content":"<your text>"}]}}`}, "missing ms"},
	{"a listed value is no placeholder", published{request: "GET /x", example: `{"queryParams":{"as":"string"}}`,
		schema: slots(`"queryParams":{"properties":{"as":{"enum":["number","string"]}}}`)}, "example /x?as=string"},
	{"a schema that is the input",
		published{request: "POST /x", example: `{"body":{"shape":{"type":"object","properties":{"a":{"type":"string"}}}}}`,
			schema: slots(`"body":{"properties":{"shape":{"type":"object"}}}`)},
		`example /x {"shape":{"type":"object","properties":{"a":{"type":"string"}}}}`},
	{"an empty required value",
		published{request: "GET /x", example: `{"queryParams":{"q":""}}`, schema: slots(`"queryParams":{"required":["q"]}`)}, "missing q"},

	{"framing and payment headers",
		published{request: "GET /x",
			example: `{"headers":{"Host":"b.test","Content-Length":"9","X-PAYMENT":"<payment>","Payment-Signature":"a","X-Units":"m"}}`,
			schema:  slots(`"headers":{"required":["X-PAYMENT"]}`)}, "example /x map[X-Units:m]"},
	{"a key that we don't have", published{request: "GET /x", example: `{"headers":{"Authorization":"Bearer <your key>"}}`},
		"missing Authorization"},
	{"a header with a line break", published{request: "GET /x", example: `{"headers":{"X-A":"a\r\nX-B: b"}}`}, "missing X-A"},

	{"v1 values", published{request: "GET /x", fields: `{"method":"GET","query_params":{"port":"Aldport"}}`}, "example /x?port=Aldport"},
	{"v1 words may be a description", published{request: "POST /x", fields: `{"bodyParams":{"port":"New York"}}`},
		`schema /x {"port":"New York"}`},
	{"v1 descriptions", published{request: "GET /x",
		fields: `{"queryParams":{"where":"City name","q":"What to search for","n":"Page size (optional)"}}`}, "missing q,where"},
	{"v1 types in two words",
		published{request: "GET /x", fields: `{"queryParams":{"port":"string value","days":"integer value"}}`}, "missing days,port"},
	{"v1 descriptions within a field",
		published{request: "POST /x", fields: `{"body":{"range":{"from":{"type":"number"}},"sort":"asc|desc",
			"portCode":"Code given by the UN"}}`},
		"missing portCode,range,sort"},
	{"v1 field map with keys of its own",
		published{request: "GET /x", fields: `{"queryParams":{"n":{"type":"integer","unit":"days","example":3}}}`}, "schema /x?n=3"},
	{"a description repeated as the example",
		published{request: "GET /x", example: `{"queryParams":{"q":"Where to look"}}`,
			schema: slots(`"queryParams":{"properties":{"q":{"description":"Where to look"}}}`)}, "missing q"},
	{"a prompt that reads like a description",
		published{request: "POST /x", example: `{"body":{"prompt":"The history of Rome"}}`}, `example /x {"prompt":"The history of Rome"}`},
	{"v1 field maps", published{request: "POST /x",
		fields: `{"bodyFields":{"a":{"type":"string","required":true,"enum":["x"]},"b":{"type":"number"}}}`}, `schema /x {"a":"x"}`},
	{"v1 required field", published{request: "POST /x",
		fields: `{"body_fields":{"a":{"type":"string","required":true,"description":"A port"}}}`}, "missing a"},
	{"v1 schema as the body", published{request: "POST /x",
		fields: `{"body":{"type":"object","required":["a"],"properties":{"a":{"default":1}}}}`}, `schema /x {"a":1}`},
	{"v1 path", published{request: "GET /ports/:id", fields: `{"pathParams":{"id":"7"}}`}, "example /ports/7"},
}

func TestFromTerms(t *testing.T) {
	for _, tt := range cases {
		t.Run(tt.name, func(t *testing.T) {
			if got := tt.outcome(t); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestPlaceholders(t *testing.T) {
	for want, values := range map[bool][]string{
		true: {"string value", "integer parameter", "an integer", "optional string", "array of strings",
			"Port code (string, required)", "example", "search query",
			"string", "String", "string (required)", "number[]", "<your key>", "{city}", "{{city}}", "${KEY}", "[address]", ":id", "%3Aid",
			"YOUR_API_KEY", "your wallet address", "0xYourWallet", "text_here", "xxx", "0x...", "0x12ab…ff", "...", "https://...",
			"data:image/png;base64,...", "https://a.test/<id>"},
		false: {"number one", "object storage", "Paris (France)", "example.com", "search engines",
			"Aldport", "https://example.com", "<b>bold</b>", "string theory", "Once upon a time...", "0x12ab",
			"x", "your majesty", "12:30", "[1,2]", `{"a":1}`, "text"},
	} {
		for _, value := range values {
			quoted, _ := json.Marshal(value)
			_, d := published{request: "GET /x", example: `{"queryParams":{"q":` + string(quoted) + `}}`}.declare(t)
			if got := d.Input == nil; got != want {
				t.Errorf("%q taken for a placeholder: %t", value, got)
			}
		}
	}
}

func TestLeftOut(t *testing.T) {
	page := published{request: "POST /x", fields: `{"bodyFields":{"page":{"type":"string"}}}`}
	query := published{request: "GET /x", example: `{"queryParams":{"a":1}}`, schema: slots(`"queryParams":{"properties":{"a":{},"b":{}}}`)}
	_, form := published{request: "POST /x", example: `{"bodyType":"form-data","body":{"page":"one"}}`}.declare(t)
	for _, tt := range []struct {
		name  string
		terms published
		in    capability.Input
		want  bool
	}{
		{name: "an optional v1 field", terms: page, want: true},
		{name: "another field in its place", terms: page, in: capability.Input{Body: `{"pages":1}`}, want: true},
		{name: "sent as JSON", terms: page, in: capability.Input{Body: `{"page":"one"}`}},
		{name: "sent as a form", terms: page, in: capability.Input{ContentType: inputs.Form, Body: "page=one"}},
		{name: "sent as multipart", terms: page, in: *form.Input},
		{name: "an optional v2 field", terms: query, in: capability.Input{Query: map[string][]string{"a": {"1"}}}, want: true},
		{name: "every v2 field", terms: query, in: capability.Input{Query: map[string][]string{"a": {"1"}, "b": {"2"}}}},
		{name: "the URL has it", terms: published{request: "GET /x?a=2", example: query.example}},
		{name: "a header", terms: published{request: "GET /x", fields: `{"headerFields":{"X-Url":{"type":"string"}}}`}, want: true},
		{name: "the payment's header is no field", terms: published{request: "GET /x", fields: `{"headerFields":{"X-PAYMENT":"string"}}`}},
		{name: "a bare object is no excuse",
			terms: published{request: "POST /x", example: `{"body":{}}`, schema: slots(`"body":{"type":"object"}`)}},
		{name: "nor is an empty v1 schema", terms: published{request: "POST /x", fields: `{"body":{"type":"object","properties":{}}}`}},
		{name: "nor are terms that say nothing", terms: published{request: "POST /x"}},
	} {
		address, reading := tt.terms.read(t)
		if got := inputs.LeftOut(reading, address, tt.in); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
}

func TestFormIsReadableAndTheSameEachTime(t *testing.T) {
	p := published{request: "POST /x", example: `{"bodyType":"form-data","body":{"port":"Aldport","days":2}}`}
	_, d := p.declare(t)
	_, params, _ := mime.ParseMediaType(d.Input.ContentType)
	form, err := multipart.NewReader(strings.NewReader(d.Input.Body), params["boundary"]).ReadForm(1 << 20)
	if first := p.outcome(t); err != nil || fmt.Sprint(form.Value) != "map[days:[2] port:[Aldport]]" || p.outcome(t) != first {
		t.Errorf("form %v, %v", form, err)
	}
}

func TestLimits(t *testing.T) {
	var defs []string
	for i := range 10 {
		ref := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		defs = append(defs,
			fmt.Sprintf(`"d%d":{"required":["a","b","c","d","e"],"properties":{"a":%s,"b":%[2]s,"c":%[2]s,"d":%[2]s,"e":%[2]s}}`, i, ref))
	}
	for name, p := range map[string]published{
		"body":   {request: "POST /x", example: `{"body":{"a":"` + strings.Repeat("a", inputs.MaxBytes) + `"}}`},
		"URL":    {request: "GET /x", example: `{"queryParams":{"a":"` + strings.Repeat("a", 9000) + `"}}`},
		"fields": {request: "POST /x", example: `{"body":{` + strings.Repeat(`"a":1,`, 501) + `"b":1}}`},
		"references": {request: "POST /x",
			schema: slots(`"body":{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `,"d10":{"const":1}}}`)},
	} {
		if got := p.outcome(t); got != "missing (an input within the limits)" {
			t.Errorf("%s: %.80s", name, got)
		}
	}
}

// Whatever is published, the result can be sent, stored and read back.
func FuzzFromTerms(f *testing.F) {
	for _, c := range cases {
		f.Add(c.example, c.schema, c.fields)
	}
	f.Fuzz(func(t *testing.T, example, schema, fields string) {
		address, d := published{request: "POST /ports/:id", example: example, schema: schema, fields: fields}.declare(t)
		if d.Input == nil {
			_, d = published{request: "POST /x", example: example, schema: schema, fields: fields}.declare(t)
		} else if target, missing := address.Expand(*d.Input); missing != nil || strings.Count(strings.Split(target, "?")[0], "/") != 4 {
			t.Fatalf("left the route: %s", target)
		}
		if d.Input != nil && d.Input.ContentType == inputs.JSON && !json.Valid([]byte(d.Input.Body)) {
			t.Fatalf("body %q", d.Input.Body)
		}
	})
}
