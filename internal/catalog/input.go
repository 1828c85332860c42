package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/teppi/teppi/internal/capability"
	"github.com/teppi/teppi/internal/wire"
	"github.com/teppi/teppi/probe/judge"
)

// Input is one of the operator's inputs, with what is expected of its answer.
// All of it becomes public evidence.
type Input struct {
	capability.Input
	Expect []judge.Assertion `json:"expect,omitempty"`
}

// ParseInputs reads a JSON list of inputs as an operator writes them.
func ParseInputs(data []byte) ([]Input, error) {
	var written []struct {
		Path        map[string]scalar `json:"path"`
		Query       map[string]scalar `json:"query"`
		Headers     map[string]string `json:"headers"`
		ContentType string            `json:"content_type"`
		Body        scalar            `json:"body"`
		Expect      []judge.Assertion `json:"expect"`
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&written); err != nil {
		return nil, fmt.Errorf(`inputs must be a JSON list such as [{"query": {"port": "Aldport"}}], with the fields path, query, headers, content_type, body and expect: %w`, err)
	}
	if decoder.More() {
		return nil, errors.New("there is more text after the list of inputs")
	}
	inputs := make([]Input, len(written))
	for i, w := range written {
		in := capability.Input{
			Source: capability.FromOperator, Headers: w.Headers, ContentType: w.ContentType, Body: string(w.Body),
			Path: map[string]string{}, Query: map[string][]string{},
		}
		for name, value := range w.Path {
			in.Path[name] = string(value)
		}
		for name, value := range w.Query {
			in.Query[name] = []string{string(value)}
		}
		inputs[i] = Input{in, w.Expect}
	}
	return inputs, nil
}

// scalar is a JSON string's text, or any other JSON value as written.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}

// check refuses an input that would fail through our fault.
func (in Input) check(a capability.Address) error {
	if _, missing := a.Expand(in.Input); len(missing) > 0 {
		return fmt.Errorf("an input has no value for the URL's :%s", missing[0])
	}
	if in.Body != "" && a.Method == "GET" {
		return errors.New("a GET carries no body: add --method POST")
	}
	if err := wire.CheckHeader("content-type", in.ContentType); err != nil {
		return err
	}
	for name, value := range in.Headers {
		if err := wire.CheckHeader(name, value); err != nil {
			return err
		}
	}
	for _, assertion := range in.Expect {
		if assertion.Pointer != "" && !strings.HasPrefix(assertion.Pointer, "/") {
			return fmt.Errorf("the pointer %q must start with a slash, as in /result/height", assertion.Pointer)
		}
	}
	return nil
}
