// Package scripted plays model hosts of known character, over HTTP.
//
// No model runs here. A script reads each request and answers it, and a host's
// character decides what goes wrong on the way.
package scripted

import (
	"crypto/sha256"
	"encoding/json"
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
	thinks bool
}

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

func decode(w http.ResponseWriter, r *http.Request) (request suite.Request, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		refuse(w, http.StatusBadRequest)
		return request, false
	}
	return request, true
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

func (h *Host) serve(w http.ResponseWriter, r suite.Request) {
	luck, known, size := h.meet(r)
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
	reply(w, http.StatusOK, h.complete(r, a, size/bytesPerToken+1))
}

type completion struct {
	ID       string   `json:"id"`
	Object   string   `json:"object"`
	Model    string   `json:"model"`
	Provider string   `json:"provider"`
	Choices  []choice `json:"choices"`
	Usage    struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	} `json:"usage"`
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
	if a.tool == "" {
		c.Message.Content = &a.text
	} else {
		c.Finish = "tool_calls"
		c.Message.ToolCalls = []suite.Call{{ID: "call00001", Type: "function", Function: suite.Invocation{Name: a.tool, Arguments: a.arguments}}}
	}
	out := completion{ID: "scripted", Object: "chat.completion", Model: r.Model, Provider: h.Name, Choices: []choice{c}}
	tokens := len(a.text+a.arguments+c.Message.Reasoning)/bytesPerToken + 1
	if h.bills != nil {
		tokens = h.bills(tokens)
	}
	out.Usage.Prompt, out.Usage.Completion, out.Usage.Total = promptTokens, tokens, promptTokens+tokens
	return out
}

func refuse(w http.ResponseWriter, status int) {
	type problem struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	reply(w, status, struct {
		Error problem `json:"error"`
	}{problem{status, http.StatusText(status)}})
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}
