package runner_test

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/suite"
)

// quirk gets the nth request's body. It returns a response to send in place of a flawless one, or status 0.
type quirk func(n int, body string) (status int, reply string)

func quirky(t *testing.T, name string, q quirk) string {
	flawless := scripted.NewHost(scripted.Character{}, "s")
	var requests atomic.Int64
	return name + ",url=" + serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		if status, reply := q(int(requests.Add(1)), string(body)); status != 0 {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, reply)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		flawless.ServeHTTP(w, r)
	}))
}

func sound(int, string) (int, string) { return 0, "" }

// on answers the requests that hold a text.
func on(text string, status int, reply string) quirk {
	return func(_ int, body string) (int, string) {
		if strings.Contains(body, text) {
			return status, reply
		}
		return 0, ""
	}
}

// lot is a number under 100 that depends on the request alone.
func lot(body string) uint32 { return crc32.ChecksumIEEE([]byte(body)) % 100 }

func TestOnlyAProvenRefusalIsBelowTheReference(t *testing.T) {
	const stop, nested, long = `"stop":`, ", postcode ", `"role":"system"`
	cases := must(suite.Generate("refusals", 15))
	within := func(first, last int) quirk {
		return func(n int, _ string) (int, string) {
			if n >= first && n <= last {
				return 400, ""
			}
			return 0, ""
		}
	}
	tests := []struct {
		name            string
		reference, host quirk
		refuses         string
	}{
		{"a 400 to one kind", sound, on(stop, 400, ""), "stop"},
		{"a 404 to all that has tools", sound, on(`"tools":`, 404, ""), "context, enum, fields, follow_up, and 4 more"},
		{"a 422 to most of one kind", sound, func(n int, body string) (int, string) {
			if lot(body) < 75 {
				return on(stop, 422, "")(n, body)
			}
			return 0, ""
		}, "stop"},
		{"a 500 to one kind", sound, on(stop, 500, ""), "stop"},
		{"a 503 to one short kind", sound, on(stop, 503, ""), "stop"},
		{"a 429 to one kind of middling length", sound, on(nested, 429, ""), "nested"},
		{"a 403 to one short kind", sound, on(stop, 403, ""), "stop"},
		{"a 400 that pleads a quota", sound, on(stop, 400, "quota"), "stop"},

		{"the reference refuses it too", on(stop, 400, ""), on(stop, 400, ""), ""},
		{"the reference never answered it", on(stop, 503, ""), on(stop, 400, ""), ""},
		{"a rate limit on long prompts", sound, on(long, 429, ""), ""},
		{"a rate limit sent as a 413", sound, on(long, 413, `{"error":{"code":"rate_limit_exceeded"}}`), ""},
		{"too little credit for long prompts", sound, on(long, 402, ""), ""},
		{"a backend that is down", sound, on(long, 503, ""), ""},
		{"a rate limit on all that has tools", sound, on(`"tools":`, 429, ""), ""},
		{"a gateway's timeout on one kind", sound, on(stop, 504, ""), ""},
		{"an outage that shows as 400", sound, within(30, 90), ""},
		{"400 from some point on", sound, within(25, 1000), ""},
		{"one broken server in a rotation of ten", sound, rotation(), ""},
		{"a quota sent as a 500", sound, on(long, 500, `{"error":"quota exceeded"}`), ""},
		{"a wrong model name", sound, within(0, 1000), ""},
		{"400 to a third of all kinds", sound, func(_ int, body string) (int, string) {
			if lot(body) < 33 {
				return 400, ""
			}
			return 0, ""
		}, ""},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			p := plan(quirky(t, "erc8004:1:2", tt.host))
			p.Reference = quirky(t, "erc8004:1:1", tt.reference)
			var host bundle.Result
			if results := run(t, newRunner(t), p, cases).Results(); len(results) > 1 {
				host = results[1]
			}
			if host.Weak() != "" {
				t.Errorf("it is called weak in %s, though every answer passed", host.Weak())
			}
			if host.Refused() != tt.refuses || host.BelowReference != (tt.refuses != "") || host.Passed != host.Total {
				t.Errorf("it refuses %q, is below: %t, and passed %d of %d", host.Refused(), host.BelowReference, host.Passed, host.Total)
			}
		})
	}
}

