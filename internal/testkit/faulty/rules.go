package faulty

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Refuse is a reply with an error.
func Refuse(code int, message string) Reply { return Reply{Error: &Error{code, message}} }

// Answer is a reply with this JSON as its result.
func Answer(result string) Reply { return Reply{Result: json.RawMessage(result)} }

// Status answers every request with an HTTP status and a page that repeats its URL.
func Status(code int, retryAfter string) Gate {
	return func(w http.ResponseWriter, r *http.Request, _ []Call) bool {
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, "cannot serve "+r.RequestURI, code)
		return true
	}
}

// HangUp closes the connection without a word.
func HangUp(http.ResponseWriter, *http.Request, []Call) bool { panic(http.ErrAbortHandler) }

// Only applies a rule to one method.
func Only(method string, rule Rule) Rule {
	return func(c Call, node Node) Reply {
		if c.Method != method {
			return node(c)
		}
		return rule(c, node)
	}
}

// Always gives one reply to every call.
func Always(reply Reply) Rule { return func(Call, Node) Reply { return reply } }

// Cached repeats the first result that each question had, as a provider's cache
// does after a reorganisation.
func Cached() Rule {
	var seen sync.Map
	return func(c Call, node Node) Reply {
		reply, _ := seen.LoadOrStore(fmt.Sprintf("%s %s", c.Method, c.Params), node(c))
		return reply.(Reply)
	}
}

var blockHash = regexp.MustCompile(`"blockHash":"0x[0-9a-f]{64}"`)

// Provisional serves results as a sequencer does before their block is sealed,
// with this JSON for the block's hash.
func Provisional(hash string) Rule {
	return func(c Call, node Node) Reply {
		reply := node(c)
		reply.Result = blockHash.ReplaceAll(reply.Result, []byte(`"blockHash":`+hash))
		return reply
	}
}

type logFilter struct {
	Address json.RawMessage `json:"address"`
	Topics  json.RawMessage `json:"topics"`
	From    hexutil.Uint64  `json:"fromBlock"`
	To      hexutil.Uint64  `json:"toBlock"`
}

// Span is how many blocks a call of eth_getLogs covers, and 0 for any other.
func (c Call) Span() uint64 {
	var f logFilter
	if c.Method != "eth_getLogs" || json.Unmarshal(c.Params[0], &f) != nil {
		return 0
	}
	return uint64(f.To-f.From) + 1
}

// Lagging is a node that has nothing after the given block. Like many real ones,
// it answers a search of later blocks with no logs and no error.
func Lagging(head uint64) Rule {
	tip := json.RawMessage(`"` + hexutil.EncodeUint64(head) + `"`)
	return func(c Call, node Node) Reply {
		// beyond holds the block in a parameter to the node's head, or reports that it lies past it.
		beyond := func(i int) bool {
			var number hexutil.Uint64
			if json.Unmarshal(c.Params[i], &number) != nil {
				var named struct{ Number hexutil.Uint64 }
				tag := node(Call{c.Version, c.ID, "eth_getBlockByNumber", []json.RawMessage{c.Params[i], []byte("false")}})
				if json.Unmarshal(tag.Result, &named) != nil || uint64(named.Number) > head {
					c.Params[i] = tip
				}
			}
			return uint64(number) > head
		}
		c.Params = slices.Clone(c.Params)
		switch c.Method {
		case "eth_getBlockByNumber", "eth_getBlockReceipts":
			if beyond(0) {
				return Answer("null")
			}
		case "eth_call", "eth_getBalance", "eth_getTransactionCount", "eth_getCode":
			if beyond(1) {
				return Refuse(-32000, "header not found")
			}
		case "eth_getLogs":
			var f logFilter
			if json.Unmarshal(c.Params[0], &f) != nil || uint64(f.From) > head {
				return Answer("[]")
			}
			f.To = min(f.To, hexutil.Uint64(head))
			c.Params[0], _ = json.Marshal(f)
		case "eth_getTransactionReceipt":
			var receipt struct{ BlockNumber hexutil.Uint64 }
			if json.Unmarshal(node(c).Result, &receipt) != nil || uint64(receipt.BlockNumber) > head {
				return Answer("null")
			}
		}
		return node(c)
	}
}
