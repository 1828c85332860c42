package chain_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/chain"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
)

var outages = map[string]struct {
	gate faulty.Gate
	rule faulty.Rule
}{
	"hangs up":    {gate: faulty.HangUp},
	"bad gateway": {gate: faulty.Status(502, "")},
	"revoked key": {gate: faulty.Status(401, "")},
	"redirects":   {gate: faulty.Status(307, "")},
	"a web page":  {gate: faulty.Status(200, "")},
	"rate limit":  {gate: faulty.Status(429, "60")},
	"names keys":  {rule: faulty.Always(faulty.Refuse(-32000, "\x1b[2Jno such key: "+key+" or "+key+"-2"))},
}

func TestFailoverAndReturn(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t, 2)
			first, second := s.providers[0], s.providers[1]
			p := s.paid()
			s.pass(time.Minute)
			first.Set(outage.gate, outage.rule)
			s.expect(p, p.tx, pay.Settled)
			if h := s.Health(); h[0].State == "ok" || h[0].LastError == "" || h[1].State != "ok" || h[1].FinalBlock != s.head() {
				t.Errorf("health: %+v", h)
			}
			before := len(first.Calls())
			s.expect(p, p.tx, pay.Settled)
			if len(first.Calls()) > before || len(s.clock.asked) > 0 {
				t.Errorf("the failed endpoint was asked again at once, or waited for (%v)", s.clock.asked)
			}

			first.Set(nil, nil)
			s.pass(time.Minute)
			before = len(second.Calls())
			s.expect(p, p.tx, pay.Settled)
			if len(second.Calls()) > before || s.Health()[0].State != "ok" {
				t.Errorf("the preferred endpoint was not returned to: %+v", s.Health())
			}
		})
	}
}

func TestAnOutageIsUnknownAndShowsNoKey(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t, 1)
			p := s.sign(payers[0], price)
			s.pass(10 * time.Minute)
			s.providers[0].Set(outage.gate, outage.rule)
			_, balanceErr := s.Balances(t.Context(), addresses(payers)...)
			shown := fmt.Sprint(s.expectUnknown(p, ""), balanceErr, s.Health())
			if strings.Contains(shown, key) || strings.Contains(shown, "\x1b") || balanceErr == nil ||
				!strings.Contains(balanceErr.Error(), s.Health()[0].Host) {
				t.Errorf("shown: %q", shown)
			}
		})
	}
	if _, err := chain.Open(evm.Rail, []string{"wss://rpc.example/" + key}, now); err == nil || strings.Contains(err.Error(), key) {
		t.Errorf("got %v", err)
	}
}

func TestWaitingOnARateLimit(t *testing.T) {
	inside := func(w http.ResponseWriter, _ *http.Request, calls []faulty.Call) bool {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32016,"message":"over rate limit"}}`, calls[0].ID)
		return true
	}
	tests := []struct {
		name     string
		gate     faulty.Gate
		refusals int64
		waits    string
		answered bool
	}{
		{"as long as it asks", faulty.Status(429, "7"), 2, "[7s 7s]", true},
		{"longer each time if it does not say", faulty.Status(429, ""), 4, "[1s 1s 2s 4s]", true},
		{"inside a 200", inside, 1, "[1s]", true},
		{"not for ever", faulty.Status(429, "1"), 99, "[1s 1s 2s 4s]", false},
		{"not through a long pause", faulty.Status(429, "120"), 1, "[]", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newSetup(t, 1)
			var seen atomic.Int64
			s.providers[0].Set(func(w http.ResponseWriter, r *http.Request, calls []faulty.Call) bool {
				return seen.Add(1) <= tt.refusals && tt.gate(w, r, calls)
			}, nil)
			_, err := s.Head(t.Context())
			if waits := fmt.Sprint(s.clock.asked); waits != tt.waits || (err == nil) != tt.answered {
				t.Errorf("waited %s and got %v", waits, err)
			}
			if h := s.Health()[0]; h.RateLimited != min(seen.Load(), tt.refusals) {
				t.Errorf("%d requests, and health %+v", seen.Load(), h)
			}
		})
	}
}

func TestLogRangesShrink(t *testing.T) {
	const most = 3
	for _, byStatus := range []bool{false, true} {
		s := newSetup(t, 1)
		p := s.sign(payers[0], price)
		for range 20 {
			check(t, world.Seal())
		}
		s.cash(p)
		s.pass(time.Minute)
		var refused atomic.Int64
		tooWide := func(c faulty.Call) bool { return c.Span() > most && refused.Add(1) > 0 }
		s.providers[0].Set(func(w http.ResponseWriter, r *http.Request, calls []faulty.Call) bool {
			return byStatus && slices.ContainsFunc(calls, tooWide) && faulty.Status(413, "")(w, r, calls)
		}, func(c faulty.Call, node faulty.Node) faulty.Reply {
			if tooWide(c) {
				return faulty.Refuse(-32005, "query exceeds max block range")
			}
			return node(c)
		})
		s.expect(p, "", pay.Settled)
		learning := refused.Load()
		s.expect(p, "", pay.Settled)
		if learning == 0 || refused.Load() > learning {
			t.Errorf("refused %d times at first, and %d in all", learning, refused.Load())
		}
	}
}

func TestWithoutMulticallBalancesAreBatchedAsTheProviderAllows(t *testing.T) {
	some := addresses(payers[:25])
	some[7] = evm.NamedAccount("empty").Address
	for most, want := range map[int]int64{100: 4, 5: 6, 1: 26} {
		s := newSetup(t, 1)
		var served atomic.Int64
		s.providers[0].Set(func(w http.ResponseWriter, _ *http.Request, calls []faulty.Call) bool {
			if len(calls) > most {
				fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32014,"message":"batch is too long"}}`)
			} else {
				served.Add(1)
			}
			return len(calls) > most
		}, faulty.NoMulticall)
		got, err := s.Balances(t.Context(), some...)
		check(t, err)
		for i, address := range some {
			if held, err := world.Balance(address); err != nil || got[i].Big().Cmp(held) != 0 {
				t.Errorf("address %d: got %s, want %s (%v)", i, got[i], held, err)
			}
		}
		if served.Load() != want {
			t.Errorf("batches of %d: %d requests, want %d", most, served.Load(), want)
		}
	}
}

