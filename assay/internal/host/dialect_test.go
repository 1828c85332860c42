package host_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/host"
	"github.com/teppi/teppi/assay/internal/reader"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/base/clock"
)

// before puts the host before an upstream, at one of its paths.
func (r *rig) before(upstream http.Handler, path, provider string) *rig {
	server := httptest.NewServer(upstream)
	r.Cleanup(server.Close)
	r.config.Upstream = host.Upstream{URL: server.URL + path + "/v1/chat/completions", Key: "sk", Model: scripted.Model, Provider: provider}
	return r
}

// graded has a verifier put one case of each kind to the host.
func (r *rig) graded() (bundle.Tally, []bundle.Line) {
	grader := &runner.Runner{Clock: clock.NewManual(time.Now()), Log: slog.New(slog.DiscardHandler)}
	grader.Getenv = func(string) string { return "" }
	grader.Typed, grader.Guarded = runner.Clients(nil)
	defer grader.Typed.CloseIdleConnections()
	spec := r.host.Name + ",url=" + r.url + host.ChatPath
	plan := runner.Plan{Model: scripted.Model, Reference: spec, Hosts: []string{spec}}
	run := must(grader.Run(r.Context(), plan, must(suite.Generate("s", 1)), must(grader.Resolve(r.Context(), plan))))
	return bundle.Count(run.Lines)[r.host.Name], run.Lines
}

func TestEveryDialectIsSigned(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, tt := range []struct {
		name     string
		pinned   bool
		answered uint32
	}{
		{"gpt-5", false, 8}, {"gpt-5.6", false, 9}, {"kimi", false, 10}, {"google-vertex", true, 10}, {"unnamed", true, 10},
		{"ponderer", true, 10}, {"late-errors", true, 10}, {"cut-short", true, 10}, {"times-out", true, 10}, {"reserved", true, 10},
	} {
		upstream := scripted.Router("s", scripted.Named(tt.name))
		if tt.pinned {
			r.before(upstream, "/api", tt.name)
		} else {
			r.before(upstream, "/"+tt.name, "")
		}
		tally, lines := r.start().graded()
		if tally.Passed != tt.answered || tally.Total != tt.answered {
			t.Errorf("%s: got %+v, want %d passed", tt.name, tally, tt.answered)
		}
		for _, l := range lines {
			if l.Answered() && l.Receipt == "" {
				t.Errorf("%s: %s has no receipt", tt.name, l.Case)
			}
		}
	}
}

func TestTheTokenLimitIsSignedAsAskedAndSentAsNeeded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	upstream := scripted.Router("s", scripted.Named("gpt-5"))
	r.before(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := string(must(io.ReadAll(request.Body)))
		r.forwarded <- forwarded{body: body}
		request.Body = io.NopCloser(strings.NewReader(body))
		upstream.ServeHTTP(w, request)
	}), "/gpt-5", "").start()
	r.sameJSON(string(r.signed(r.chat(hello)).Body.Req.Params), `{"max_tokens":1024}`)
	if len(r.forwarded) != 2 {
		t.Fatalf("the first chat took %d requests", len(r.forwarded))
	}
	<-r.forwarded
	<-r.forwarded
	for _, limits := range []string{
		`"max_tokens":70`, `"max_tokens":70,"max_completion_tokens":90`, `"max_tokens":90,"max_completion_tokens":70`,
		`"max_tokens":null,"max_completion_tokens":70`,
	} {
		// The reader refuses a receipt whose parameters are not those asked.
		must(reader.Client{URL: r.url}.Ask(t.Context(), []byte(`{"messages":[],`+limits+`}`), nil))
		if sent := (<-r.forwarded).body; gjson.Get(sent, "[max_tokens,max_completion_tokens]").Raw != "[70]" || len(r.forwarded) != 0 {
			t.Errorf("%s was sent as %s", limits, sent)
		}
	}
	if got := r.chat(`{"messages":[],"temperature":0}`); got.status != 400 || got.get("error.param").Str != "temperature" {
		t.Errorf("a temperature that cannot apply gave %d %s", got.status, got.body)
	}
}

func TestAPinOutlastsItsListing(t *testing.T) {
	t.Parallel()
	var listed atomic.Bool
	var billed atomic.Int64
	upstream := scripted.Router("s", scripted.Named("google-vertex/eu"))
	r := newRig(t).before(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost {
			billed.Add(1)
		} else if !listed.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		upstream.ServeHTTP(w, request)
	}), "/api", "google-vertex").start()
	r.refused(r.chat(hello), 502, `upstream served by "Google", not the pinned provider google-vertex; no receipt signed`)
	if got := r.chat(hello); got.status != 503 || got.header.Get("Retry-After") == "" || billed.Load() != 1 {
		t.Errorf("without the listing: %d %s, after %d were billed", got.status, got.body, billed.Load())
	}
	listed.Store(true)
	r.clock.Advance(time.Minute)
	r.signed(r.chat(hello))
	listed.Store(false)
	r.signed(r.chat(hello))
}

func TestAnAnswerWithNoTextIsSignedAsEmpty(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	for _, choice := range []string{
		`"finish_reason":"length","message":{"role":"assistant"}`,
		`"finish_reason":"content_filter","message":{"content":null,"tool_calls":[]}`,
		`"finish_reason":"stop","message":{"content":null,"reasoning_content":"anvil"}`,
		`"finish_reason":"stop","message":{"content":null,"refusal":"No."}`,
	} {
		r.upstreamSays(200, `{"choices":[{`+choice+`}]}`)
		if saved := r.ask(); *saved.Output != "" {
			t.Errorf("%s: the output is %q", choice, *saved.Output)
		}
	}
	r.upstreamSays(200, `{"error":{"code":401,"message":"bad key sk-owner"}}`)
	r.refused(r.chat(hello), 401, "bad key [key]")
}

func TestPaidExtrasAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	for members, what := range map[string]string{
		`"tools":[{"type":"function"},{"type":"openrouter:advisor"}]`: `a tool of type "openrouter:advisor"`,
		`"service_tier":"priority"`:                                   `the service_tier "priority"`,
		`"speed":"fast"`:                                              `the speed "fast"`,
		`"web_search_options":{}`:                                     "web_search_options",
	} {
		r.refused(r.chat(`{"messages":[],`+members+`}`), 400, what+" is not allowed: this host serves one model, as its receipts say")
	}
	r.signed(r.chat(`{"messages":[],"service_tier":"auto","tools":[{"type":"function"}]}`))
	if len(r.forwarded) != 1 {
		t.Errorf("%d were forwarded", len(r.forwarded))
	}
}

func TestRetriesDoNotUseUpTheChatLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t).before(scripted.Router("s", scripted.Named("late-errors")), "/late-errors", "")
	r.config.Limits = host.Limits{ChatsPerClient: 10}
	if tally, _ := r.start().graded(); tally.Passed != 10 {
		t.Errorf("got %+v", tally)
	}
	r.refused(r.chat(hello), 429, "chat is limited to 10 per hour per IP")
}

func TestTheDefaultLimitsAdmitTheLongestRun(t *testing.T) {
	t.Parallel()
	config, _ := host.ReadConfig(func(string) string { return "" }) // only the defaults are read
	limits, kinds := config.Limits, len(must(suite.Generate("s", 1)).Cases)
	// The suite must refuse to be any longer than leaves a third of the limit for retries.
	if _, err := suite.Generate("s", limits.ChatsPerClient*2/3/kinds+1); err == nil || limits.Chats < 2*limits.ChatsPerClient {
		t.Errorf("a run can outgrow the limits %+v", limits)
	}
}
