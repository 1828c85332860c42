package verifier_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/assay/gate"
	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/standing"
	"github.com/teppi/teppi/internal/record/evidence"
)

// fetch gets a page or, given a reply, posts it.
func (r *rig) fetch(address string, status int, reply ...string) string {
	r.t.Helper()
	request := must(http.NewRequest(http.MethodGet, address, nil))
	if len(reply) > 0 {
		request = must(http.NewRequest(http.MethodPost, address, strings.NewReader(url.Values{"reply": reply}.Encode())))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	policy := response.Header.Get("Content-Security-Policy")
	if response.StatusCode != status || !strings.HasPrefix(policy, "default-src 'none'") {
		r.t.Errorf("%s: %s with the policy %q, want %d", address, response.Status, policy, status)
	}
	return string(must(io.ReadAll(response.Body)))
}

func TestThePages(t *testing.T) {
	r := newRig(t)
	shows := func(page string, want bool, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if strings.Contains(page, text) != want {
				t.Errorf("showing %q should be %t in\n%s", text, want, page)
			}
		}
	}
	shows(r.fetch(r.URL("/"), 200), true, "No grade has been posted")
	r.broken.Store(true)
	sealed := r.seal()
	r.post(sealed, "posted held posted")

	const hostile = `<script>alert(1)</script>`
	link := must(r.Notices(t.Context()))[0].Link
	shows(r.fetch(link, 200), true, "12 Jan 2026, 09:00 UTC", "no tool was called", "nested")
	if logs := r.fetch(link+"/logs.jsonl", 200); strings.Count(logs, `"tag":"shaky"`) != 30 || strings.Count(logs, `"request":`) != 30 {
		t.Errorf("logs: %.500s", logs)
	}
	shows(r.fetch(link, 200, hostile), true, "&lt;script&gt;")
	shows(r.fetch(link, 400, strings.Repeat("é", 4001)), true, "4001 characters", strings.Repeat("é", 4001))
	shows(r.fetch(link, 400, "a\x00b"), true, "not UTF-8")
	shows(r.fetch(link, 400, " "), true, "is empty")
	for i := range 9 {
		r.fetch(link, 200, fmt.Sprint("reply ", i))
	}
	r.fetch(link, 200, hostile+"\r\n")
	shows(r.fetch(link, 400, "one too many"), true, "takes 10 replies")

	page := r.fetch(r.URL("/"), 200)
	shows(page, true, "openrouter:twin", "88.64% to 100.00%")
	shows(page, false, "shaky", "alert(1)")

	name := fmt.Sprintf("/evidence/%x", must(r.Grades(t.Context(), sealed.Grades.Evidence))[0].Result.Evidence)
	shows(page, true, name[1:]+".tar.gz", "may be held")
	// Teppi's evidence shares the store.
	private := strings.TrimPrefix(must(evidence.Put(t.Context(), r.DB, []byte("a live signature"))), "sha256:")
	absentLinks := []string{
		link + "x", r.URL("/notices/%00"), r.URL("/evidence/" + private + ".tar.gz"), r.URL("/evidence/x"), r.URL(name + ".zip"),
	}
	for _, absent := range absentLinks {
		r.fetch(absent, 404)
	}

	r.at(7 * day)
	shows(r.fetch(r.URL("/"), 200), true, "Overdue")
	r.post(r.seal(), "posted posted posted")
	page = r.fetch(r.URL("/"), 200)
	shows(page, true, `<li class="fail">`, "&lt;script&gt;", "Weak in", "fill in a tool&#39;s nested objects", "no tool was called",
		"assay status --model sandbox/scripted --host openrouter:shaky --reference openrouter:lab --verifiers "+r.Wallet.Address.Hex())
	shows(page, false, hostile, link[len(link)-20:], "Overdue", "style=", `="http`, `="//`)
}

func TestTheGate(t *testing.T) {
	r := newRig(t)
	post := func(host string, passed, total uint32) {
		g := grade.Grade{Model: grade.ID(scripted.Model), HostKey: grade.ID(host), Passed: passed, Total: total, T: uint64(r.clock.Now().Unix())}
		g.CiLowBps, g.CiHighBps = grade.Interval(passed, total)
		must(r.Chain.PostGrade(t.Context(), r.Wallet, standing.Record(g)))
	}
	open := func(c gate.Config) *gate.Gate {
		c.RPC, c.Registry, c.Model, c.Now = r.rpc, r.Chain.Verifiers.Hex(), scripted.Model, r.clock.Now
		if c.Verifiers == nil {
			c.Verifiers = []string{r.Wallet.Address.Hex()}
		}
		g := must(gate.New(t.Context(), c))
		t.Cleanup(g.Close)
		return g
	}
	var arrived atomic.Int64
	host := r.serve(func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
	send := func(g *gate.Gate) string {
		before := arrived.Load()
		response, err := (&http.Client{Transport: g.Transport(nil)}).Post(host, "text/plain", strings.NewReader("a private prompt"))
		if (err == nil) != (arrived.Load() > before) {
			t.Errorf("the host's view differs from the caller's, %v", err)
		}
		if refused, ok := errors.AsType[*gate.RefusedError](err); ok {
			return string(refused.Status)
		} else if err != nil {
			return "unread"
		}
		response.Body.Close()
		return "sent"
	}
	post("direct:good", 40, 40)
	post("direct:none", 0, 40)
	post("direct:half", 20, 40)
	post("direct:few", 29, 29)
	for _, tt := range []struct {
		gate.Config
		want string
	}{
		{gate.Config{Host: "direct:good"}, "sent"},
		{gate.Config{Host: "direct:good", Verifiers: []string{r.Chain.Anchor.Hex()}}, "unknown"},
		{gate.Config{Host: "direct:none"}, "fail"},
		{gate.Config{Host: "direct:none", Reference: "direct:ungraded"}, "fail"},
		{gate.Config{Host: "direct:half", Reference: "direct:good"}, "fail"},
		{gate.Config{Host: "direct:half", Reference: "direct:half"}, "sent"},
		{gate.Config{Host: "direct:half", FloorBps: 3000}, "sent"},
		{gate.Config{Host: "direct:few"}, "warn"},
		{gate.Config{Host: "direct:few", Allow: []gate.Status{gate.Pass, gate.Warn}}, "sent"},
	} {
		if got := send(open(tt.Config)); got != tt.want {
			t.Errorf("%+v: got %s, want %s", tt.Config, got, tt.want)
		}
	}

	g := open(gate.Config{Host: "direct:good"})
	for _, step := range []struct {
		at      time.Duration
		refused *string
		want    string
	}{
		{0, nil, "sent"},
		{5*time.Minute - time.Second, new("eth_"), "sent"},
		{5 * time.Minute, new("eth_"), "unread"},
		{5 * time.Minute, nil, "sent"},
		{7 * day, nil, "sent"},
		{7*day + time.Second, nil, "unknown"},
	} {
		r.clock.Set(monday.Add(step.at))
		if r.refused.Store(step.refused); send(g) != step.want {
			t.Errorf("after %s: got %s, want %s", step.at, send(g), step.want)
		}
	}
}
