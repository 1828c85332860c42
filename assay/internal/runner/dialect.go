package runner

import (
	"github.com/teppi/teppi/assay/internal/dialect"
	"github.com/teppi/teppi/assay/internal/suite"
)

// chat is a case's request in one API's dialect. Its own members hide the request's.
type chat struct {
	suite.Request
	Messages            []message `json:"messages"`
	ReasoningEffort     string    `json:"reasoning_effort,omitempty"`
	Temperature         *float64  `json:"temperature,omitempty"`
	MaxTokens           *int      `json:"max_tokens,omitempty"`
	MaxCompletionTokens *int      `json:"max_completion_tokens,omitempty"`
}

type message struct {
	suite.Message
	Reasoning string `json:"reasoning_content,omitempty"`
}

// earlierReasoning stands in for the thoughts behind a tool call that the suite made up.
const earlierReasoning = "I should call a tool."

// chat gives up nothing that a case tests: a host that refuses stop sequences is still sent them.
func (e *Endpoint) chat(c *suite.Case, quirks dialect.Quirks) chat {
	out := chat{Request: c.Request(e.model)}
	if e.pinned() {
		out.Provider = e.listed.Pin()
	}
	for _, m := range c.Messages {
		turn := message{Message: m}
		if quirks.Has(dialect.ReasoningInHistory) && len(m.ToolCalls) > 0 {
			turn.Reasoning = earlierReasoning
		}
		out.Messages = append(out.Messages, turn)
	}
	if quirks.Has(dialect.ToolsWithoutReasoning) && len(c.Tools) > 0 {
		out.ReasoningEffort = "none"
	}
	if !quirks.Has(dialect.FixedTemperature) {
		out.Temperature = new(out.Request.Temperature)
	}
	if quirks.Has(dialect.CompletionTokens) {
		out.MaxCompletionTokens = new(out.Request.MaxTokens)
	} else {
		out.MaxTokens = new(out.Request.MaxTokens)
	}
	return out
}
