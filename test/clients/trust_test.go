package clients

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const keysPath = "/.well-known/teppi-keys.json"

// graded is a seller of which Teppi knows only a grade.
func graded(band scoring.Band) seller {
	return seller{Host: "a", Path: "/x", Advice: &scorecard.SnapshotCapability{Band: band, Tier: scoring.Outcome}}
}

func (w *world) testBadOptions(t *testing.T) {
	w.begin(t, policy{}, nil)
	for cause, c := range map[string]command{
		`abc`:           {Do: "pay_best", Purchase: purchase{Budget: "abc"}},
		`-1`:            {Do: "pay_best", Purchase: purchase{Budget: "-1"}},
		`1e3`:           {Do: "pay_best", Purchase: purchase{Budget: "1"}, Find: scorecard.FindQuestion{MaxPrice: "1e3"}},
		"sum of dollar": {Do: "pay_best"},
	} {
		if r := w.expect(t, cause, c, "failed"); !strings.Contains(r.Says, cause) {
			t.Errorf("%q does not name %q", r.Says, cause)
		}
	}
	equal(t, "Teppi was sent", w.served, nil)
	for cause, c := range map[string]command{
		"UNRATED":  {Do: "new", Origin: w.teppi.URL, Policy: policy{MinBand: scoring.Unrated}},
		"gold":     {Do: "new", Origin: w.teppi.URL, Policy: policy{MinTier: "gold"}},
		"https://": {Do: "new", Origin: "localhost"},
	} {
		if r := w.expect(t, cause, c, "failed"); !strings.Contains(r.Says, cause) {
			t.Errorf("%q does not name %q", r.Says, cause)
		}
	}
}

func (w *world) testKeyRotation(t *testing.T) {
	w.begin(t, policy{}, nil)
	step := func(what, want string, fetches int) {
		t.Helper()
		w.served = nil
		w.expect(t, what, command{Do: "check", Question: scorecard.Question{URL: "http://a.localhost/x"}}, want)
		equal(t, what, w.served, append([]string{"/v1/check"}, slices.Repeat([]string{keysPath}, fetches)...))
	}
	step("first", "", 1)
	step("again", "", 0)
	w.signer, w.keys = "new", []scorecard.Key{key("new", scorecard.ForChecks, "active")}
	step("a new key", "", 1)
	w.now, w.keys[0].Status = w.now.Add(10*time.Minute), "retired"
	step("ten minutes after it was retired", "untrusted", 1)
}

func (w *world) testFind(t *testing.T) {
	q := scorecard.FindQuestion{Query: "tides & météo+", MaxPrice: "0.05", Network: "base", Class: "sea", Limit: 3}
	for fault, want := range map[string]string{
		"": "", "altered": "untrusted", "expired": "untrusted", "other_words": "untrusted", "other_schema": "untrusted", "down": "unreachable",
	} {
		w.begin(t, policy{}, nil, graded(scoring.B))
		w.fault = fault
		if r := w.expect(t, fault, command{Do: "find", Find: q}, want); want == "" {
			equal(t, "the question", r.Found.Question, q)
			equal(t, "the seller", r.Found.Items[0].URL, w.url(w.sellers[0]))
		}
	}
}

func (w *world) testSnapshot(t *testing.T) {
	fetch, buy := command{Do: "fetch_snapshot"}, command{Do: "buy", URL: w.url(graded(""))}
	load := func(file []byte) command { return command{Do: "load_snapshot", File: file} }
	band := func(what string, want scoring.Band, served ...string) {
		t.Helper()
		equal(t, what, w.expect(t, what, command{Do: "check", Question: scorecard.Question{URL: buy.URL}}, "").Answer.Band, want)
		equal(t, what+": Teppi was sent", w.served, served)
		w.served = nil
	}
	regrade := func(to scoring.Band, at time.Duration) []byte {
		w.sellers[0] = graded(to)
		w.snapshot = w.issue(start.Add(at))
		return w.snapshot
	}

	w.begin(t, policy{}, nil, graded(scoring.A))
	first := regrade(scoring.A, 0)
	equal(t, "the file", w.expect(t, "fetching", fetch, "").File, first)
	band("from the file", scoring.A, "/v1/snapshot", keysPath)
	equal(t, "the same file", w.expect(t, "fetching again", fetch, "").File, first)
	band("unchanged", scoring.A, "/v1/snapshot 304")

	regrade(scoring.B, time.Minute)
	w.expect(t, "a newer file", fetch, "")
	w.expect(t, "an older stored file", load(first), "untrusted")
	w.snapshot = first
	w.expect(t, "an older file from Teppi", fetch, "untrusted")
	band("after older files", scoring.B, "/v1/snapshot", "/v1/snapshot")

	// By default an unreachable Teppi lets a 402 through. An expired snapshot must not.
	w.fault, w.now = "down", start.Add(time.Hour)
	band("while Teppi is down", scoring.B)
	w.expect(t, "fetching while Teppi is down", fetch, "unreachable")
	w.now = w.now.Add(time.Minute)
	w.expect(t, "expired while Teppi is down", buy, "refused untrusted")
	w.fault = ""
	regrade(scoring.B, time.Minute)
	w.expect(t, "expired, and Teppi has no newer", buy, "refused untrusted")
	regrade(scoring.C, time.Hour)
	w.served = nil
	band("renewed", scoring.C, "/v1/snapshot", keysPath)

	w.begin(t, policy{}, &scorecard.Keys{Keys: []scorecard.Key{key("check", scorecard.ForChecks, "active")}}, graded(scoring.A))
	w.expect(t, "a stored file and pinned keys", load(first), "")
	band("with no network", scoring.A)

	for _, bad := range []scene{
		{fault: "altered"}, {fault: "expired"}, {fault: "other_schema"}, {signer: "forged"}, {signer: "old"}, {signer: "card"},
		{snapshot: first[:len(first)/2]}, {snapshot: []byte("not gzip")}, {snapshot: zipped([]byte("one line"))},
	} {
		w.begin(t, policy{}, nil, graded(scoring.A))
		w.fault = bad.fault
		if bad.signer != "" {
			w.signer = bad.signer
		}
		if bad.snapshot == nil {
			bad.snapshot = w.issue(start)
		}
		w.expect(t, "a bad file "+bad.fault+bad.signer, load(bad.snapshot), "untrusted")
	}
}
