package scoring

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/text"
)

// ParseInput reads and checks an Input written as JSON.
//
// Every field must be present under its exact name, with null for a value that
// was not measured, so that a misspelling cannot pass for missing evidence.
// Only unseen may be left out. Further fields are ignored, which lets a published entry serve as a sample.
func ParseInput(data []byte) (Input, error) {
	data = text.TrimBOM(data)
	var syntax *json.SyntaxError
	if err := json.Unmarshal(data, new(json.RawMessage)); errors.As(err, &syntax) {
		return Input{}, fmt.Errorf("line %d is not valid UTF-8 JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	top, err := readFields(data)
	if err != nil {
		return Input{}, fmt.Errorf("the input: %w", err)
	}
	var in Input
	var samples []json.RawMessage
	if err := cmp.Or(
		required(top, "capability_id", "a string", &in.CapabilityID),
		required(top, "tier", "a string", &in.Tier),
		top.instant("as_of", &in.AsOf),
		required(top, "class_median_ms", "a number", &in.ClassMedianMS),
		required(top, "samples", "a list", &samples),
	); err != nil {
		return Input{}, err
	}
	in.Samples = make([]Sample, len(samples))
	for i, raw := range samples {
		if err := readSample(raw, &in.Samples[i]); err != nil {
			return Input{}, sampleError(i, in.Samples[i].ID, err)
		}
	}
	if err := in.check(); err != nil {
		return Input{}, err
	}
	return in, nil
}

func readSample(raw []byte, s *Sample) error {
	f, err := readFields(raw)
	if err != nil {
		return err
	}
	if f["unseen"] != nil {
		err = decode(f, "unseen", "true or false", &s.Unseen)
	}
	return cmp.Or(
		required(f, "id", "a string", &s.ID),
		f.instant("at", &s.At),
		required(f, "contributor", "a string", &s.Contributor),
		f.nullable("correctness", &s.Correctness),
		f.nullable("honesty", &s.Honesty),
		f.nullable("schema_conformance", &s.SchemaConformance),
		f.nullable("liveness", &s.Liveness),
		f.nullable("price_stability", &s.PriceStability),
		f.nullable("latency_ms", &s.LatencyMS),
		err,
	)
}

// fields is a JSON object by exact key. Decoding into a struct would ignore
// letter case and could not tell an absent field from a null one.
type fields map[string]json.RawMessage

// readFields takes well-formed JSON.
func readFields(raw []byte) (fields, error) {
	dec := json.NewDecoder(bytes.NewReader(raw))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	f := fields{}
	for dec.More() {
		key, _ := dec.Token()
		name, _ := key.(string)
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return nil, err
		}
		if f[name] != nil {
			return nil, fmt.Errorf("the field %.40q is given twice", name)
		}
		f[name] = value
	}
	return f, nil
}

func required[T any](f fields, name, want string, into *T) error {
	if string(f[name]) == "null" {
		return fmt.Errorf("%s is null: it must be %s", name, want)
	}
	return decode(f, name, want, into)
}

func (f fields) nullable(name string, into **float64) error {
	return decode(f, name, "a number, or null if it was not measured", into)
}

func (f fields) instant(name string, into *time.Time) error {
	const want = "an RFC 3339 time such as 2026-03-01T00:00:00Z"
	var text string
	if err := required(f, name, want, &text); err != nil {
		return err
	}
	t, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	if err != nil {
		return fmt.Errorf("%s is %.40q: it must be %s", name, text, want)
	}
	*into = t.UTC()
	return nil
}

func decode[T any](f fields, name, want string, into *T) error {
	raw, ok := f[name]
	if !ok {
		return fmt.Errorf("%s is missing or misspelt: it must be %s", name, want)
	}
	if json.Unmarshal(raw, into) == nil {
		return nil
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return fmt.Errorf("%s is the string %.40q: it must be %s", name, text, want)
	}
	return fmt.Errorf("%s is %.40q: it must be %s", name, raw, want)
}
