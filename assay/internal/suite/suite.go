// Package suite says what a host is asked and judges what it answers.
//
// Judging is a pure function of a case and a response's bytes, so whoever holds
// an evidence bundle can do it again.
package suite

import (
	"encoding/json"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/teppi/teppi/assay/internal/openrouter"
)

// Uncounted is the one case name that Assay's recount leaves out of a grade.
// A case of that name is asked once and logged.
const Uncounted = "max_tokens_16"

// Suite is the cases of one run.
type Suite struct {
	ID string `json:"id"`
	// Seed is set on a generated suite only.
	Seed string `json:"seed,omitempty"`
	// Repeats is how often each case is asked.
	Repeats int `json:"repeats,omitempty"`
	// Tools are offered by every case that lists none of its own.
	Tools []Tool `json:"tools,omitempty"`
	Cases []Case `json:"cases"`
}

// Case is a request and what a sound answer to it holds.
type Case struct {
	Name string `json:"name"`
	// Kind groups cases in reports.
	Kind string `json:"kind,omitempty"`
	// Prompt is short for one user message.
	Prompt    string    `json:"prompt,omitempty"`
	Messages  []Message `json:"messages,omitempty"`
	Tools     []Tool    `json:"tools,omitzero"`
	MaxTokens int       `json:"max_tokens,omitempty"`
	Stop      []string  `json:"stop,omitempty"`
	Expect    Expect    `json:"expect"`

	schema *jsonschema.Schema // of the expected tool's arguments
}

// Expect lists conditions, all of which must hold.
type Expect struct {
	// Tool is the name that the first call must have.
	Tool string `json:"tool,omitempty"`
	// Arguments holds members that the call's arguments must have too.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Contains maps an argument's dotted path to text that it holds, in any case.
	Contains map[string]string `json:"contains,omitempty"`
	NoCall   bool              `json:"no_call,omitempty"`
	// Says and Omits are looked for in the answer's text, in any case.
	Says  []string `json:"says,omitempty"`
	Omits []string `json:"omits,omitempty"`
	// WithinCap holds the answer and its bill to the case's MaxTokens.
	WithinCap bool `json:"within_cap,omitempty"`
}

// Message is one turn of an OpenAI chat.
type Message struct {
	Role       string `json:"role"`
	Content    string `json:"content"`
	ToolCalls  []Call `json:"tool_calls,omitempty"`
	ToolCallID string `json:"tool_call_id,omitempty"`
}

// Call is a model's call of a tool.
type Call struct {
	ID       string     `json:"id"`
	Type     string     `json:"type"`
	Function Invocation `json:"function"`
}

// Invocation names a tool, with its arguments as JSON text.
type Invocation struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// Tool is a function offered to the model.
type Tool struct {
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// Function describes a tool; Parameters is a JSON Schema.
type Function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict,omitempty"`
}

// Request is the body of a chat completion.
type Request struct {
	Model       string          `json:"model"`
	Messages    []Message       `json:"messages"`
	Tools       []Tool          `json:"tools,omitempty"`
	ToolChoice  string          `json:"tool_choice,omitempty"`
	Temperature float64         `json:"temperature"`
	MaxTokens   int             `json:"max_tokens"`
	Stop        []string        `json:"stop,omitempty"`
	Provider    *openrouter.Pin `json:"provider,omitempty"`
}

// Request asks the case of a model.
func (c *Case) Request(model string) Request {
	r := Request{Model: model, Messages: c.Messages, Tools: c.Tools, MaxTokens: c.MaxTokens, Stop: c.Stop}
	if len(c.Tools) > 0 {
		r.ToolChoice = "auto"
	}
	return r
}

// Asked lists the cases in the order in which each host gets them. Rounds go
// through every case, so a run that is cut short still covers all kinds.
func (s *Suite) Asked() []*Case {
	var asked []*Case
	for round := range s.Repeats {
		for i := range s.Cases {
			if round == 0 || s.Cases[i].Name != Uncounted {
				asked = append(asked, &s.Cases[i])
			}
		}
	}
	return asked
}
