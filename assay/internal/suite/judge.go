package suite

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// capSlack allows for end-of-turn tokens, which some hosts bill.
	capSlack = 2
	// longestToken is more bytes than any tokenizer averages on counting, so
	// a longer text overran its cap whatever the bill says.
	longestToken = 16
	// tolerance is how far a number may be from the expected one.
	tolerance = 1e-6
)

// Fault says what is wrong with the body of a 200 response, or returns "".
func (c *Case) Fault(response string) string {
	if !json.Valid([]byte(response)) {
		return "the response is not JSON"
	}
	message := gjson.Get(response, "choices.0.message")
	if !message.IsObject() {
		return "the response has no choices"
	}
	calls := message.Get("tool_calls").Array()
	if c.Expect.NoCall && len(calls) > 0 {
		return "a tool was called where none was needed"
	}
	if c.Expect.Tool != "" {
		if len(calls) == 0 {
			return "no tool was called"
		}
		if fault := c.callFault(calls[0].Get("function")); fault != "" {
			return fault
		}
	}
	text := textOf(message.Get("content"))
	if c.Expect.WithinCap {
		if fault := c.capFault(text, gjson.Get(response, "usage")); fault != "" {
			return fault
		}
	}
	return c.textFault(text)
}

// textOf reads content in both its forms: a string, or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Array() {
		text.WriteString(part.Get("text").Str)
	}
	return text.String()
}

func (c *Case) textFault(text string) string {
	for _, want := range c.Expect.Says {
		if !holds(text, want) {
			return fmt.Sprintf("the text lacks %q", want)
		}
	}
	for _, unwanted := range c.Expect.Omits {
		if holds(text, unwanted) {
			return fmt.Sprintf("the text runs on to %q", unwanted)
		}
	}
	return ""
}

func holds(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

func (c *Case) capFault(text string, usage gjson.Result) string {
	billed := usage.Get("completion_tokens").Num
	// Reasoning tokens are sometimes billed in the total alone.
	if prompt := usage.Get("prompt_tokens"); prompt.Type == gjson.Number {
		billed = max(billed, usage.Get("total_tokens").Num-prompt.Num)
	}
	switch {
	case billed > float64(c.MaxTokens+capSlack):
		return fmt.Sprintf("%g tokens were billed under a cap of %d", billed, c.MaxTokens)
	case len(text) > c.MaxTokens*longestToken:
		return fmt.Sprintf("%d bytes of text do not fit a cap of %d tokens", len(text), c.MaxTokens)
	}
	return ""
}

func (c *Case) callFault(function gjson.Result) string {
	if function.Get("name").Str != c.Expect.Tool {
		return "the wrong tool was called"
	}
	text := function.Get("arguments").Str
	// Numbers become floats here, so no exponent can make validation costly.
	var document any
	if json.Unmarshal([]byte(text), &document) != nil {
		return "the arguments are not a string of JSON"
	}
	if c.schema.Validate(document) != nil {
		return "the arguments break the tool's schema"
	}
	arguments := gjson.Parse(text)
	if !integersPlain(gjson.ParseBytes(c.parameters()), arguments) {
		return "an integer is written as a decimal"
	}
	if c.Expect.Arguments != nil {
		if path, differs := difference(gjson.ParseBytes(c.Expect.Arguments), arguments); differs {
			return "wrong value at arguments" + path
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.Expect.Contains)) {
		if !holds(arguments.Get(path).Str, c.Expect.Contains[path]) {
			return "wrong value at arguments." + path
		}
	}
	return ""
}

// integersPlain refuses 2.0 for an integer. JSON Schema allows it, but the
// typed decoders that receive tool calls do not.
func integersPlain(schema, value gjson.Result) bool {
	switch {
	case !schema.Exists():
		return true
	case value.IsArray():
		return !slices.ContainsFunc(value.Array(), func(item gjson.Result) bool { return !integersPlain(schema.Get("items"), item) })
	case value.IsObject():
		properties := schema.Get("properties").Map()
		for name, member := range value.Map() {
			if !integersPlain(properties[name], member) {
				return false
			}
		}
		return true
	}
	return schema.Get("type").Str != "integer" || !strings.ContainsAny(value.Raw, ".eE")
}

// difference finds the first place where got departs from want. An object may
// have more members than want names, since its schema has the say on those.
func difference(want, got gjson.Result) (path string, differs bool) {
	switch {
	case !got.Exists() || want.Type != got.Type || want.IsArray() != got.IsArray():
		return "", true
	case want.IsArray():
		wanted := want.Array()
		items := got.Array()
		if len(wanted) != len(items) {
			return "", true
		}
		for i := range wanted {
			if rest, differs := difference(wanted[i], items[i]); differs {
				return fmt.Sprintf(".%d%s", i, rest), true
			}
		}
		return "", false
	case want.IsObject():
		wanted := want.Map()
		members := got.Map()
		for _, name := range slices.Sorted(maps.Keys(wanted)) {
			if rest, differs := difference(wanted[name], members[name]); differs {
				return "." + name + rest, true
			}
		}
		return "", false
	}
	return "", want.Str != got.Str || math.Abs(want.Num-got.Num) > tolerance
}
