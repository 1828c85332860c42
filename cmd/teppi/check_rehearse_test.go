package main

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/teppi/teppi/internal/app/standalone"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/pay/standin"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
)

func unusedLoopback() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func fileHolding(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	_ = must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// callOutcomes gives each call's result, with the reasons if it was paid.
func callOutcomes(r standalone.RehearsalReport) (all []string) {
	for _, c := range r.Calls {
		words := []string{c.Result}
		if c.Purchase != nil {
			words = append(words, c.Purchase.Reasons...)
		}
		all = append(all, strings.Join(words, " "))
	}
	return all
}

func TestRehearsingTheOfficialMiddleware(t *testing.T) {
	standIn := unusedLoopback()
	var origin string
	official.Serve(t, official.Node(t, "rehearsal.mjs", "http://"+standIn), &origin)
	const passed, robbed = "passed passed charged", "failed breaks_schema charged"
	inputs := fileHolding(t, `[{"body": {"text": "a b"}, "expect": [{"pointer": "/words", "equals": 2}]},
		{"body": {"text": "a"}, "expect": [{"pointer": "/words", "equals": 5}]}]`)
	cheaper := fileHolding(t, `{"items": [{"resource": "`+origin+`/v2/honest", "type": "http", "x402Version": 2, "accepts": [{
		"scheme": "exact", "network": "eip155:84532", "amount": "5000", "payTo": "0x1111111111111111111111111111111111111111",
		"asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e", "maxTimeoutSeconds": 60, "extra": {"name": "USDC", "version": "2"}}]}]}`)
	for _, tt := range []struct {
		name string
		args []string
		exit int
		want []string
	}{
		{name: "a seller that started before the stand-in", args: []string{origin + "/count", "--strict"}, want: []string{passed}},
		{name: "v1", args: []string{origin + "/v1/honest", "--strict"}, want: []string{passed}},
		{name: "v2", args: []string{origin + "/v2/honest", "--strict"}, want: []string{passed}},
		{name: "a v1 thief", args: []string{origin + "/v1/thief"}, exit: 1, want: []string{robbed}},
		{name: "a v2 thief", args: []string{origin + "/v2/thief"}, exit: 1, want: []string{robbed}},
		{name: "a thief, strictly", args: []string{origin + "/v2/thief", "--strict"}, exit: 1, want: []string{robbed}},
		{name: "an uncharged error", args: []string{origin + "/v2/broken"}, exit: 1, want: []string{"failed server_error not_charged"}},
		{name: "inputs", args: []string{origin + "/count", "--inputs", inputs},
			exit: 1, want: []string{passed, "failed fails_assertion charged"}},
		{name: "a served listing", args: []string{origin + "/.well-known/x402"}, want: []string{passed, passed, passed}},
		{name: "OpenAPI", args: []string{origin + "/openapi.json", "--strict"}, want: []string{passed}},
		{name: "a listing's file", args: []string{fileHolding(t, origin+"/v2/thief\n"+origin+"/v1/honest\n")},
			exit: 1, want: []string{robbed, passed}},
		{name: "a bad entry", args: []string{fileHolding(t, origin+"/v1/honest\nftp://127.0.0.1/x\n")}, exit: 1, want: []string{passed}},
		{name: "a quote above the listed price", args: []string{cheaper},
			exit: 1, want: []string{"failed"}},
		{name: "no such route", args: []string{origin + "/absent"}, exit: 1, want: []string{"failed"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			report := teppiJSON[standalone.RehearsalReport](t, tt.exit, append([]string{"check", "--rehearse", standIn}, tt.args...)...)
			if got := callOutcomes(report); !slices.Equal(got, tt.want) {
				t.Errorf("got %q, want %q: %+v", got, tt.want, report)
			}
		})
	}
	got := teppi(t, "check", origin+"/v2/thief", "--rehearse", standIn)
	if !strings.Contains(got.stdout, "would have been charged") || !strings.Contains(got.stdout, "Fix: Correct the answer") {
		t.Errorf("a thief is not explained: %+v", got)
	}
	got = teppi(t, "check", origin+"/v1/honest", "--rehearse", unusedLoopback())
	if got.exit != 1 || !strings.Contains(got.stdout, "never showed the payment to the stand-in") {
		t.Errorf("with the stand-in at another address: %+v", got)
	}

	// Teppi's signer and the stand-in share their hashing, so the official client is the independent check of it.
	buyer := evm.NamedAccount("buyer")
	defer must(standin.Start(standIn, buyer.Address, clock.System{})).Close()
	bought := official.Buy(t, buyer,
		official.Purchase{Method: http.MethodGet, URL: origin + "/v1/honest"},
		official.Purchase{Method: http.MethodGet, URL: origin + "/v2/honest"})
	for i, result := range bought {
		if result.Status != http.StatusOK || result.Transaction == "" {
			t.Errorf("the official client's v%d payment: %+v", i+1, result)
		}
	}
}

// carelessSeller answers 503 at first, and then serves a body to anyone who sends a payment, unchecked.
func carelessSeller(t *testing.T, starting int32, body string) (url string, payments *atomic.Int32) {
	const terms = `{"x402Version": 1, "accepts": [{"scheme": "exact", "network": "base-sepolia", "maxAmountRequired": "10000",
		"resource": "http://127.0.0.1/", "description": "", "mimeType": "application/json", "maxTimeoutSeconds": 60,
		"payTo": "0x1111111111111111111111111111111111111111", "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
		"extra": {"name": "USDC", "version": "2"}}]}`
	var requests atomic.Int32
	payments = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case requests.Add(1) <= starting:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Header.Get("X-PAYMENT") == "":
			w.WriteHeader(http.StatusPaymentRequired)
			_, _ = io.WriteString(w, terms)
		default:
			payments.Add(1)
			_, _ = io.WriteString(w, body)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, payments
}

func TestRehearsingACarelessSeller(t *testing.T) {
	url, payments := carelessSeller(t, 6, `{"height": 2}`)
	report := teppiJSON[standalone.RehearsalReport](t, 0, "check", url, "--rehearse", unusedLoopback())
	if p := report.Calls[0].Purchase; p.Accepted || p.Settled || payments.Load() != 1 {
		t.Errorf("after a slow start and %d payments: %+v", payments.Load(), p)
	}
	strict := teppiJSON[standalone.RehearsalReport](t, 1, "check", url, "--rehearse", unusedLoopback(), "--strict")
	if why := strict.Calls[0].Why; !strings.Contains(why, "did not settle") {
		t.Errorf("with --strict: %s", why)
	}
	// A grade would leave this one unjudged.
	url, _ = carelessSeller(t, 0, `{}`)
	empty := teppiJSON[standalone.RehearsalReport](t, 1, "check", url, "--rehearse", unusedLoopback())
	if got := callOutcomes(empty); !slices.Equal(got, []string{"failed empty_output"}) {
		t.Errorf("an empty answer: %q", got)
	}
}

func TestRehearsingRefusesBadInput(t *testing.T) {
	url, payments := carelessSeller(t, 0, `{"height": 2}`)
	standIn := unusedLoopback()
	for _, tt := range []struct {
		args []string
		exit int
		says string
	}{
		{args: []string{url, "--rehearse", ""}, exit: 1, says: "needs a loopback address"},
		{args: []string{url, "--rehearse", strings.TrimPrefix(url, "http://")}, exit: 2, says: "can't start"},
		{args: []string{url, "--rehearse", standIn, "--pay"}, exit: 1, says: "real money"},
		{args: []string{url, "--rehearse", standIn, "--pay-by", "upto"}, exit: 1, says: "real money"},
		{args: []string{url, "--inputs", "inputs.json"}, exit: 1, says: "needs --rehearse"},
		{args: []string{url, "--rehearse", standIn, "--inputs", fileHolding(t, "[]")}, exit: 1, says: "lists no input"},
		{args: []string{url, "--rehearse", standIn, "--inputs", fileHolding(t, `[{"path": {"id": 1}}]`)}, exit: 1, says: "no parameter :id"},
		{args: []string{url, "--rehearse", standIn, "--inputs", "inputs.json", "--body", "{}"}, exit: 1, says: "not both"},
		{args: []string{"absent.json", "--rehearse", standIn}, exit: 1, says: "neither a full URL nor"},
		{args: []string{"http://" + unusedLoopback(), "--rehearse", standIn, "--wait", "0s"}, exit: 2, says: "connection refused"},
	} {
		if got := teppi(t, append([]string{"check"}, tt.args...)...); got.exit != tt.exit || !strings.Contains(got.stderr+got.stdout, tt.says) {
			t.Errorf("check %v: %+v", tt.args, got)
		}
	}
	if payments.Load() != 0 {
		t.Errorf("%d payments were sent", payments.Load())
	}
}
