// Package faulty holds proxies that fail as real services do, for tests. Each
// listens on loopback and forwards to the one address that it was given.
package faulty

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Call is one JSON-RPC call.
type Call struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method"`
	Params  []json.RawMessage `json:"params"`
}

// Error is a JSON-RPC error.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Reply is the answer to a call.
type Reply struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// Node answers calls.
type Node func(Call) Reply

// A Gate sees a whole HTTP request first, and reports whether it has answered it.
type Gate func(w http.ResponseWriter, r *http.Request, calls []Call) bool

// A Rule answers one call, with or without the real node's help.
type Rule func(c Call, node Node) Reply

// RPC is a JSON-RPC provider in front of a real node. It is sound until it is
// given a gate or a rule.
type RPC struct {
	URL      string
	upstream string
	client   *http.Client

	mu    sync.Mutex
	gate  Gate
	rule  Rule
	calls []string
}

// NewRPC starts a provider that lasts as long as the test.
func NewRPC(t testing.TB, upstream string) *RPC {
	p := &RPC{upstream: upstream, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	server := httptest.NewServer(p)
	t.Cleanup(p.client.CloseIdleConnections)
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Set replaces the provider's faults. Either may be nil.
func (p *RPC) Set(gate Gate, rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gate, p.rule = gate, rule
}

// Calls lists the method of every call so far, refused or not.
func (p *RPC) Calls() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

func (p *RPC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	batch := bytes.HasPrefix(body, []byte("["))
	if !batch {
		body = slices.Concat([]byte("["), body, []byte("]"))
	}
	var calls []Call
	if err := json.Unmarshal(body, &calls); err != nil || len(calls) == 0 {
		http.Error(w, "not JSON-RPC", http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	gate, rule := p.gate, p.rule
	for _, c := range calls {
		p.calls = append(p.calls, c.Method)
	}
	p.mu.Unlock()
	if gate != nil && gate(w, r, calls) {
		return
	}
	replies := make([]Reply, len(calls))
	for i, c := range calls {
		if rule != nil {
			replies[i] = rule(c, p.forward)
		} else {
			replies[i] = p.forward(c)
		}
		replies[i].Version, replies[i].ID = c.Version, c.ID
	}
	if batch {
		_ = json.NewEncoder(w).Encode(replies)
	} else {
		_ = json.NewEncoder(w).Encode(replies[0])
	}
}

func (p *RPC) forward(c Call) (reply Reply) {
	body, _ := json.Marshal(c)
	resp, err := p.client.Post(p.upstream, "application/json", bytes.NewReader(body))
	if err == nil {
		defer resp.Body.Close()
		err = json.NewDecoder(resp.Body).Decode(&reply)
	}
	if err != nil {
		return Refuse(-32603, err.Error())
	}
	return reply
}
