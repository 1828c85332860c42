package runner_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/openrouter"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/base/clock"
)

const key = "sk-test-0123456789"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stopwatch notes each wait in place of making it.
type stopwatch struct {
	clock.System
	mu    sync.Mutex
	waits []time.Duration
}

func (s *stopwatch) Wait(_ context.Context, d time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waits = append(s.waits, d)
	return nil
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

func newRunner(t *testing.T) *runner.Runner {
	flawless := []scripted.Character{{Name: "lab"}, {Name: "other"}}
	r := &runner.Runner{
		Clock: new(stopwatch), Log: slog.New(slog.DiscardHandler), OpenRouter: serve(t, scripted.Router("s", flawless)) + "/api/v1",
		Getenv: func(name string) string { return map[string]string{"OPENROUTER_API_KEY": key, "KEY": key}[name] },
	}
	r.Typed, r.Guarded = runner.Clients(nil)
	return r
}

func plan(hosts ...string) runner.Plan {
	return runner.Plan{Model: scripted.Model, Reference: "openrouter:lab", Hosts: hosts}
}

func run(t *testing.T, r *runner.Runner, p runner.Plan, cases *suite.Suite) *bundle.Run {
	return must(r.Run(t.Context(), p, cases, must(r.Resolve(t.Context(), p))))
}

func oneCase() *suite.Suite {
	return must(suite.Parse([]byte(`{"id":"t","cases":[{"name":"ok","prompt":"Say OK","expect":{"says":["OK"]}}]}`), 1))
}

// The script sees only requests, so each case must say all that its answer needs.
func TestAFlawlessHostPassesEveryGeneratedCase(t *testing.T) {
	got := run(t, newRunner(t), plan("openrouter:lab"), must(suite.Generate("all", 200)))
	for _, l := range got.Lines {
		if !l.OK {
			t.Fatalf("%s: %s", l.Case, l.Reason)
		}
	}
	if len(got.Lines) != 2000 {
		t.Errorf("%d lines", len(got.Lines))
	}
}

func TestOnlyAHostsOwnAnswerCounts(t *testing.T) {
	const good = `{"choices":[{"message":{"content":"OK"}}]}`
	answer := func(status int, body string, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if len(header) > 0 {
				w.Header().Set(header[0], header[1])
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		}
	}
	receipt := func(model, agent string) string {
		return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"body":{"model":%q,"host":{"agentId":%q}}}`, model, agent))
	}
	all := []time.Duration{5e9, 10e9, 20e9, 40e9}
	passed, failed, unanswered := bundle.Tally{Passed: 1, Total: 1}, bundle.Tally{Total: 1}, bundle.Tally{Unanswered: 1}
	tests := []struct {
		name  string
		turns []http.HandlerFunc // the last is repeated
		want  bundle.Tally
		waits []time.Duration
	}{
		{"right", []http.HandlerFunc{answer(200, good)}, passed, nil},
		{
			"wrong is not asked again", []http.HandlerFunc{answer(200, `{"choices":[{"message":{"content":"no"}}]}`), answer(200, good)}, failed,
			nil,
		},
		{"no choices", []http.HandlerFunc{answer(200, `{}`)}, failed, nil},
		{"endless body", []http.HandlerFunc{answer(200, good[:35]+strings.Repeat("OK", 1<<18)+good[35:])}, failed, nil},
		{"bytes that are not UTF-8", []http.HandlerFunc{answer(200, good[:35]+"\xff"+good[35:])}, passed, nil},
		{"our key is echoed", []http.HandlerFunc{answer(200, good[:35]+key+good[35:])}, passed, nil},
		{"our key is refused", []http.HandlerFunc{answer(401, "bad key "+key)}, unanswered, nil},
		{"our credit is spent", []http.HandlerFunc{answer(200, `{"error":{"code":402}}`)}, unanswered, nil},
		{"rate limit", []http.HandlerFunc{answer(429, "")}, unanswered, all},
		{"rate limit inside a 200", []http.HandlerFunc{answer(200, `{"error":{"code":429}}`)}, unanswered, all},
		{"its own error inside a 200", []http.HandlerFunc{answer(200, `{"error":{"code":502}}`)}, failed, all},
		{
			"busy, then right", []http.HandlerFunc{answer(429, "", "Retry-After", "30"), answer(503, ""), answer(200, good)}, passed,
			[]time.Duration{30e9, 10e9},
		},
		{"cut off", []http.HandlerFunc{answer(200, good[:20], "Content-Length", "99")}, unanswered, all},
		{"redirect", []http.HandlerFunc{answer(307, "", "Location", "/elsewhere"), answer(200, good)}, unanswered, nil},
		{"its own receipt", []http.HandlerFunc{answer(200, good, "X-Assay-Receipt", receipt(scripted.Model, "erc8004:1:7"))}, passed, nil},
		{"another model", []http.HandlerFunc{answer(200, good, "X-Assay-Receipt", receipt("other", "erc8004:1:7"))}, unanswered, nil},
		{"another agent", []http.HandlerFunc{answer(200, good, "X-Assay-Receipt", receipt(scripted.Model, "erc8004:1:8"))}, unanswered, nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var turn atomic.Int64
			url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if len(r.Header.Get("X-Assay-Salt")) != 66 || r.Header.Get("Authorization") != "Bearer "+key {
					t.Errorf("headers: %v", r.Header)
				}
				tt.turns[min(int(turn.Add(1)), len(tt.turns))-1](w, r)
			}))
			r := newRunner(t)
			got := run(t, r, plan("erc8004:1:7,key=KEY,url="+url), oneCase())
			tally, waits := bundle.Count(got.Lines)["erc8004:1:7"], r.Clock.(*stopwatch).waits
			if tally != tt.want || !slices.Equal(waits, tt.waits) {
				t.Errorf("got %+v after %v, want %+v after %v", tally, waits, tt.want, tt.waits)
			}
			sealed := must(got.Seal())
			if findings := sealed.Recount(nil).Findings; len(findings) > 0 {
				t.Error(findings)
			}
			l := must(bundle.Open(sealed.Bundle)).Lines[1]
			if strings.Contains(l.Reason, key) || l.Response != nil && strings.Contains(*l.Response, key) {
				t.Error("the bundle holds our key")
			}
		})
	}
}

func TestAnotherProvidersAnswerIsNotCounted(t *testing.T) {
	r := newRunner(t)
	r.OpenRouter = serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data":{"endpoints":[{"tag":"lab","provider_name":"The Lab"},{"tag":"other/fp8"}]},`+
			`"provider":"The Lab","choices":[{"message":{"content":"OK"}}]}`)
	}))
	if got := bundle.Count(run(t, r, plan(), oneCase()).Lines); got["lab"].Passed != 1 || got["other/fp8"] != (bundle.Tally{Unanswered: 1}) {
		t.Errorf("%+v", got)
	}
}