func TestTheWrongChainIsNeverAsked(t *testing.T) {
	for method, result := range map[string]string{"eth_chainId": `"0x1"`, "eth_call": `"0x` + strings.Repeat("11", 32) + `"`} {
		wrong := faulty.NewRPC(t, world.URL())
		wrong.Set(nil, faulty.Only(method, faulty.Always(faulty.Answer(result))))
		r, err := chain.Open(evm.Rail, []string{wrong.URL, world.URL()}, now)
		check(t, err)
		if _, err := r.Head(t.Context()); err != nil || slices.Contains(wrong.Calls(), "eth_getBlockByNumber") {
			t.Errorf("got %v after %v", err, wrong.Calls())
		}
		if err := r.Verify(t.Context()); !errors.Is(err, pay.ErrWrongChain) {
			t.Errorf("%s: got %v", method, err)
		}
	}
}

func TestOurOwnCancellationIsNoFailureOfTheEndpoint(t *testing.T) {
	s := newSetup(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Head(ctx); !errors.Is(err, context.Canceled) || s.Health()[0].Failures > 0 {
		t.Errorf("got %v and %+v", err, s.Health())
	}
}

func TestCall(t *testing.T) {
	s := newSetup(t, 2)
	var number string
	err := s.Call(t.Context(), &number, "eth_sendRawTransaction", "0x00")
	if err == nil || !strings.Contains(err.Error(), "transaction") || s.Health()[0].Failures > 0 {
		t.Errorf("got %v and %+v", err, s.Health())
	}
	s.providers[0].Set(faulty.HangUp, nil)
	if err := s.Call(t.Context(), &number, "eth_blockNumber"); err != nil || number != fmt.Sprintf("%#x", s.head()) {
		t.Errorf("got %s, %v", number, err)
	}
}

func TestDetect(t *testing.T) {
	p := faulty.NewRPC(t, world.URL())
	if r, err := connect.Detect(t.Context(), p.URL, "", now); err != nil || r.Rail != evm.Rail {
		t.Errorf("got %+v, %v", r, err)
	}
	// The second is Base, whose token this chain does not have.
	for _, id := range []string{`"0x7"`, `"0x2105"`} {
		p.Set(nil, faulty.Only("eth_chainId", faulty.Always(faulty.Answer(id))))
		if _, err := connect.Detect(t.Context(), p.URL+"/"+key, "", now); err == nil || strings.Contains(err.Error(), key) {
			t.Errorf("chain %s: got %v", id, err)
		}
	}
}

func TestARefusalIsShownInTheProvidersWords(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":{"code":-32602,"message":"plan expired for ` + key + `"}}`:    "HTTP 402 Payment Required: plan expired for [key]",
		"<html><title>Access\n denied</title><body>and much more</body></html>": "HTTP 402 Payment Required: Access denied",
		"pay up" + strings.Repeat(" ", 8<<10-16) + key:                          "HTTP 402 Payment Required: pay up",
	} {
		s := newSetup(t, 1)
		s.providers[0].Set(func(w http.ResponseWriter, _ *http.Request, _ []faulty.Call) bool {
			http.Error(w, body, http.StatusPaymentRequired)
			return true
		}, nil)
		if _, err := s.Head(t.Context()); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
