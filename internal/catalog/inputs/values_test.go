package inputs_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/rules/loose"
)

func TestAValueIsUsedOnlyWhereItFits(t *testing.T) {
	tests := []struct {
		// schema is that of the one required field, and standIn what an x402 v1 example has in its place.
		schema, standIn, value string
		// sent is empty if the value must not be used.
		sent string
	}{
		{schema: `{}`, value: "hi", sent: `"hi"`},
		{schema: `{"type":"string"}`, value: "5", sent: `"5"`},
		{schema: `{"type":"integer","format":"int32"}`, value: "5", sent: `5`},
		{schema: `{"type":"integer"}`, value: "5.5"},
		{schema: `{"type":"integer","maximum":4}`, value: "5"},
		{schema: `{"type":"boolean"}`, value: "true", sent: `true`},
		{schema: `{"type":"object"}`, value: "hi"},
		{schema: `{"type":"array","items":{"type":"string"}}`, value: "hi", sent: `["hi"]`},
		{schema: `{"type":"array","items":{"type":"object"}}`, value: `[{"a":1}]`, sent: `[{"a":1}]`},
		{schema: `{"type":"array","items":{"type":"string","format":"email"}}`, value: "hi"},
		{schema: `{"type":"string","format":"uri"}`, value: "https://a.test/", sent: `"https://a.test/"`},
		{schema: `{"type":"string","format":"url"}`, value: "hi"},
		{schema: `{"type":"string","format":"solana-address"}`, value: "hi"},
		{schema: `{"type":"string","pattern":"^0x"}`, value: "hi"},
		{schema: `{"anyOf":[{"$ref":"#/nowhere"}]}`, value: "hi"},
		{standIn: `{"type":"string","required":true,"description":"What to say"}`, value: "hi", sent: `"hi"`},
		{standIn: `{"type":"string","required":true,"options":["a","b"]}`, value: "b", sent: `"b"`},
		{standIn: `{"type":"string","required":true,"options":["a","b"]}`, value: "hi"},
		{standIn: `"integer"`, value: "5", sent: `5`},
		{standIn: `"How many days (number)"`, value: "hi"},
	}
	address := capability.Address{Method: "POST", URL: "https://a.test/ask"}
	for _, tt := range tests {
		d := inputs.Description{Prose: true, Body: inputs.Part{Example: loose.Parse([]byte(`{"days":2,"Word":` + tt.standIn + `}`))}}
		if tt.schema != "" {
			d = inputs.Description{Body: inputs.Part{
				Example: loose.Parse([]byte(`{"days":2}`)),
				Schema:  loose.Parse([]byte(`{"required":["Word"],"properties":{"Word":` + tt.schema + `}}`)),
			}}
		}
		var stored capability.Declared
		if err := json.Unmarshal(loose.Encode(d.Declare(address)), &stored); err != nil || !inputs.CanComplete(stored) {
			t.Fatalf("%+v: declared as %+v (%v)", tt, stored, err)
		}
		got := inputs.Values{"word": tt.value}.Complete(stored, address)
		if tt.sent == "" {
			if got.Input != nil || len(got.Missing) != 1 {
				t.Errorf("%+v: the value was used: %+v", tt, got.Input)
			}
		} else if got.Input == nil || got.Input.Body != `{"Word":`+tt.sent+`,"days":2}` || got.Input.Source != capability.FromSchema {
			t.Errorf("%+v: the input is %+v", tt, got.Input)
		}
	}
}

func TestValuesFillThePathAndTheQueryButNoHeader(t *testing.T) {
	address := capability.Address{Method: "GET", URL: "https://a.test/ports/:port"}
	required := func(name string) inputs.Part {
		return inputs.Part{Schema: loose.Parse([]byte(`{"required":["` + name + `"]}`))}
	}
	values := inputs.Values{"port": "Aldport", "q": "high tide", "key": "secret"}
	d := inputs.Description{Query: required("q")}
	got := values.Complete(d.Declare(address), address)
	if got.Input == nil {
		t.Fatalf("it still lacks %v", got.Missing)
	}
	if target, _ := address.Expand(*got.Input); target != "https://a.test/ports/Aldport?q=high+tide" {
		t.Errorf("the request is for %s", target)
	}
	d.Headers = required("key")
	if got := values.Complete(d.Declare(address), address); strings.Join(got.Missing, " ") != "key port q" {
		t.Errorf("with a header missing, got %+v", got)
	}
}