func TestAKindThatWentUnansweredIsUntested(t *testing.T) {
	for want, q := range map[string]quirk{
		"":                  sound,
		"context (0 of 10)": on(`"role":"system"`, 402, ""),
		"stop (0 of 10)":    on(`"stop":`, 504, ""),
		// The verifier gives up on this host, so most of its cases are never sent.
		"context (0 of 10), enum (0 of 10), fields (0 of 10), follow_up (0 of 10), and 6 more": func(n int, body string) (int, string) {
			if n > 30 {
				return 401, ""
			}
			return on(`"tools":`, 401, "")(n, body)
		},
	} {
		p := plan(quirky(t, "erc8004:1:2", q))
		p.Reference = quirky(t, "erc8004:1:1", sound)
		host := run(t, newRunner(t), p, must(suite.Generate("gaps", 10))).Results()[1]
		if host.Untested() != want || host.BelowReference {
			t.Errorf("got %+v, want %q", host.Omissions, want)
		}
	}
}

func TestASlowHostCostsNobodyTheRun(t *testing.T) {
	ctx, expire := context.WithCancelCause(t.Context())
	defer expire(nil)
	p := plan(quirky(t, "erc8004:1:2", func(n int, _ string) (int, string) {
		if n <= 60 {
			return 0, ""
		}
		expire(context.DeadlineExceeded)
		return 200, `{"error":{"code":502}}`
	}))
	r := newRunner(t)
	got := must(r.Run(ctx, p, must(suite.Generate("slow", suite.DefaultRounds)), must(r.Resolve(ctx, p))))
	host := got.Results()[1]
	if got.Stopped != bundle.AtTimeLimit || host.Total < 50 || host.Passed != host.Total || host.Untested() != "" {
		t.Errorf("%q stopped the run, with %+v", got.Stopped, host)
	}
	if findings := must(got.Seal()).Recount(nil).Findings; len(findings) > 0 {
		t.Error(findings)
	}
}

// rotation answers 404 to every case of one kind, as the tenth server in a rotation would, but only once to each.
func rotation() quirk {
	var met sync.Map
	return func(n int, body string) (int, string) {
		if _, again := met.LoadOrStore(body, true); again {
			return 0, ""
		}
		return on(`"stop":`, 404, "")(n, body)
	}
}

func TestAHostIsAskedWhatTheReferenceAnswered(t *testing.T) {
	// The model gets every case with tools wrong, and the reference's answers to them never come.
	p := plan(quirky(t, "erc8004:1:2", on(`"tools":`, 200, `{"choices":[{"message":{"content":"No."}}]}`)))
	p.Reference = quirky(t, "erc8004:1:1", on(`"tools":`, 504, ""))
	results := run(t, newRunner(t), p, must(suite.Generate("hard", 10))).Results()
	reference, host := results[0], results[1]
	if host.BelowReference || host.Passed != reference.Total || host.Total != reference.Total || host.Untested() != "" {
		t.Errorf("got %+v", host)
	}
}

func TestCasesThatAreSkippedDoNotEndAHostsRun(t *testing.T) {
	p := plan(quirky(t, "erc8004:1:2", sound))
	p.Reference = quirky(t, "erc8004:1:1", func(n int, _ string) (int, string) {
		if n > 10 && n <= 50 {
			return 400, ""
		}
		return 0, ""
	})
	cases := oneCase()
	cases.Repeats = 100
	got := bundle.Count(run(t, newRunner(t), p, cases).Lines)
	if host := got["erc8004:1:2"]; host != got["erc8004:1:1"] || host.Unanswered < 12 || host.Total < 70 {
		t.Errorf("got %+v", got)
	}
}

