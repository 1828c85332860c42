package dialect_test

import (
	"net/http"
	"testing"

	"github.com/teppi/teppi/assay/internal/dialect"
)

func TestRevealed(t *testing.T) {
	for body, want := range map[string]dialect.Quirks{
		`{"error":{"message":"reworded","param":"max_tokens","code":"unsupported_parameter"}}`:           dialect.CompletionTokens,
		`{"error":{"message":"` + "`temperature` is deprecated for this model." + `"}}`:                  dialect.FixedTemperature,
		`{"error":{"message":"The ` + "`reasoning_content` in the thinking mode must be passed back\"}}": dialect.ReasoningInHistory,
		// An API that ignores max_completion_tokens must not be talked out of max_tokens.
		`{"error":{"message":"'max_tokens' or 'max_completion_tokens' is too large","param":"max_tokens"}}`: 0,
		`{"error":{"message":"Unknown role: Unsupported parameter: 'max_tokens'"}}`:                         0,
		`{"error":{"param":"stop","code":"unsupported_parameter"}}`:                                         0,
		`{"error":{"param":null,"code":"unsupported_value"}}`:                                               0,
		`<html>`: 0,
	} {
		if got := dialect.Revealed(http.StatusBadRequest, body); got != want || dialect.Revealed(http.StatusOK, body) != 0 {
			t.Errorf("%s: got %b, want %b", body, got, want)
		}
	}
}

func TestFailed(t *testing.T) {
	for _, tt := range []struct {
		status  int
		body    string
		want    int
		passing bool
	}{
		{200, `{"error":null,"choices":[{"finish_reason":"stop"}]}`, 0, false},
		{200, `{"error":{"code":1301}}`, 0, false},
		{200, `{"choices":[{"finish_reason":"error"}]}`, 502, true},
		{200, `{"choices":[{"error":{"code":429}}]}`, 429, true},
		{400, `{"error":{"code":400,"metadata":{"error_type":"token_limit_exceeded"}}}`, 402, false},
		{400, `{"error":{"code":400,"metadata":{"error_type":"invalid_request"}}}`, 400, false},
		{402, `{"error":{"code":402}}`, 402, false},
		{429, `{"error":{"code":"rate_limit_exceeded"}}`, 429, true},
		{429, `{"error":{"code":"insufficient_quota"}}`, 402, false},
		{524, `<html>`, 524, true},
	} {
		if got := dialect.Failed(tt.status, nil, tt.body); got.Status != tt.want || got.Passing != tt.passing {
			t.Errorf("%d %s: got %+v", tt.status, tt.body, got)
		}
	}
}
