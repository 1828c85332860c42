package scoring

import (
	"reflect"
	"strings"
	"testing"
)

const twoSamples = `{"capability_id": "cap_1", "tier": "OUTCOME_VERIFIED", "as_of": "2026-04-10T00:00:00Z",
"class_median_ms": 400, "samples": [
{"id": "a", "at": "2026-03-03T02:00:00Z", "contributor": "w0", "liveness": 1, "correctness": null, "honesty": 1,
"schema_conformance": 1, "latency_ms": 510, "price_stability": 1},
{"id": "b", "at": "2026-03-08T04:00:00Z", "contributor": "w1", "liveness": 1, "correctness": 1, "honesty": 0.5,
"schema_conformance": 1, "latency_ms": 266, "price_stability": 1}]}`

func TestParseInputNamesTheCause(t *testing.T) {
	for _, tt := range [][3]string{
		{`"honesty": 0.5`, `"honestly": 0.5`, `sample 2 (id "b"): honesty is missing`},
		{`"honesty": 0.5`, `"Honesty": 0.5`, `sample 2 (id "b"): honesty is missing`},
		{`"honesty": 0.5`, `"honesty": 0.5, "honesty": 1`, `sample 2: the field "honesty" is given twice`},
		{`0.5`, `"0.5"`, `honesty is the string "0.5"`},
		{`0.5`, `1.5`, `honesty is 1.5: it must be from 0 to 1`},
		{`0.5`, `0,5`, `line 5 is not valid`},
		{`266`, `-1`, `latency_ms is -1`},
		{`266`, `1e999`, `latency_ms is "1e999"`},
		{`"b"`, `"a"`, `id repeats that of sample 1`},
		{`"w1"`, `null`, `contributor is null`},
		{`04:00:00Z`, `04:00:00.5Z`, `whole seconds`},
		{`04:00:00Z`, `04:00:00`, `RFC 3339`},
		{`OUTCOME_VERIFIED`, `outcome`, `tier is "outcome"`},
		{`400`, `0`, `class_median_ms is 0`},
		{`"as_of"`, `"asOf"`, `as_of is missing`},
		{`"samples": [`, `"samples": [null,`, `sample 1: it is not a JSON object`},
		{`]}`, `]}{}`, `line 6 is not valid`},
		{twoSamples, `[]`, `not a JSON object`},
		{twoSamples, ``, `line 1 is not valid`},
	} {
		if _, err := ParseInput([]byte(strings.Replace(twoSamples, tt[0], tt[1], 1))); err == nil || !strings.Contains(err.Error(), tt[2]) {
			t.Errorf("with %s: got %v, want %q", tt[1], err, tt[2])
		}
	}
}

func TestParseInputIgnoresSpelling(t *testing.T) {
	want, err := ParseInput([]byte(twoSamples))
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range [][2]string{
		{`{"capability_id"`, "\ufeff{\"capability_id\""},
		{"\n", "\r\n"},
		{`T04:00:00Z`, `T06:00:00+02:00`},
		{`T04:00:00Z`, `t04:00:00.000z`},
		{`"id": "a"`, `"id": "a", "reasons": []`},
	} {
		if got, err := ParseInput([]byte(strings.ReplaceAll(twoSamples, tt[0], tt[1]))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with %q: got %+v, %v", tt[1], got, err)
		}
	}
}
