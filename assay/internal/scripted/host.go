// Package scripted plays model hosts of known character, over HTTP.
//
// No model runs here. A script reads each request and answers it, and a host's
// character decides what goes wrong on the way.
package scripted

import (
	"cmp"
	"crypto/sha256"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"

	"github.com/teppi/teppi/assay/internal/suite"
)

const (
	// Model is the id under which the scripted hosts are listed.
	Model = "sandbox/scripted"

	bytesPerToken = 4
)

// Character is how a host behaves. Each hook may be nil.
type Character struct {
	Name  string
	About string
	Sound bool
	// slips is the share of answers in which the model errs.
	slips float64
	// remembers makes the model right about any prompt that it has met before.
	remembers bool
	// refuses returns a status to send in place of an answer, or 0.
	refuses func(r suite.Request, roll float64) int
	before  func(*suite.Request)
	after   func(*answer)
	// bills changes the count of completion tokens.
	bills func(tokens int) int
	// thinks adds reasoning, and spaces out its JSON.
	thinks  bool
	dialect dialect
}

// provider is the name that OpenRouter gives the host.
func (c Character) provider() string { return cmp.Or(c.dialect.provider, c.Name) }

// Host answers chat completions. Its luck depends on the seed, the request and
// how often it has met that request, so not on the order of arrival.
type Host struct {
	Character
	seed string

	mu  sync.Mutex
	met map[[sha256.Size]byte]int
}

// NewHost returns a host that has met no request yet.
func NewHost(c Character, seed string) *Host {
	return &Host{Character: c, seed: seed, met: map[[sha256.Size]byte]int{}}
}

func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if request, ok := decode(w, r); ok {
		h.serve(w, request)
	}
}

func (h *Host) meet(r suite.Request) (luck *rand.Rand, before bool, size int) {
	text := []byte(h.seed + h.Name)
	for _, m := range r.Messages {
		text = append(text, m.Content...)
	}
	key := sha256.Sum256(text)
	h.mu.Lock()
	defer h.mu.Unlock()
	times := h.met[key]
	h.met[key]++
	key[0] = byte(times)
	key[1] = byte(times >> 8)
	return rand.New(rand.NewChaCha8(key)), times > 0, len(text)
}

func (h *Host) serve(w http.ResponseWriter, chat request) {
	if h.dialect.objects(w, chat) {
		return
	}
	r := chat.Request
	if h.dialect.completionTokens {
		r.MaxTokens = chat.MaxCompletionTokens
	}
	luck, known, size := h.meet(r)
	if h.dialect.first != nil && !known {
		h.dialect.first.send(w)
		return
	}
	if h.refuses != nil {
		if status := h.refuses(r, luck.Float64()); status != 0 {
			refuse(w, status)
			return
		}
	}
	if h.before != nil {
		h.before(&r)
	}
	a := think(r)
	if luck.Float64() < h.slips && (!h.remembers || !known) {
		a.slip()
	}
	if h.after != nil {
		h.after(&a)
	}
	out := h.complete(r, a, size/bytesPerToken+1)
	if !h.dialect.unnamed {
		out.Provider = h.provider()
	}
	if chat.wantsMetadata {
		out.Routing.Endpoints.Available = []candidate{{h.provider(), true}}
	}
	reply(w, http.StatusOK, out)
}

type completion struct {
	ID       string   `json:"id"`
	Object   string   `json:"object"`
	Model    string   `json:"model"`
	Provider string   `json:"provider,omitempty"`
	Choices  []choice `json:"choices"`
	Usage    struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	} `json:"usage"`
	Routing struct {
		Endpoints struct {
			Available []candidate `json:"available"`
		} `json:"endpoints"`
	} `json:"openrouter_metadata,omitzero"`
}

type candidate struct {
	Provider string `json:"provider"`
	Selected bool   `json:"selected"`
}

type choice struct {
	Index   int `json:"index"`
	Message struct {
		Role      string       `json:"role"`
		Content   *string      `json:"content"`
		Reasoning string       `json:"reasoning,omitempty"`
		ToolCalls []suite.Call `json:"tool_calls,omitempty"`
	} `json:"message"`
	Finish string `json:"finish_reason"`
}

// complete applies the request's stop sequences and token cap.
func (h *Host) complete(r suite.Request, a answer, promptTokens int) completion {
	c := choice{Finish: "stop"}
	c.Message.Role = "assistant"
	if h.thinks {
		c.Message.Reasoning = "Let me read the request with care."
		a.arguments = strings.ReplaceAll(a.arguments, `,"`, ",\n  \"")
	}
	for _, stop := range r.Stop {
		a.text, _, _ = strings.Cut(a.text, stop)
	}
	if room := max(0, r.MaxTokens*bytesPerToken-len(c.Message.Reasoning)); r.MaxTokens > 0 && len(a.text) > room {
		a.text, c.Finish = a.text[:room], "length"
	}
	switch {
	case h.dialect.ponders && r.MaxTokens > 0 && r.MaxTokens < thinkingTokens:
		a, c.Finish = answer{}, "length"
		c.Message.Reasoning = strings.Repeat("Hmm.", r.MaxTokens-1)
	case a.tool == "":
		c.Message.Content = &a.text
	default:
		c.Finish = "tool_calls"
		c.Message.ToolCalls = []suite.Call{{ID: "call00001", Type: "function", Function: suite.Invocation{Name: a.tool, Arguments: a.arguments}}}
	}
	out := completion{ID: "scripted", Object: "chat.completion", Model: r.Model, Choices: []choice{c}}
	tokens := len(a.text+a.arguments+c.Message.Reasoning)/bytesPerToken + 1
	if h.bills != nil {
		tokens = h.bills(tokens)
	}
	out.Usage.Prompt, out.Usage.Completion, out.Usage.Total = promptTokens, tokens, promptTokens+tokens
	return out
}
