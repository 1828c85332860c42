package api_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// spec is the served OpenAPI document, read by a validator that had no part in writing it.
type spec struct {
	Paths map[string]map[string]struct {
		Summary   string
		Responses map[string]struct {
			Content map[string]struct{ Schema object }
		}
	}
	compiler *jsonschema.Compiler
}

func readSpec(t *testing.T, data []byte) *spec {
	s := decode[spec](t, data)
	s.compiler = jsonschema.NewCompiler()
	s.compiler.AssertFormat()
	// The document lets a response gain fields. Here none may go undescribed.
	strict := regexp.MustCompile(`([{,])"properties":\{`).ReplaceAll(data, []byte(`$1"unevaluatedProperties":false,"properties":{`))
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(strict))
	if err == nil {
		err = s.compiler.AddResource("urn:openapi", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &s
}

func (s *spec) admits(method, path string, r reply) error {
	method = strings.ToLower(method)
	for template, operations := range s.Paths {
		op, described := operations[method]
		if !described || !regexp.MustCompile("^"+pathParameter.ReplaceAllString(template, `[^/]+`)+"$").MatchString(path) ||
			r.status == http.StatusNotModified {
			continue
		}
		status, mediaType := strconv.Itoa(r.status), r.header.Get("Content-Type")
		if r.status >= 400 {
			status = "default"
		}
		response, listed := op.Responses[status]
		content, typed := response.Content[mediaType]
		if !listed || !typed && len(r.body) > 0 {
			return fmt.Errorf("it has no %s of the type %q", status, mediaType)
		}
		if content.Schema == nil {
			return nil
		}
		documents := [][]byte{r.body}
		if mediaType == "application/x-ndjson" {
			documents = lines(r.body)
		}
		return s.validate(documents, "paths", template, method, "responses", status, "content", mediaType, "schema")
	}
	return nil
}

func (s *spec) validate(documents [][]byte, pointer ...string) error {
	location := "urn:openapi#"
	for _, token := range pointer {
		location += "/" + url.PathEscape(strings.ReplaceAll(token, "/", "~1"))
	}
	schema, err := s.compiler.Compile(location)
	if err != nil {
		return err
	}
	for _, data := range documents {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return err
		}
		if err := schema.Validate(document); err != nil {
			return err
		}
	}
	return nil
}

func TestDescriptions(t *testing.T) {
	s := newSite(t)
	guide := string(s.get("/llms.txt").is(http.StatusOK).body)
	if !strings.HasPrefix(guide, "# Teppi\n\n> ") || strings.Contains(guide, "{origin}") {
		t.Errorf("llms.txt:\n%s", guide)
	}
	described := map[string]bool{}
	for path, operations := range s.spec.Paths {
		for method, op := range operations {
			method = strings.ToUpper(method)
			described[method+" "+pathParameter.ReplaceAllString(path, ":$1")] = true
			if op.Summary == "" || !strings.Contains(guide, "["+method+" "+path+"]") {
				t.Errorf("%s %s has no summary, or is not in llms.txt", method, path)
			}
		}
	}
	for _, route := range s.handler.(*echo.Echo).Routes() {
		name := route.Method + " " + route.Path
		if !described[name] && strings.HasPrefix(route.Path, "/v1/") && route.Method != http.MethodHead {
			t.Errorf("%s is served and not described", name)
		}
		delete(described, name)
	}
	equal(t, "described and not served", fmt.Sprint(described), "map[]")

	for _, wrong := range []string{`{}`, `{"status":1}`, `{"status":"ok","more":1}`} {
		if s.spec.admits("GET", "/healthz",
			reply{status: 200, header: http.Header{"Content-Type": {"application/json"}}, body: []byte(wrong)}) == nil {
			t.Errorf("the validator admits %s", wrong)
		}
	}
}
