package scripted

import (
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/suite"
)

// Dialects are hosts whose APIs behave as real ones are documented or reported
// to. docs/assay-providers.md gives the sources.
var Dialects = []Character{
	{Name: "plain", About: "Knows only max_tokens, and takes any request"},
	{Name: "gpt-5", About: "Refuses max_tokens, a temperature, stop sequences and a small token limit", dialect: dialect{
		objections: []objection{noMaxTokens, noTemperature, noStop, noRoomToThink}, completionTokens: true,
	}},
	{Name: "gpt-5.6", About: "Also refuses tools unless reasoning is off", dialect: dialect{
		objections: []objection{noMaxTokens, noTemperature, noStop, noToolsWithReasoning}, completionTokens: true,
	}},
	{Name: "kimi", About: "Refuses a temperature, and an earlier tool call without its reasoning", dialect: dialect{
		objections: []objection{onlyTemperatureOne, reasoningMissing},
	}},
	{Name: "drops-stop", About: "Is never sent the stop sequences that it lacks", before: func(r *suite.Request) { r.Stop = nil }},
	{Name: "google-vertex/eu", About: "Always errs, and google-vertex selects it too", slips: 1, dialect: dialect{provider: "Google"}},
	{Name: "google-vertex", About: "Answers under a name unlike its tag", dialect: dialect{provider: "Google"}},
	{Name: "unnamed", About: "Is named only in the routing metadata", dialect: dialect{unnamed: true}},
	{Name: "ponderer", About: "Has null content when reasoning uses up the limit", dialect: dialect{ponders: true}},
	{Name: "late-errors", About: "Fails each request once, inside a 200", dialect: dialect{first: &refusal{
		status: http.StatusOK, body: "\n  \n" + `{"error":{"code":429,"message":"Rate limit exceeded"}}`,
	}}},
	{Name: "cut-short", About: "Breaks off each request's first answer", dialect: dialect{first: &refusal{
		status: http.StatusOK, body: `{"provider":"cut-short","choices":[{"message":{"content":"Th"},"finish_reason":"error",` +
			`"error":{"code":502,"message":"Provider disconnected"}}]}`,
	}}},
	{Name: "times-out", About: "Answers 408 to each request once", dialect: dialect{first: &refusal{
		status: http.StatusRequestTimeout, body: `{"error":{"code":408,"message":"Timed out"}}`,
	}}},
	{Name: "reserved", About: "Answers 402 with Retry-After to each request once", dialect: dialect{first: &refusal{
		status: http.StatusPaymentRequired, retryAfter: "1", body: `{"error":{"code":402,"message":"Credit is reserved"}}`,
	}}},
	{Name: "no-quota", About: "Answers 429, for an account with no credit", dialect: dialect{objections: []objection{{
		status: http.StatusTooManyRequests, Code: "insufficient_quota", Message: "You exceeded your current quota",
		to: func(gjson.Result) bool { return true },
	}}}},
}

// dialect is how a host's API departs from the usual one.
type dialect struct {
	// provider is the name in the listing and in answers, if that is not the host's own.
	provider string
	// unnamed leaves the provider member out of answers.
	unnamed bool
	// completionTokens makes the API obey max_completion_tokens.
	completionTokens bool
	// ponders spends all of a small token limit on reasoning.
	ponders    bool
	objections []objection
	// first is the response to a request that the host has not met before.
	first *refusal
}

type refusal struct {
	status           int
	retryAfter, body string
}

// objection is an error in OpenAI's form, and the requests that get it.
type objection struct {
	to     func(request gjson.Result) bool
	status int // 0 is 400

	Message string `json:"message"`
	Param   string `json:"param,omitempty"`
	Code    string `json:"code,omitempty"`
}

// thinkingTokens is more than any token_cap case allows.
const thinkingTokens = 64

func has(member string) func(gjson.Result) bool {
	return func(r gjson.Result) bool { return r.Get(member).Exists() }
}

func choosesTemperature(r gjson.Result) bool {
	return r.Get("temperature").Exists() && r.Get("temperature").Num != 1
}

var (
	noMaxTokens = objection{
		to: has("max_tokens"), Param: "max_tokens", Code: "unsupported_parameter",
		Message: "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
	}
	noTemperature = objection{
		to: choosesTemperature, Param: "temperature", Code: "unsupported_value",
		Message: "Unsupported value: 'temperature' does not support 0 with this model. Only the default (1) value is supported.",
	}
	noStop = objection{
		to: has("stop"), Param: "stop", Code: "unsupported_parameter",
		Message: "Unsupported parameter: 'stop' is not supported with this model.",
	}
	noRoomToThink = objection{
		to: func(r gjson.Result) bool {
			limit := r.Get("max_completion_tokens")
			return limit.Exists() && limit.Int() < thinkingTokens
		},
		Message: "Could not finish the message because max_tokens or model output limit was reached.",
	}
	noToolsWithReasoning = objection{
		to:      func(r gjson.Result) bool { return r.Get("tools").Exists() && r.Get("reasoning_effort").Str != "none" },
		Param:   "reasoning_effort",
		Message: "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.",
	}
	onlyTemperatureOne = objection{to: choosesTemperature, Message: "invalid temperature: only 1 is allowed for this model"}
	reasoningMissing   = objection{
		to: func(r gjson.Result) bool {
			return slices.ContainsFunc(r.Get("messages").Array(), func(m gjson.Result) bool {
				return m.Get("tool_calls").Exists() && m.Get("reasoning_content").Str == ""
			})
		},
		Message: "thinking is enabled but reasoning_content is missing in assistant tool call message at index 1",
	}
)