func TestAnObstacleInsideA200IsNoWrongAnswer(t *testing.T) {
	for body, want := range map[string]bundle.Tally{
		`{"error":{"code":"rate_limit_exceeded"}}`:                    {Unanswered: 1},
		`{"error":{"code":1113,"message":"Insufficient balance"}}`:    {Unanswered: 1},
		`{"error":{"code":408}}`:                                      {Unanswered: 1},
		`{"error":{"code":503}}`:                                      {Unanswered: 1},
		"\n \n":                                                       {Unanswered: 1},
		`{"choices":[{"message":{"content":"No credit, no quota"}}]}`: {Total: 1},
	} {
		r := newRunner(t)
		r.OpenRouter = serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodGet {
				_, _ = io.WriteString(w, `{"data":{"endpoints":[{"tag":"host"}]}}`)
				return
			}
			_, _ = io.WriteString(w, body)
		}))
		p := plan("openrouter:host")
		p.Reference = quirky(t, "erc8004:1:1", sound)
		if got := bundle.Count(run(t, r, p, oneCase()).Lines)["host"]; got != want {
			t.Errorf("%q: got %+v", body, got)
		}
	}
}

// errs gives a useless answer to about that share, in percent, of requests.
func errs(share uint32) quirk {
	return func(_ int, body string) (int, string) {
		if lot(body) < share {
			return 200, `{"usage":{"prompt_tokens":1}}`
		}
		return 0, ""
	}
}

func TestOnlyAHostInDoubtIsAskedMore(t *testing.T) {
	p := runner.Plan{
		Model: scripted.Model, Reference: quirky(t, "erc8004:1:1", sound) + ",price=1/0", MaxCases: 509,
		Hosts: []string{quirky(t, "erc8004:1:2", sound), quirky(t, "erc8004:1:3", errs(2)), quirky(t, "erc8004:1:4", errs(30))},
	}
	cases := must(suite.Generate("doubt", suite.DefaultRounds))
	asked := func(run *bundle.Run) (counts []int) {
		for _, host := range run.Hosts {
			counts = append(counts, host.Asked)
		}
		return counts
	}
	got := run(t, newRunner(t), p, cases)
	if !slices.Equal(asked(got), []int{500, 300, 500, 300}) || got.Stopped != "" {
		t.Errorf("they were asked %v cases, and %q stopped the run", asked(got), got.Stopped)
	}
	if r := must(got.Seal()).Recount(nil); len(r.Findings) > 0 || r.Rejudged != 1600 {
		t.Errorf("%d responses gave %q", r.Rejudged, r.Findings)
	}

	// The reference's first 300 cases cost about 6 cents, and 500 about 10.
	p.Hosts, p.MaxCost = p.Hosts[1:2], "0.085"
	got = run(t, newRunner(t), p, cases)
	if n := asked(got)[1]; n < 300 || n >= 500 || got.Stopped != bundle.AtCostCap {
		t.Errorf("they were asked %v cases for $%s, and %q stopped the run", asked(got), got.Spent, got.Stopped)
	}
	if findings := must(got.Seal()).Recount(nil).Findings; len(findings) > 0 {
		t.Error(findings)
	}
}

