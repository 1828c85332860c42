package dialect

import (
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"
)

// Failure is what went wrong with a chat completion, if anything did.
type Failure struct {
	// Status is the HTTP status that describes the failure, or 0 if there is none.
	// It is 402 for an account that is out of credit, however the API puts that.
	Status int
	// Passing means that the same request may succeed later.
	Passing bool
}

// Failed reads a response. OpenRouter sends its 200 before the model has
// finished, and reports a later failure in the body.
func Failed(status int, header http.Header, body string) Failure {
	var problem, choice gjson.Result
	if json.Valid([]byte(body)) {
		choice = gjson.Get(body, "choices.0")
		problem = gjson.Get(body, "error")
		if !problem.IsObject() {
			problem = choice.Get("error")
		}
	}
	code := int(problem.Get("code").Int())
	switch {
	case providersOwn(problem).Get("code").Str == "insufficient_quota",
		problem.Get("metadata.error_type").Str == "token_limit_exceeded":
		// OpenAI sends the first as a 429, and OpenRouter the second as a 400.
		return Failure{Status: http.StatusPaymentRequired}
	case status != http.StatusOK:
	case code >= 400 && code < 600:
		status = code
	case choice.Get("finish_reason").Str == "error":
		status = http.StatusBadGateway
	default:
		return Failure{}
	}
	// With Retry-After, OpenRouter's 402 means that requests in flight have reserved the credit.
	reserved := status == http.StatusPaymentRequired && header.Get("Retry-After") != ""
	return Failure{status, reserved || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500}
}
