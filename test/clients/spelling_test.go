package clients

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// testSpellings holds each client's own normalising of URLs to the server's. None of these URLs is requested.
func (w *world) testSpellings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	some := func(most int, among ...string) (joined string) {
		for range random.IntN(most + 1) {
			joined += pick(among...)
		}
		return joined
	}
	ids := map[string]string{}
	var listed []scorecard.SnapshotCapability
	for range 600 {
		route := pick("http://", "https://", "HTTPS://") +
			pick("a.localhost", "a.localhost", "A.Localhost.", "a_b.localhost", "bücher.localhost", "127.0.0.1", "[::1]", "[0:0::1]",
				"a..localhost", "me@a.localhost") +
			pick("", "", "", ":80", ":443", ":0443", ":8080", ":", ":0", ":65536") + pick("/", "/", "/", "/v1/") +
			some(5, "/", "/", "a", "B", ".", "..", "%2e", "%2F", "%2f", "%41", "%7e", "é", "%c3%a9", "+", " x",
				"{id}", ":id", "|", "😀", "%25", ";")
		spelled := route + some(1, "?", "?b=2&a=1", "?a=2&a=1&&", "?q=é%2b+", "?a[]=1&A") + some(1, "#top", "#?x")
		address, err := capability.Parse("", spelled)
		if ids[spelled] = ""; err == nil {
			ids[spelled] = address.ID()
			listed = append(listed, scorecard.SnapshotCapability{ID: address.ID(), Method: address.Method, URL: address.URL, Band: scoring.A})
		}
	}
	w.begin(t, policy{}, nil)
	w.expect(t, "loading", command{Do: "load_snapshot", File: w.issue(start, listed...)}, "")
	for spelled, id := range ids {
		ask := command{Do: "check", Question: scorecard.Question{URL: spelled}}
		if id == "" {
			w.expect(t, spelled, ask, "untrusted")
		} else if a := w.expect(t, spelled, ask, "").Answer; a.Matched != scorecard.MatchExact || *a.CapabilityID != id {
			t.Errorf("%s: its match is %q, and %s, want %s", spelled, a.Matched, encode(a.CapabilityID), id)
		}
	}
	w.expect(t, "a long URL", command{Do: "check", Question: scorecard.Question{URL: "http://a.localhost/" + strings.Repeat("x", 2048)}},
		"untrusted")
}

// testMatching puts to a snapshot the cases that the server's own tests put to /v1/check.
func (w *world) testMatching(t *testing.T) {
	type match struct {
		Matched       scorecard.Match
		CapabilityID  *string `json:"capability_id"`
		Defects       []string
		InheritedFrom *string `json:"inherited_from"`
	}
	var file struct {
		Capabilities []scorecard.SnapshotCapability
		Cases        []struct {
			Why string
			scorecard.Question
			match
		}
	}
	check(t, json.Unmarshal([]byte(source(t, "scorecard/testdata/matching.json")), &file))
	w.begin(t, policy{}, nil)
	w.expect(t, "loading", command{Do: "load_snapshot", File: w.issue(start, file.Capabilities...)}, "")
	for _, c := range file.Cases {
		a := w.expect(t, c.Why, command{Do: "check", Question: c.Question}, "").Answer
		equal(t, c.Why, match{a.Matched, a.CapabilityID, codesOf(a.Defects), a.InheritedFrom}, c.match)
	}
}

func codesOf(all []scorecard.Finding) []string {
	codes := []string{}
	for _, f := range all {
		codes = append(codes, f.Defect)
	}
	return codes
}
