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

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/teppi/teppi/assay/internal/dialect"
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
	// passing marks a failure that is worth trying again, and that has no output to bill.
	passing bool
}

// ask learns which name the upstream has for the token limit. It allows for no
// other quirk, since the receipt would then sign parameters that did not apply.
func (u Upstream) ask(ctx context.Context, forward members, learned *dialect.Learned) (answer, error) {
	for {
		quirks := learned.Quirks()
		a, err := u.post(ctx, forward, quirks)
		if err != nil || !learned.Learn(quirks, dialect.Revealed(a.status, string(a.body))&dialect.CompletionTokens) {
			return a, err
		}
	}
}

func (u Upstream) post(ctx context.Context, forward members, quirks dialect.Quirks) (answer, error) {
	body, err := u.body(forward, quirks)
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
	if u.Provider != "" {
		openrouter.AskWhoServes(request.Header)
	}
	response, err := fetch.Do(upstreamClient, request, maxAnswer)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, wrapped.Err // the URL may hold a key
	} else if err != nil {
		return answer{}, fmt.Errorf("read the answer: %w", err)
	}
	a := answer{status: response.Status, retryAfter: response.Header.Get("Retry-After"), body: response.Body}
	// An answer that broke off is still signed for what it holds, with its finish reason.
	if output, _ := receipt.Output(a.body); output == "" {
		failure := dialect.Failed(a.status, response.Header, string(a.body))
		a.passing = failure.Passing && readCompletion(a.body).Usage.Completion == 0 // reasoning is billed too
		if a.status == http.StatusOK && failure.Status != 0 {
			a.status = failure.Status
		}
	}
	if a.status != http.StatusOK && u.Key != "" {
		// Some APIs quote the key that they refuse.
		a.body = bytes.ReplaceAll(a.body, []byte(u.Key), []byte("[key]"))
	}
	return a, nil
}

func (u Upstream) body(forward members, quirks dialect.Quirks) (_ []byte, err error) {
	body := maps.Clone(forward)
	if quirks.Has(dialect.CompletionTokens) {
		renameTokenLimit(body)
	}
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

// renameTokenLimit keeps the lower limit of a request that gives both.
func renameTokenLimit(body members) {
	const from, to = "max_tokens", "max_completion_tokens"
	if body.has(from) && (!body.has(to) || gjson.ParseBytes(body[from]).Num < gjson.ParseBytes(body[to]).Num) {
		body[to] = body[from]
	}
	delete(body, from)
}

// withText gives empty text to an answer that rightly has none: the model spent
// its tokens on reasoning, met a stop sequence there, refused, or was filtered.
// The receipt format can commit to "" but not to null, and the answer is billed.
func withText(body []byte) []byte {
	choice := gjson.GetBytes(body, "choices.0")
	message := choice.Get("message")
	if !message.IsObject() || message.Get("content").Type != gjson.Null || len(message.Get("tool_calls").Array()) > 0 {
		return body
	}
	finish := choice.Get("finish_reason").Str
	instead := message.Get("reasoning").Str + message.Get("reasoning_content").Str + message.Get("refusal").Str
	if finish != "length" && finish != "content_filter" && instead == "" {
		return body
	}
	filled, _ := sjson.SetBytes(body, "choices.0.message.content", "") // only a malformed path is an error
	return filled
}

// completion is what a receipt says of an answer, besides its output.
type completion struct {
	Choices []struct {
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