func TestTheCapHoldsWhateverIsBilled(t *testing.T) {
	const answer = `{"choices":[{"message":{"content":"OK"}}]`
	const usage = `"usage":{"prompt_tokens":100,"completion_tokens":512}}`
	// At $1,000 for a million tokens, a request that runs to its limit costs $0.612.
	for name, tt := range map[string]struct {
		status int
		reply  string
	}{
		"answers that run to their limit": {200, answer + "," + usage},
		"answers that state no usage":     {200, answer + "}"},
		"answers that state half of it":   {200, answer + `,"usage":{"prompt_tokens":100}}`},
		"billed errors that are retried":  {200, `{"error":{"code":502},` + usage},
		"errors that may have been":       {500, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var billed atomic.Int64
			host := quirky(t, "erc8004:1:2", func(int, string) (int, string) {
				billed.Add(612)
				return tt.status, tt.reply
			})
			p := runner.Plan{
				Model: scripted.Model, Reference: quirky(t, "erc8004:1:1", sound), Hosts: []string{host + ",key=KEY,price=1000/1000"},
				MaxCost: "10",
			}
			cases := oneCase()
			cases.Repeats = 40
			got := run(t, newRunner(t), p, cases)
			spent := must(strconv.ParseFloat(got.Spent, 64))
			if billed.Load() > 10_000 || billed.Load() < 4000 || spent > 10 || spent*1000+1 < float64(billed.Load()) ||
				got.Stopped != bundle.AtCostCap {
				t.Errorf("%d tokens were billed and $%s counted, and %q stopped the run", billed.Load(), got.Spent, got.Stopped)
			}
			// A failure counts only after all five tries, so at most three fit in what was billed.
			if tally := bundle.Count(got.Lines)["erc8004:1:2"]; tally.Total-tally.Passed > 3 || tally.Total+tally.Unanswered != 40 {
				t.Errorf("the cap counted against the host: %+v", tally)
			}
		})
	}
}

func TestTheCapCountsAnAnswerThatIsCutOffBeforeItsUsage(t *testing.T) {
	// Each answer is 40,000 tokens, which cost $4.
	var billed atomic.Int64
	host := quirky(t, "erc8004:1:2", func(int, string) (int, string) {
		billed.Add(4)
		return 200, `{"choices":[{"message":{"content":"` + strings.Repeat("and ", 40_000) + `"}}],"usage":{"completion_tokens":40000}}`
	})
	p := plan(host + ",key=KEY,price=0/100")
	p.Reference, p.MaxCost = quirky(t, "erc8004:1:1", sound), "30"
	cases := oneCase()
	cases.Repeats = 40
	if got := run(t, newRunner(t), p, cases); billed.Load() > 30 || got.Stopped != bundle.AtCostCap {
		t.Errorf("$%d was billed, and %q stopped the run", billed.Load(), got.Stopped)
	}
}

func TestTheCapAllowsForPromptsAndFees(t *testing.T) {
	for _, tt := range []struct {
		name, pricing string
		status        int
		// each is what the host bills for a request, in cents.
		each int64
	}{
		{"prompts that were read, then a 503", `"prompt":"0.001","completion":"0"`, 503, 50},
		{"prompts that were read, then a 400", `"prompt":"0.001","completion":"0"`, 400, 50},
		{"a fee for each request", `"prompt":"0","completion":"0","request":"0.7"`, 200, 70},
	} {
		var billed atomic.Int64
		r := newRunner(t)
		r.OpenRouter = serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodPost {
				billed.Add(tt.each)
				w.WriteHeader(tt.status)
			}
			_, _ = io.WriteString(w, `{"data":{"endpoints":[{"tag":"host","pricing":{`+tt.pricing+`}}]}}`)
		}))
		p := plan("openrouter:host")
		p.Reference, p.MaxCost = quirky(t, "erc8004:1:1", sound), "3"
		cases := oneCase()
		cases.Repeats = 10
		if got := run(t, r, p, cases); billed.Load() > 300 || billed.Load() < 200 || got.Stopped != bundle.AtCostCap {
			t.Errorf("%s: %d cents were billed, and %q stopped the run", tt.name, billed.Load(), got.Stopped)
		}
	}
}

func TestACapNeedsThePriceOfEveryHostThatCanBill(t *testing.T) {
	host := quirky(t, "erc8004:1:2", sound)
	for options, refused := range map[string]bool{"": false, ",key=KEY": true, "?key=1": true, ",key=KEY,price=0/0": false} {
		r, p := newRunner(t), plan(host+options)
		p.MaxCost = "1"
		_, err := r.Run(t.Context(), p, oneCase(), must(r.Resolve(t.Context(), p)))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "no known price") {
			t.Errorf("%q: got %v", options, err)
		}
	}
}
