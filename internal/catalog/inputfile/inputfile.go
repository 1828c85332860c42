// Package inputfile reads and checks the file of inputs that --inputs names. It needs no database.
package inputfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/net/fetch"
	"github.com/teppi/teppi/internal/net/wire"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// MaxBytes is the most that one endpoint's inputs may take up.
const MaxBytes = 1 << 20

// InvalidError means that the file was read, and is not a list of inputs.
type InvalidError struct{ error }

// Input is one of the operator's inputs, with what is expected of its answer.
// All of it becomes public evidence.
type Input struct {
	capability.Input
	Expect []judge.Assertion `json:"expect,omitempty"`
}

// Read reads a JSON list of inputs as an operator writes them.
func Read(r io.Reader) ([]Input, error) {
	data, err := fetch.Read(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes)
	if errors.Is(err, fetch.ErrTooLarge) {
		return nil, InvalidError{fmt.Errorf("the inputs are larger than the limit of %d MiB", MaxBytes>>20)}
	} else if err != nil {
		return nil, err
	}
	inputs, err := parseInputs(data)
	if err != nil {
		return nil, InvalidError{err}
	}
	return inputs, nil
}

func parseInputs(data []byte) ([]Input, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the inputs are not UTF-8: save the file as UTF-8")
	}
	var written []struct {
		Path        map[string]scalar  `json:"path"`
		Query       map[string]scalars `json:"query"`
		Headers     map[string]string  `json:"headers"`
		ContentType string             `json:"content_type"`
		Body        scalar             `json:"body"`
		Expect      []writtenAssertion `json:"expect"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&written)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", bytes.Count(data[:syntax.Offset], []byte("\n"))+1, err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("line %d has an unexpected %s", bytes.Count(data[:wrong.Offset], []byte("\n"))+1, wrong.Value)
	}
	if err != nil {
		return nil, fmt.Errorf(`inputs must be a JSON list such as [{"query": {"port": "Aldport"}}], `+
			`with the fields path, query, headers, content_type, body and expect: %w`, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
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
		for name, values := range w.Query {
			for _, value := range values {
				in.Query[name] = append(in.Query[name], string(value))
			}
		}
		inputs[i].Input = in
		for _, expected := range w.Expect {
			if age := expected.MaxAge; age != nil && *age == 0 {
				return nil, fmt.Errorf("input %d: max_age_seconds must be more than 0: leave it out to allow any age", i+1)
			} else if age != nil {
				expected.MaxAgeSeconds = *age
			}
			inputs[i].Expect = append(inputs[i].Expect, expected.Assertion)
		}
	}
	return inputs, nil
}

// writtenAssertion tells an age of zero, which would check nothing, from none.
type writtenAssertion struct {
	judge.Assertion
	MaxAge *int64 `json:"max_age_seconds"`
}

// scalar is a JSON string's text, or any other JSON value as written, less its spacing.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	*s = scalar(compact.String())
	return err
}

// scalars is a list of values, or one.
type scalars []scalar

func (s *scalars) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]scalar)(s))
}

// Check refuses an input that would fail through our fault, or not be sent as written.
func (in Input) Check(a capability.Address) error {
	if _, missing := a.Expand(in.Input); len(missing) > 0 {
		return fmt.Errorf("it has no value for the URL's :%s", missing[0])
	}
	for name := range in.Path {
		if !slices.Contains(a.Parameters(), name) {
			return fmt.Errorf("the URL has no parameter :%s", name)
		}
	}
	_, query, _ := strings.Cut(a.URL, "?")
	fixed, _ := url.ParseQuery(query)
	for name := range in.Query {
		if fixed.Has(name) {
			return fmt.Errorf("the URL already sets %q: take it out of one or the other", name)
		}
	}
	typed, err := in.checkHeaders()
	switch {
	case err != nil:
		return err
	case in.Body != "" && a.Method == http.MethodGet:
		return errors.New("a GET carries no body: add --method POST")
	case in.Body != "" && !typed && !json.Valid([]byte(in.Body)):
		return errors.New("the body is not JSON: mend it, or name its content_type in a file for --inputs")
	}
	for _, assertion := range in.Expect {
		if assertion.Pointer != "" && !strings.HasPrefix(assertion.Pointer, "/") {
			return fmt.Errorf("the pointer %q must start with a slash, as in /result/height", assertion.Pointer)
		}
		if assertion.MaxAgeSeconds < 0 {
			return fmt.Errorf("max_age_seconds is %d, and must be more than 0", assertion.MaxAgeSeconds)
		}
		if assertion.Schema == nil {
			continue
		}
		if _, err := terms.Current.CompileAnySchema(assertion.Schema); err != nil {
			return fmt.Errorf("in expect, %w", err)
		}
	}
	return nil
}

// checkHeaders also reports whether the body's type is named.
func (in Input) checkHeaders() (typed bool, err error) {
	typed = in.ContentType != ""
	for name, value := range in.Headers {
		if strings.EqualFold(name, "x-payment") || strings.EqualFold(name, "payment-signature") {
			return false, fmt.Errorf("header %q is set by Teppi itself", name)
		}
		if err := wire.CheckHeader(name, value); err != nil {
			return false, err
		}
		typed = typed || strings.EqualFold(name, "content-type")
	}
	return typed, wire.CheckHeader("content-type", in.ContentType)
}
