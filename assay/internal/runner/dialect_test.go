package runner_test

import (
	"slices"
	"testing"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/suite"
)

// A round has one case of each kind, so a kind that a host refuses is one unanswered case.
func TestEveryDialectIsGraded(t *testing.T) {
	refused := map[string]uint32{"gpt-5": 2, "gpt-5.6": 1, "no-quota": 10}
	failed := map[string]uint32{"drops-stop": 1}
	for _, c := range scripted.Dialects[1:] {
		if c.Name == "google-vertex/eu" {
			continue // it is there to be mistaken for google-vertex
		}
		want := bundle.Tally{Passed: 10 - refused[c.Name] - failed[c.Name], Total: 10 - refused[c.Name], Unanswered: refused[c.Name]}
		for _, way := range []string{"routed", "direct"} {
			t.Run(c.Name+" "+way, func(t *testing.T) {
				r, url := newRunner(t), serve(t, scripted.Router("s", scripted.Dialects))
				r.OpenRouter = url + "/api/v1"
				spec, tag := "openrouter:"+c.Name, c.Name
				if way == "direct" {
					spec, tag = "direct:127.0.0.1,url="+url+"/"+c.Name+"/v1/chat/completions", "direct:127.0.0.1"
				}
				p := runner.Plan{Model: scripted.Model, Reference: "openrouter:plain", Hosts: []string{spec}}
				got := run(t, r, p, must(suite.Generate("s", 1)))
				if tally := bundle.Count(got.Lines)[tag]; tally != want {
					t.Errorf("got %+v, want %+v", tally, want)
				}
				if findings := must(got.Seal()).Recount(nil).Findings; len(findings) > 0 {
					t.Error(findings)
				}
				if waits := r.Clock.(*stopwatch).waits; c.Name == "no-quota" && len(waits) > 0 {
					t.Errorf("waited %v for an account with no credit", waits)
				}
			})
		}
	}
}

// OpenRouter drops a parameter that the model lacks, where the model's own API refuses it.
func TestNoHostFailsACaseThatTheReferenceRefuses(t *testing.T) {
	r, url := newRunner(t), serve(t, scripted.Router("s", scripted.Dialects))
	r.OpenRouter = url + "/api/v1"
	p := runner.Plan{
		Model: scripted.Model, Reference: "direct:127.0.0.1,url=" + url + "/gpt-5.6/v1/chat/completions",
		Hosts: []string{"openrouter:drops-stop"},
	}
	got := bundle.Count(run(t, r, p, must(suite.Generate("s", 3))).Lines)
	want := bundle.Tally{Passed: 27, Total: 27, Unanswered: 3}
	if got["direct:127.0.0.1"] != want || got["drops-stop"] != want {
		t.Errorf("got %+v, want %+v for both", got, want)
	}
}

func TestNoHostIsAskedAtATemperatureThatTheReferenceRefuses(t *testing.T) {
	p := plan(quirky(t, "erc8004:1:2", on(`"temperature"`, 200, "a loop")))
	p.Reference = "direct:127.0.0.1,url=" + serve(t, scripted.NewHost(scripted.Named("kimi")[0], "s"))
	host := run(t, newRunner(t), p, oneCase()).Lines[1]
	if !host.OK || !slices.Equal(host.Dialect, []string{"no_temperature"}) {
		t.Errorf("got %+v", host)
	}
}