func TestASilentHostIsGivenUpOn(t *testing.T) {
	var requests atomic.Int64
	silent := "direct:127.0.0.1,url=" + serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	r, cases := newRunner(t), must(suite.Generate("s", 10))
	grades := must(run(t, r, plan(silent), cases).Seal()).Grades
	if requests.Load() > 16 || len(grades.Grades) != 1 || !slices.Equal(grades.Skipped, []string{"direct:127.0.0.1"}) {
		t.Errorf("%d requests gave %+v", requests.Load(), grades)
	}

	p := runner.Plan{Model: scripted.Model, Reference: silent,
		Hosts: []string{"erc8004:1:7,url=" + serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			t.Error("a host was paid though the reference was silent")
		}))}}
	if _, err := r.Run(t.Context(), p, cases, must(r.Resolve(t.Context(), p))); err == nil || !strings.Contains(err.Error(), "HTTP 401") {
		t.Errorf("got %v", err)
	}
}

func TestAgentsAreFoundBehindTheGuard(t *testing.T) {
	var asked atomic.Int64
	host := scripted.NewHost(scripted.Character{}, "s")
	chat := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.Header.Get("Authorization") != "" {
			t.Error("a stranger was sent a key")
		}
		host.ServeHTTP(w, r)
	}))
	file := `{"services":[{"name":"jwks","endpoint":"x"},{"name":"chat","endpoint":"` + chat + `"}]}`
	hosted := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { asked.Add(1); _, _ = io.WriteString(w, file) }))
	for _, uri := range []string{hosted, "data:application/json;base64," + base64.StdEncoding.EncodeToString([]byte(file))} {
		r := newRunner(t)
		r.AgentURI = func(_ context.Context, chain uint64, agent *big.Int) (string, error) {
			if chain != 143 || agent.Int64() != 10278 {
				t.Errorf("asked for agent %d on chain %d", agent, chain)
			}
			return uri, nil
		}
		asked.Store(0)
		if got := bundle.Count(run(t, r, plan("erc8004:143:10278"), oneCase()).Lines)["erc8004:143:10278"]; got.Total != 0 || asked.Load() != 0 {
			t.Errorf("%s: a private address was reached", uri)
		}
		_, r.Guarded = runner.Clients([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")})
		if got := bundle.Count(run(t, r, plan("erc8004:143:10278"), oneCase()).Lines)["erc8004:143:10278"]; got.Passed != 1 {
			t.Errorf("%s: got %+v from an allowed address", uri, got)
		}
	}
}

func TestCost(t *testing.T) {
	r, p := newRunner(t), plan("openrouter:*", "direct:a.localhost,price=1/10", "direct:b.localhost")
	cases := oneCase()
	cases.Repeats = 100
	// A request is 700 tokens in, and 200 or at most 512 out.
	cost := runner.Estimate(p, cases, must(r.Resolve(t.Context(), p)))
	if cost.Likely != "0.4420" || cost.Most != "0.8913" || len(cost.Hosts) != 4 || *cost.Hosts[0].Likely != "0.0860" ||
		cost.Hosts[2].Likely != nil {
		t.Errorf("%+v", cost)
	}
	for limit, within := range map[string]bool{"": true, "$0.442": true, "0.44": false} {
		if p.MaxCost = limit; (cost.Within(p) == nil) != within {
			t.Errorf("limit %q: %v", limit, cost.Within(p))
		}
	}
	problem := must(r.Resolve(t.Context(), plan("openrouter:othr")))[1].Problem
	if !errors.Is(problem, openrouter.ErrUnlisted) || !strings.Contains(problem.Error(), "lab, other") {
		t.Errorf("a misspelt tag gave %v", problem)
	}
}

func TestBadHostsAreRefused(t *testing.T) {
	for spec, says := range map[string]string{
		"deepinfra/fp8":                                    "is not a host",
		"direct:https://lab.example":                       "is not a host",
		"openrouter:a,openrouter:b":                        "given apart",
		"openrouter:a,url=https://lab.example":             "take only",
		"direct:lab.example,url=https://other.example/v1":  "another host",
		"direct:lab.example,url=http://lab.example,key=K":  "https only",
		"direct:lab.example,key=" + key:                    "environment variable",
		"direct:lab.example,price=cheap":                   "million tokens",
		"erc8004:143:1,key=K":                              "needs url=",
		"openrouter:lab,model=another":                     "named twice",
		"direct:lab.example,contact=mailto:us@lab.example": "not a full URL",
	} {
		if err := plan(spec).Check(); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v, want %q", spec, err, says)
		}
	}
}
