// Package dialect knows where APIs that are compatible with OpenAI's differ: in
// the parameters that they refuse, and in how they report a failure.
//
// A dialect is learned from the API's own refusals. No list of model names is
// kept, since the next model would not be on it.
package dialect

import (
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// Quirks is a set of ways in which an API departs from the usual request.
type Quirks uint32

const (
	// CompletionTokens means that max_tokens must be sent as max_completion_tokens.
	CompletionTokens Quirks = 1 << iota
	// FixedTemperature means that a request may not choose its temperature.
	FixedTemperature
	// ToolsWithoutReasoning means that a request with tools must set reasoning_effort to "none".
	ToolsWithoutReasoning
	// ReasoningInHistory means that an earlier tool call must come with reasoning_content.
	ReasoningInHistory
)

// Has reports whether q includes all of other.
func (q Quirks) Has(other Quirks) bool { return q&other == other }

// Names lists the quirks as a log names them.
func (q Quirks) Names() (names []string) {
	for _, r := range refusals {
		if q.Has(r.quirk) {
			names = append(names, r.name)
		}
	}
	return names
}

// refusals says how each quirk is reported. A message is matched at its start
// only, because further on it may quote what a client sent.
var refusals = []struct {
	quirk     Quirks
	name      string
	parameter string
	messages  []string
}{
	{CompletionTokens, "max_completion_tokens", "max_tokens", []string{"Unsupported parameter: 'max_tokens'"}},
	{FixedTemperature, "no_temperature", "temperature", []string{
		"Unsupported parameter: 'temperature'",
		"Unsupported value: 'temperature'",
		"invalid temperature: only",
		"`temperature` is deprecated",
		"`temperature` is not supported",
	}},
	{ToolsWithoutReasoning, "tools_without_reasoning", "", []string{"Function tools with reasoning_effort are not supported"}},
	{ReasoningInHistory, "reasoning_in_history", "", []string{
		"thinking is enabled but reasoning_content is missing",
		"The `reasoning_content` in the thinking mode must be passed back",
	}},
}

// Revealed returns the quirk that a response complains of, or none.
func Revealed(status int, body string) Quirks {
	if status != http.StatusBadRequest {
		return 0
	}
	problem := providersOwn(gjson.Get(body, "error"))
	unsupported := strings.HasPrefix(problem.Get("code").Str, "unsupported_")
	for _, r := range refusals {
		if unsupported && r.parameter != "" && problem.Get("param").Str == r.parameter {
			return r.quirk
		}
		for _, message := range r.messages {
			if strings.HasPrefix(problem.Get("message").Str, message) {
				return r.quirk
			}
		}
	}
	return 0
}

// providersOwn unwraps an error that OpenRouter has passed on as a string of JSON.
func providersOwn(problem gjson.Result) gjson.Result {
	if inner := gjson.Get(problem.Get("metadata.raw").Str, "error"); inner.IsObject() {
		return inner
	}
	return problem
}

// Learned holds the quirks that one API has revealed. It is safe for concurrent
// use, and its zero value knows none.
type Learned struct{ quirks atomic.Uint32 }

// Quirks returns all that has been learned.
func (l *Learned) Quirks() Quirks { return Quirks(l.quirks.Load()) }

// Learn notes what a request that allowed for sent has revealed. It reports
// whether that was news to the request, which is then worth sending again.
func (l *Learned) Learn(sent, revealed Quirks) bool {
	l.quirks.Or(uint32(revealed))
	return !sent.Has(revealed)
}
