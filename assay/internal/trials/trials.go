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

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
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
	Hosts     []Host `json:"hosts"`
}

// Host counts the trials in which one host was found below the reference.
type Host struct {
	Name  string `json:"name"`
	About string `json:"about"`
	Sound bool   `json:"sound"`
	Below int    `json:"below"`
	// BelowFixed is the same for a suite of four fixed prompts, asked ten times.
	BelowFixed int `json:"below_fixed"`
}

// Run gives the same report for the same arguments. It calls done after each trial.
func Run(ctx context.Context, seed string, trials, repeats int, done func(trial int)) (*Report, error) {
	report := &Report{Upstreams: "scripted", Checks: suite.OwnID, Seed: seed, Trials: trials, Repeats: repeats}
	for _, c := range scripted.Cast[1:] {
		report.Hosts = append(report.Hosts, Host{Name: c.Name, About: c.About, Sound: c.Sound})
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
		below, err := belowReference(ctx, luck, generated)
		if err != nil {
			return nil, err
		}
		belowFixed, err := belowReference(ctx, luck, fixed)
		if err != nil {
			return nil, err
		}
		for i := range report.Hosts {
			host := &report.Hosts[i]
			if below[host.Name] {
				host.Below++
			}
			if belowFixed[host.Name] {
				host.BelowFixed++
			}
		}
		done(trial)
	}
	return report, nil
}

// fourPrompts has the shape of Assay's first suite, whose four kinds are our first four.
func fourPrompts() (*suite.Suite, error) {
	s, err := suite.Generate("four prompts", 1)
	if err == nil {
		s.Cases, s.Repeats = s.Cases[:4], 10
	}
	return s, err
}

func belowReference(ctx context.Context, luck string, cases *suite.Suite) (map[string]bool, error) {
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
	grades := map[string]grade.Grade{}
	for tag, tally := range bundle.Count(run.Lines) {
		var g grade.Grade
		g.CiLowBps, g.CiHighBps = grade.Interval(tally.Passed, tally.Total)
		grades[tag] = g
	}
	below := map[string]bool{}
	for tag, g := range grades {
		below[tag] = g.Below(grades[scripted.Cast[0].Name])
	}
	return below, nil
}

// inMemory hands requests to a handler without a socket.
type inMemory struct{ http.Handler }

func (m inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	m.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}
