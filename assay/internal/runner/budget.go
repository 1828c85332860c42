package runner

import (
	"cmp"
	"encoding/json"
	"math/big"
	"net/http"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/suite"
)

const (
	// templateTokens allows for the text that a host wraps around a request and its tools.
	templateTokens = 500
	// overrunTokens is reserved for a case that tests a token limit, since a host may fail that test at our expense.
	overrunTokens = 2048
)

// budget keeps a run within its cost cap. Each request, a retry too, first
// reserves the most that it can cost, and is then charged what it did cost.
// A nil budget has no cap.
type budget struct {
	mu      sync.Mutex
	settled *sync.Cond
	// The amounts are in US dollars.
	limit, spent, reserved *big.Rat
	// overruns holds each host's largest bill that was over its reservation.
	overruns map[string]*big.Rat
	reached  bool
}

func newBudget(plan Plan) *budget {
	limit := dollars(plan.MaxCost)
	if limit == nil {
		return nil
	}
	b := &budget{limit: limit, spent: new(big.Rat), reserved: new(big.Rat), overruns: map[string]*big.Rat{}}
	b.settled = sync.NewCond(&b.mu)
	return b
}

// pay sends a request and charges for it, or returns false if it could pass the cap.
func (b *budget) pay(e *Endpoint, c *suite.Case, send func() attempt) (attempt, bool) {
	if b == nil || e.price == nil {
		return send(), true
	}
	reservation, ok := b.reserve(e.Name, e.mostFor(c))
	if !ok {
		return attempt{}, false
	}
	a := send()
	b.charge(e.Name, reservation, cmp.Or(e.billFor(c, a), reservation))
	return a, true
}

// reserve waits while requests in flight may yet leave room.
func (b *budget) reserve(host string, most *big.Rat) (*big.Rat, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for most.Sign() > 0 {
		if overrun := b.overruns[host]; overrun != nil {
			most = larger(most, overrun)
		}
		needed := new(big.Rat).Add(b.spent, most)
		b.reached = b.reached || needed.Cmp(b.limit) > 0
		if b.reached {
			return nil, false
		}
		if needed.Add(needed, b.reserved).Cmp(b.limit) <= 0 {
			break
		}
		b.settled.Wait()
	}
	b.reserved.Add(b.reserved, most)
	return most, true
}

func (b *budget) charge(host string, reservation, bill *big.Rat) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserved.Sub(b.reserved, reservation)
	b.spent.Add(b.spent, bill)
	if bill.Cmp(reservation) > 0 {
		b.overruns[host] = larger(bill, cmp.Or(b.overruns[host], bill))
	}
	b.settled.Broadcast()
}

// state returns what was spent, which is empty with no cap, and whether the cap has stopped a request.
func (b *budget) state() (spent string, reached bool) {
	if b == nil {
		return "", false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent.FloatString(4), b.reached
}

// mostFor is the price of a request if every byte of it is a token, and its answer runs to the limit.
func (e *Endpoint) mostFor(c *suite.Case) *big.Rat {
	out := c.MaxTokens
	if c.Expect.WithinCap {
		out = max(out, overrunTokens)
	}
	return e.priceOf(1, e.mostIn(c), out)
}

func (e *Endpoint) mostIn(c *suite.Case) int {
	body, _ := json.Marshal(c.Request(e.model)) // a prepared case always encodes
	return len(body) + templateTokens
}

// billFor is what an attempt cost, or nil if it may have been billed and did not say for how much.
func (e *Endpoint) billFor(c *suite.Case, a attempt) *big.Rat {
	count := func(name string) int { return int(min(max(a.usage.Get(name).Num, 0), 1e9)) }
	statesOutput := a.usage.Get("completion_tokens").Type == gjson.Number || count("total_tokens") > 0
	if in := count("prompt_tokens"); in > 0 && statesOutput {
		// Reasoning tokens are sometimes billed in the total alone.
		bill := e.priceOf(1, in, max(count("completion_tokens"), count("total_tokens")-in))
		// OpenRouter states its charge, which includes any fee beyond the tokens.
		if stated := a.usage.Get("cost"); e.pinned() && stated.Type == gjson.Number {
			bill = larger(bill, new(big.Rat).SetFloat64(min(max(stated.Num, 0), 1e9)))
		}
		return bill
	}
	switch {
	case a.status == http.StatusOK:
		// An answer that ran past its token limit may be cut off before its usage.
		return larger(e.mostFor(c), e.priceOf(1, e.mostIn(c), a.length/bytesPerToken))
	case bundle.Rejects(a.status) && c.Expect.WithinCap:
		// OpenAI sends a 400 once reasoning has used up the limit.
		return e.priceOf(1, e.mostIn(c), c.MaxTokens)
	case bundle.Rejects(a.status), a.status == http.StatusServiceUnavailable:
		// A host may have read the prompt before it gave up.
		return e.priceOf(1, e.mostIn(c), 0)
	case a.unsent, a.status >= 300 && a.status < 500 && a.status != http.StatusRequestTimeout:
		return new(big.Rat)
	}
	return nil
}

func larger(a, b *big.Rat) *big.Rat {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}
