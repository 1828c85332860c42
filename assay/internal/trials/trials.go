// Package trials measures the suite itself: how often it finds each scripted
// host below the reference, through the same runner and rule as a real grade.
package trials

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/teppi/teppi/assay/internal/runner"
	"github.com/teppi/teppi/assay/internal/scripted"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/base/clock"
)

// Report is the outcome of a number of trials.
type Report struct {
	Upstreams string `json:"upstreams"`
	Checks    string `json:"checks"`
	Seed      string `json:"seed"`
	Trials    int    `json:"trials"`
	Repeats   int    `json:"repeats"`
	// MeanCases is over all hosts but the reference, which is asked as many as the host that is asked most.
	MeanCases          float64 `json:"mean_cases"`
	ReferenceMeanCases float64 `json:"reference_mean_cases"`
	// EqualRuns counts the gradings of hosts that equal the reference, and EqualBelow those that accused one.
	EqualRuns  int    `json:"equal_runs"`
	EqualBelow int    `json:"equal_below"`
	Hosts      []Host `json:"hosts"`
}

// Host counts the trials in which one host was found below the reference.
type Host struct {
	Name  string `json:"name"`
	About string `json:"about"`
	Sound bool   `json:"sound"`
	// Equal hosts are sound, and err exactly as often as the reference.
	Equal bool `json:"equal"`
	// Below includes Refusing, the trials in which the host was found to refuse a kind of case.
	Below     int     `json:"below"`
	Refusing  int     `json:"refusing"`
	MeanCases float64 `json:"mean_cases"`
	// BelowFixed is the same for a suite of four fixed prompts, asked ten times.
	BelowFixed int `json:"below_fixed"`
}

// Run gives the same report for the same arguments. It calls done after each trial.
func Run(ctx context.Context, seed string, trials, repeats int, done func(trial int)) (*Report, error) {
	report := &Report{Upstreams: "scripted", Checks: suite.OwnID, Seed: seed, Trials: trials, Repeats: repeats}
	for _, c := range scripted.Cast[1:] {
		report.Hosts = append(report.Hosts, Host{Name: c.Name, About: c.About, Sound: c.Sound, Equal: c.Equal()})
	}
	fixed, err := fourPrompts()
	if err != nil {
		return nil, err
	}
	for trial := 1; trial <= trials; trial++ {
		luck := fmt.Sprint(seed, "/", trial)
		generated, err := suite.Generate(luck, repeats)
		if err != nil {
			return nil, err
		}
		ours, err := gradeCast(ctx, luck, generated)
		if err != nil {
			return nil, err
		}
		theirs, err := gradeCast(ctx, luck, fixed)
		if err != nil {
			return nil, err
		}
		report.ReferenceMeanCases += float64(ours[scripted.Cast[0].Name].cases)
		for i := range report.Hosts {
			host := &report.Hosts[i]
			host.add(ours[host.Name], theirs[host.Name])
		}
		done(trial)
	}
	report.summarise()
	return report, nil
}

// add leaves a sum in MeanCases, which summarise divides.
func (h *Host) add(ours, fixed outcome) {
	h.MeanCases += float64(ours.cases)
	if ours.below {
		h.Below++
	}
	if ours.refusing {
		h.Refusing++
	}
	if fixed.below {
		h.BelowFixed++
	}
}

func (r *Report) summarise() {
	r.ReferenceMeanCases /= float64(r.Trials)
	for i := range r.Hosts {
		host := &r.Hosts[i]
		r.MeanCases += host.MeanCases
		host.MeanCases /= float64(r.Trials)
		if host.Equal {
			r.EqualRuns += r.Trials
			r.EqualBelow += host.Below
		}
	}
	r.MeanCases /= float64(r.Trials * len(r.Hosts))
}

// fourPrompts has the shape of Assay's first suite, whose four kinds are our first four.
func fourPrompts() (*suite.Suite, error) {
	s, err := suite.Generate("four prompts", 1)
	if err == nil {
		s.Cases, s.Repeats, s.Seed = s.Cases[:4], 10, ""
	}
	return s, err
}

// outcome is how one host fared in one trial.
type outcome struct {
	below, refusing bool
	cases           int
}

func gradeCast(ctx context.Context, luck string, cases *suite.Suite) (map[string]outcome, error) {
	r := &runner.Runner{
		Clock: clock.NewManual(time.Time{}), Log: slog.New(slog.DiscardHandler),
		Typed:      &http.Client{Transport: inMemory{scripted.Router(luck, scripted.Cast)}},
		OpenRouter: "http://127.0.0.1/api/v1", Getenv: func(string) string { return "scripted" },
	}
	plan := runner.Plan{Model: scripted.Model, Reference: "openrouter:" + scripted.Cast[0].Name}
	endpoints, err := r.Resolve(ctx, plan)
	if err != nil {
		return nil, err
	}
	run, err := r.Run(ctx, plan, cases, endpoints)
	if err != nil {
		return nil, err
	}
	outcomes := map[string]outcome{}
	for _, result := range run.Results() {
		outcomes[result.Tag] = outcome{result.BelowReference, len(result.Refusals) > 0, int(result.Total + result.Unanswered)}
	}
	return outcomes, nil
}

// inMemory hands requests to a handler without a socket.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}
