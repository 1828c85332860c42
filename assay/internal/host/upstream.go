package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/net/fetch"
)

const (
	upstreamTimeout = 10 * time.Minute
	maxAnswer       = 16 << 20
)

// A redirect would take the prompt somewhere that the owner never named.
var upstreamClient = &http.Client{
	Timeout:       upstreamTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Upstream is the OpenAI-compatible API behind the host.
type Upstream struct {
	URL      string // of its chat completions
	Key      string // optional
	Model    string
	Provider string // an OpenRouter slug to pin; optional
}

type answer struct {
	status     int
	retryAfter string
	body       []byte
}

func (u Upstream) ask(ctx context.Context, forward members) (answer, error) {
	body, err := u.body(forward)
	if err != nil {
		return answer{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.URL, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if u.Key != "" {
		request.Header.Set("Authorization", "Bearer "+u.Key)
	}
	response, err := fetch.Do(upstreamClient, request, maxAnswer)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, wrapped.Err // the URL may hold a key
	} else if err != nil {
		return answer{}, fmt.Errorf("read the answer: %w", err)
	}
	a := answer{status: response.Status, retryAfter: response.Header.Get("Retry-After"), body: response.Body}
	if a.status != http.StatusOK && u.Key != "" {
		// Some APIs quote the key that they refuse.
		a.body = bytes.ReplaceAll(a.body, []byte(u.Key), []byte("[key]"))
	}
	return a, nil
}

func (u Upstream) body(forward members) (_ []byte, err error) {
	body := maps.Clone(forward)
	body["stream"] = json.RawMessage("false")
	if body["model"], err = json.Marshal(u.Model); err != nil {
		return nil, err
	}
	if u.Provider != "" {
		if body["provider"], err = json.Marshal(openrouter.Only(u.Provider)); err != nil {
			return nil, err
		}
	}
	return json.Marshal(body)
}

// completion is what a receipt says of an answer, besides its output.
type completion struct {
	Provider string `json:"provider"`
	Choices  []struct {
		FinishReason *json.RawMessage `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Prompt     float64 `json:"prompt_tokens"`
		Completion float64 `json:"completion_tokens"`
		Total      float64 `json:"total_tokens"`
	} `json:"usage"`
}

// readCompletion leaves out any member of the wrong type.
func readCompletion(body []byte) (c completion) {
	_ = json.Unmarshal(body, &c)
	return c
}

func (c completion) response(salt receipt.Salt, output string) receipt.Response {
	r := receipt.Response{Commit: salt.OutputCommit(output), TokensIn: count(c.Usage.Prompt), Finish: "unknown"}
	// Some upstreams leave reasoning out of completion_tokens, but not out of the total.
	r.TokensOut = max(count(c.Usage.Completion), count(float64(count(c.Usage.Total))-float64(r.TokensIn)))
	if reason := c.Choices[0].FinishReason; reason != nil {
		_ = json.Unmarshal(*reason, &r.Finish) // only a string replaces "unknown"
	}
	return r
}

// count is n if that is a whole number that a receipt can hold, and else zero.
func count(n float64) uint64 {
	if n < 0 || n > maxSafe || n != math.Trunc(n) {
		return 0
	}
	return uint64(n)
}
