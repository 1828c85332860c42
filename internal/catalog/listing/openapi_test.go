package listing_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/rules/terms"
)

func TestOpenAPI(t *testing.T) {
	l := read(t, sample(t, "openapi.yaml"))
	expect(t, l,
		"GET /v1/ports/:id|One port|sea-weather $0.01 schema /v1/ports/7?day=2026-03-01 +schema",
		`POST /v1/route|route schema /v1/route {"from":"0x12ab","to":"ALD"}`,
		"GET /v1/search $0.01 missing[q]",
		"line 54: GET /cards: x402 is not among its protocols")

	raw := l.Entries[0].Declared.OutputSchema
	schema, err := terms.CompileSchema(raw)
	if err != nil || strings.Contains(string(raw), "Unused") {
		t.Fatalf("%s: %v", raw, err)
	}
	for answer, valid := range map[string]bool{`{"code":"ALD","depth":null,"near":[{"code":"BRK"}]}`: true,
		`{"code":"ALD","near":[{"code":"X"}]}`: false} {
		if err := schema.Validate([]byte(answer)); (err == nil) != valid {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func openAPI(servers, schema string) string {
	return `{"openapi":"3.1.0","servers":` + servers +
		`,"paths":{"/a":{"get":{"x-payment-info":{},"parameters":[{"name":"q","in":"query","example":1}],
		"responses":{"200":{"content":{"application/json":{"schema":` + schema + `}}}}}}}}`
}

func TestSchemasThatCouldAccuseAreLeftOut(t *testing.T) {
	for _, schema := range []string{
		`{"type":"object"}`, `{"$ref":"other.json#/Port"}`, `{"$ref":"#/components/schemas/Gone"}`,
		`{"required":["key"],"properties":{"key":{"writeOnly": true}}}`,
	} {
		expect(t, read(t, openAPI(`[{"url":"https://a.test"}]`, schema)), "GET /a schema /a?q=1")
	}
}

func TestOpenAPIServers(t *testing.T) {
	const schema = `{"required":["a"]}`
	expect(t, read(t, openAPI(`[{"url":"/v1"}]`, schema)), "line 1: GET /a: servers has no full URL")
	for servers, want := range map[string]string{
		`null`: "GET ORIGIN/a example /a?q=1 +schema",
		`[{"url":"https://a.test"},{"url":"/v1"}]`: "GET ORIGIN/v1/a example /v1/a?q=1 +schema",
		// A stranger's document can't set what a seller is held to.
		`[{"url":"https://a.test"}]`: "GET /a schema /a?q=1",
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, openAPI(servers, schema)) })
		l, err := s.fetch("/openapi.json")
		if err != nil {
			t.Fatal(err)
		}
		expect(t, l, strings.Replace(want, "ORIGIN", s.URL, 1))
	}
}

func TestReferencesCannotMultiplyTheWork(t *testing.T) {
	var paths []string
	for i := range 1000 {
		paths = append(paths, fmt.Sprintf(`"/%d":{"$ref":"#/large"}`, i))
	}
	_, err := listing.Read(strings.NewReader(`{"openapi":"3.1.0","large":{"a":"` + strings.Repeat("a", 1<<20) + `"},"paths":{` +
		strings.Join(paths, ",") + `}}`))
	if err == nil || !strings.Contains(err.Error(), "references expand") {
		t.Error(err)
	}
}
