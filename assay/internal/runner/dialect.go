package runner

import (
	"context"
	"net/http"
	"sync"

	"github.com/ethereum/go-ethereum/common"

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

// send words the request anew for each quirk that the host reveals. Nothing that
// a case tests is given up: a host that refuses stop sequences stays refusing.
func (e *Endpoint) send(ctx context.Context, c *suite.Case, salt common.Hash) (status int, header http.Header, body string, err error) {
	for {
		quirks := e.dialect.Quirks()
		status, header, body, err = e.post(ctx, e.chat(c, quirks), salt)
		if err != nil || !e.dialect.Learn(quirks, dialect.Revealed(status, body)) {
			return status, header, body, err
		}
	}
}

// unsupported holds the cases that a run's reference refused as bad requests, as
// OpenAI's reasoning models refuse stop sequences. No other host is asked them:
// it could fail a case that is left out of the reference's grade.
type unsupported struct {
	reference string
	cases     sync.Map // of their names
}

func (u *unsupported) note(e *Endpoint, c *suite.Case, status int) {
	if e.Name != u.reference {
		return
	}
	if status == http.StatusBadRequest || status == http.StatusUnprocessableEntity {
		u.cases.Store(c.Name, true)
	} else if status == http.StatusOK {
		u.cases.Delete(c.Name) // a fixed suite repeats its cases
	}
}

func (u *unsupported) spares(e *Endpoint, c *suite.Case) bool {
	_, refused := u.cases.Load(c.Name)
	return refused && e.Name != u.reference
}
