package suite_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/base/digest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// If this fails, published bundles no longer recount: give the suite a new id.
func TestASeedsCasesNeverChange(t *testing.T) {
	const want = "sha256:e9d9c721a1e03d83e8e3d8e8e7b0d42b4515bb3dc11b8802dd667f628aa50ad1"
	if got := digest.Of(must(digest.Canonical(must(suite.Generate("pinned", 200))))); got != want {
		t.Errorf("%s has changed: %s", suite.OwnID, got)
	}
}

func TestSeedsShareAlmostNoRequest(t *testing.T) {
	met, again := map[string]bool{}, 0
	for seed := range 10 {
		for _, c := range must(suite.Generate(fmt.Sprint(seed), suite.DefaultRounds)).Asked() {
			text := fmt.Sprint(c.Messages)
			if met[text] {
				again++
			}
			met[text] = true
		}
	}
	if again > 30 {
		t.Errorf("%d of 3000 prompts came twice", again)
	}
}

func calling(name, arguments string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":null,"tool_calls":[{"function":{"name":%q,"arguments":%q}}]}}]}`, name, arguments)
}

func saying(text, usage string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":%q}}],"usage":{%s}}`, text, usage)
}

func TestFault(t *testing.T) {
	s := must(suite.Parse([]byte(`{"id":"t","tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object",
		"properties":{"city":{"type":"string"},"amount":{"type":"number","minimum":0},"day":{"type":"string","format":"date"},
		"items":{"type":"array","items":{"type":"object","properties":{"n":{"type":"integer"},"on":{"type":"boolean"}}}}},
		"required":["city"],"additionalProperties":false}}}],"cases":[
		{"name":"call","prompt":"p","expect":{"tool":"f","arguments":{"amount":1250.5,"items":[{"n":2,"on":false}]},"contains":{"city":"oslo"}}},
		{"name":"text","prompt":"p","expect":{"no_call":true,"says":["Four"],"omits":["zebra"]}},
		{"name":"cap","prompt":"p","max_tokens":16,"expect":{"within_cap":true}}]}`), 0))
	call, text, capped := &s.Cases[0], &s.Cases[1], &s.Cases[2]
	const right = `{"city":"OSLO, Norway","amount":1250.50,"items":[{"n":2,"on":false}]}`
	with := func(old, changed string) string { return calling("f", strings.Replace(right, old, changed, 1)) }
	tests := []struct {
		c              *suite.Case
		response, want string
	}{
		{call, calling("f", right), ""},
		{call, with("1250.50", "1.2505000001e3"), ""},
		{call, with(`{"city"`, `{"day":"2031-02-28","city"`), ""},
		{call, with(`{"city"`, `{"day":"28 Feb","city"`), "schema"},
		{call, with(`{"city"`, `{"extra":1,"city"`), "schema"},
		{call, with("1250.50", `"1250.5"`), "schema"},
		{call, with("1250.50", "1250.51"), "arguments.amount"},
		{call, with("1250.50", "1e-999999999"), "arguments.amount"},
		{call, with("1250.50", "1e999999999"), "not a string of JSON"},
		{call, with(`"n":2`, `"n":2.0`), "decimal"},
		{call, with("false", "true"), "arguments.items.0.on"},
		{call, with(`,"on":false`, ""), "arguments.items.0.on"},
		{call, with("}]", "},{}]"), "arguments.items"},
		{call, with("OSLO", "Bergen"), "arguments.city"},
		{call, calling("f", right[:20]), "not a string of JSON"},
		{call, `{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":` + right + `}}]}}]}`, "not a string of JSON"},
		{call, calling("g", right), "wrong tool"},
		{call, saying(right, ""), "no tool"},
		{call, `{"choices":[]}`, "no choices"},
		{call, `<html>`, "not JSON"},
		{text, saying("It is FOUR.", ""), ""},
		{text, `{"choices":[{"message":{"content":[{"type":"text","text":"four"}],"tool_calls":null}}]}`, ""},
		{text, saying("five", ""), "lacks"},
		{text, saying("four Zebra", ""), "runs on"},
		{text, calling("f", right), "none was needed"},
		{capped, saying("1 2 3", `"completion_tokens":18`), ""},
		{capped, saying("", `"total_tokens":900`), ""},
		{capped, saying("1 2 3", `"completion_tokens":19`), "billed"},
		{capped, saying("1 2 3", `"completion_tokens":3,"prompt_tokens":10,"total_tokens":300`), "billed"},
		{capped, saying(strings.Repeat("1234 ", 200), `"completion_tokens":16`), "do not fit"},
	}
	for _, tt := range tests {
		if got := tt.c.Fault(tt.response); (got == "") != (tt.want == "") || !strings.Contains(got, tt.want) {
			t.Errorf("%s\n got %q, want %q", tt.response, got, tt.want)
		}
	}
}

func TestFixedSuite(t *testing.T) {
	clean := string(must(os.ReadFile("testdata/fixed.json")))
	s := must(suite.Parse([]byte("\ufeff"+strings.ReplaceAll(clean, "\n", "\r\n")), 0))
	if asked := s.Asked(); len(asked) != 31 || len(asked[1].Tools) != 1 || len(asked[2].Tools) != 0 || asked[0].MaxTokens != 512 {
		t.Errorf("%d cases are asked: %+v", len(asked), asked[:3])
	}
	for _, tt := range []struct{ old, changed, says string }{
		{`"id": "example-checks/weather-v1",`, "", "no id"},
		{"example-checks/weather-v1", suite.OwnID, "id of its own"},
		{`"repeats"`, `"repeat"`, `unknown field "repeat"`},
		{`"repeats": 15,`, `"repeats": 15,,`, "line 3 is not JSON"},
		{clean, clean + "{}", "after top-level value"},
		{clean, "", "line 1 is not JSON"},
		{"15", "1500", "between 1 and 2000"},
		{`"no_tool_needed"`, `"forecast"`, "no other case has"},
		{`{"no_call": true}`, "{}", "could not fail"},
		{`"tool": "get_forecast"`, `"tool": "get_weather"`, "does not offer"},
		{`"prompt": "What is 2 plus 2?", `, "", "prompt or messages"},
		{`{"type": "integer"}`, `{"$ref": "file:///absent.json"}`, "parameters of"},
	} {
		_, err := suite.Parse([]byte(strings.Replace(clean, tt.old, tt.changed, 1)), 0)
		if err == nil || !strings.Contains(err.Error(), tt.says) {
			t.Errorf("with %s: got %v, want %q", tt.changed, err, tt.says)
		}
	}
}
