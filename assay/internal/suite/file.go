package suite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/internal/base/text"
)

const (
	// MaxRequests is the most that one run asks of one host.
	MaxRequests = 2000

	// A fixed suite has Assay's defaults.
	fixedRepeats   = 10
	fixedMaxTokens = 512
)

// Parse reads a fixed suite from a file's bytes. Repeats, unless 0, replaces the file's own.
func Parse(data []byte, repeats int) (*Suite, error) {
	s := new(Suite)
	data = text.TrimBOM(data)
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n")), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(s); err != nil {
		return nil, fmt.Errorf("not a suite: %w", err)
	}
	if s.ID == OwnID || s.Seed != "" {
		return nil, fmt.Errorf("a fixed suite has an id of its own and no seed: %s names the generated one", OwnID)
	}
	s.Repeats = cmp.Or(repeats, s.Repeats)
	return s, s.Prepare()
}

// Prepare fills in defaults, checks the suite and readies it for judging.
func (s *Suite) Prepare() error {
	s.Repeats = cmp.Or(s.Repeats, fixedRepeats)
	switch {
	case strings.TrimSpace(s.ID) == "":
		return errors.New("the suite has no id")
	case !slices.ContainsFunc(s.Cases, func(c Case) bool { return c.Name != Uncounted }):
		return errors.New("the suite has no case that counts")
	case s.Repeats < 1 || s.Repeats > MaxRequests/len(s.Cases):
		return fmt.Errorf("%d cases with %d repeats: a run asks each host between 1 and %d times", len(s.Cases), s.Repeats, MaxRequests)
	}
	names, compiled := map[string]bool{}, schemas{}
	for i := range s.Cases {
		c := &s.Cases[i]
		if c.Name == "" || names[c.Name] {
			return fmt.Errorf("case %d needs a name that no other case has", i+1)
		}
		names[c.Name] = true
		if c.Tools == nil {
			c.Tools = s.Tools
		}
		if err := c.prepare(compiled); err != nil {
			return fmt.Errorf("case %q: %w", c.Name, err)
		}
	}
	s.Tools = nil
	return nil
}

func (c *Case) prepare(compiled schemas) (err error) {
	if (c.Prompt == "") == (len(c.Messages) == 0) {
		return errors.New("give either prompt or messages")
	}
	if c.Prompt != "" {
		c.Messages, c.Prompt = []Message{{Role: "user", Content: c.Prompt}}, ""
	}
	c.Kind = cmp.Or(c.Kind, c.Name)
	c.MaxTokens = cmp.Or(c.MaxTokens, fixedMaxTokens)
	e := c.Expect
	switch {
	case c.MaxTokens < 0:
		return errors.New("max_tokens is negative")
	case e.Tool != "" && e.NoCall:
		return errors.New("it expects both a tool and no call")
	case e.Tool == "" && (e.Arguments != nil || len(e.Contains) > 0):
		return errors.New("it expects arguments but names no tool")
	case e.Arguments != nil && !gjson.ParseBytes(e.Arguments).IsObject():
		return errors.New("the expected arguments must be an object")
	case e.Tool == "" && !e.NoCall && !e.WithinCap && len(e.Says)+len(e.Omits) == 0:
		return errors.New("it expects nothing, so it could not fail")
	case e.Tool == "":
		return nil
	}
	parameters := c.parameters()
	if parameters == nil {
		return fmt.Errorf("it expects the tool %q, which it does not offer with parameters", e.Tool)
	}
	if c.schema, err = compiled.of(parameters); err != nil {
		return fmt.Errorf("the parameters of %q: %w", e.Tool, err)
	}
	return nil
}

// parameters is the schema of the expected tool.
func (c *Case) parameters() json.RawMessage {
	for _, tool := range c.Tools {
		if tool.Function.Name == c.Expect.Tool {
			return tool.Function.Parameters
		}
	}
	return nil
}

// schemas compiles each distinct schema once.
type schemas map[string]*jsonschema.Schema

func (known schemas) of(text json.RawMessage) (*jsonschema.Schema, error) {
	if schema := known[string(text)]; schema != nil {
		return schema, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	const name = "suite:///parameters"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads files
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	known[string(text)], err = compiler.Compile(name)
	return known[string(text)], err
}
