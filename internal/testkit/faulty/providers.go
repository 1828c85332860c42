package faulty

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"golang.org/x/time/rate"

	"github.com/teppi/teppi/internal/base/clock"
)

// The limits here are third parties' measurements of real providers.
const (
	callsPerSecond = 5
	recentLogs     = 100
	freeLogRange   = 10
)

// All applies several rules, the first one outermost.
func All(rules ...Rule) Rule {
	return func(c Call, node Node) Reply {
		if len(rules) == 0 {
			return node(c)
		}
		return rules[0](c, func(c Call) Reply { return All(rules[1:]...)(c, node) })
	}
}

// FiveASecond limits the rate as Base's public RPC does. It counts each member of a batch, and refuses inside a 200.
func FiveASecond(clk clock.Clock) Rule {
	limiter := rate.NewLimiter(callsPerSecond, callsPerSecond)
	return func(c Call, node Node) Reply {
		if !limiter.AllowN(clk.Now(), 1) {
			return Refuse(-32016, "over rate limit")
		}
		return node(c)
	}
}

func refuseRequest(w http.ResponseWriter, status int, c Call, reply Reply) bool {
	reply.Version, reply.ID = c.Version, c.ID
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
	return true
}

// NoLogSearch gives a 429 to every request that holds an eth_getLogs, as Base's public RPC does.
func NoLogSearch(w http.ResponseWriter, _ *http.Request, calls []Call) bool {
	i := slices.IndexFunc(calls, func(c Call) bool { return c.Method == "eth_getLogs" })
	return i >= 0 && refuseRequest(w, http.StatusTooManyRequests, calls[i], Refuse(-32016, "over rate limit"))
}

// PublicNode is a gate that gives a 403 to calls beyond five a second, and to searches of all but the newest logs.
func (p *RPC) PublicNode(clk clock.Clock) Gate {
	limiter := rate.NewLimiter(callsPerSecond, callsPerSecond)
	return func(w http.ResponseWriter, _ *http.Request, calls []Call) bool {
		if !limiter.AllowN(clk.Now(), len(calls)) {
			w.WriteHeader(http.StatusForbidden)
			return true
		}
		for _, c := range calls {
			var f logFilter
			if c.Method == "eth_getLogs" && json.Unmarshal(c.Params[0], &f) == nil && uint64(f.From)+recentLogs < headOf(p.forward) {
				return refuseRequest(w, http.StatusForbidden, c, Refuse(-32602, "Archive requests require a personal token"))
			}
		}
		return false
	}
}

// TenBlockLogs refuses wider log searches, as Alchemy's free tier does.
func TenBlockLogs(c Call, node Node) Reply {
	if c.Span() > freeLogRange {
		return Refuse(-32600, fmt.Sprintf("You can make eth_getLogs requests with up to a %d block range.", freeLogRange))
	}
	return node(c)
}

// Balanced is a load balancer. It deals each call, even within a batch, to a sound node
// or, half of the time, to one that is the given number of blocks behind.
func Balanced(seed, behind uint64) Rule {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, seed))
	return func(c Call, node Node) Reply {
		mu.Lock()
		sound := random.IntN(2) == 0
		mu.Unlock()
		if sound {
			return node(c)
		}
		head := headOf(node)
		return Lagging(head-min(head, behind))(c, node)
	}
}

// Pruned is a node that keeps the state of only its newest blocks.
func Pruned(kept uint64) Rule {
	return Only("eth_call", func(c Call, node Node) Reply {
		var block hexutil.Uint64
		if json.Unmarshal(c.Params[1], &block) == nil && uint64(block)+kept <= headOf(node) {
			return Refuse(-32000, "missing trie node")
		}
		return node(c)
	})
}

// NoMulticall is a chain that has no contract at the address of Multicall3.
func NoMulticall(c Call, node Node) Reply {
	if c.Method == "eth_call" && bytes.Contains(bytes.ToLower(c.Params[0]), []byte(`"to":"0xca11bde05977b3631167028862be2a173976ca11"`)) {
		return Answer(`"0x"`)
	}
	return node(c)
}

// NoBlockReceipts is a node that lacks eth_getBlockReceipts.
var NoBlockReceipts = Only("eth_getBlockReceipts", Always(Refuse(-32601, "the method eth_getBlockReceipts does not exist")))

func headOf(node Node) uint64 {
	var head hexutil.Uint64
	_ = json.Unmarshal(node(Call{Version: "2.0", ID: json.RawMessage("1"), Method: "eth_blockNumber"}).Result, &head)
	return uint64(head)
}

// Providers sets up each of the providers that operators really have, by name. The clock paces those that limit the rate.
var Providers = map[string]func(*RPC, clock.Clock){
	"five calls a second": func(p *RPC, clk clock.Clock) { p.Set(nil, FiveASecond(clk)) },
	"Base's public RPC":   func(p *RPC, clk clock.Clock) { p.Set(NoLogSearch, FiveASecond(clk)) },
	"PublicNode":          func(p *RPC, clk clock.Clock) { p.Set(p.PublicNode(clk), nil) },
	"Alchemy's free tier": func(p *RPC, _ clock.Clock) { p.Set(nil, TenBlockLogs) },
	"a load balancer":     func(p *RPC, _ clock.Clock) { p.Set(nil, Balanced(1, 3)) },
}

// Hurried is a clock whose waits take no time: they move it ahead of the one that it follows.
// A reader and a provider that share one meet real rate limits without sleeping.
type Hurried struct {
	clock.Clock
	mu     sync.Mutex
	waited time.Duration
}

// Now implements clock.Clock.
func (h *Hurried) Now() time.Time { return h.Clock.Now().Add(h.Waited()) }

// Wait implements clock.Clock.
func (h *Hurried) Wait(ctx context.Context, d time.Duration) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waited += d
	return ctx.Err()
}

// Waited is the sum of all waits.
func (h *Hurried) Waited() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.waited
}
