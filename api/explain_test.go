package api_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/internal/testkit/recordtest"
)

func (s *site) explain(address string) explanation.Explanation {
	return read[explanation.Explanation](s.get("/v1/explain?url=" + url.QueryEscape(address)))
}

func TestEstimatesOfRecoveryComeTrue(t *testing.T) {
	s := newSite(t, func(s *site) { s.options.FollowUpsPerDay = new(24.0) })
	c := s.Add("https://mended.example/a", "")
	s.Days(31, good, c)
	s.Review()
	sound := s.explain(c.URL)
	equal(t, "what is wrong with a sound seller", len(sound.Failures)+len(sound.Defects)+len(sound.Grade.Steps), 0)
	s.get("/v1/explain?url=https://unknown.example/a").refuses(404, "not_found", "does not probe")

	s.Days(8, junk, c)
	s.Review()
	broken := s.explain(c.URL)
	t.Log(encode(broken))
	if len(broken.Failures) != 1 || len(broken.Defects) != 2 || len(broken.Grade.Steps) == 0 {
		t.Fatal("want one cause, two defects and a way back to a better grade")
	}
	equal(t, "the fix", broken.Failures[0].Fix, "Correct the answer or the schema.")
	equal(t, "the command", broken.Failures[0].Command,
		`teppi check https://mended.example/a --pay --max-price 0.001 --rpc "$RPC_URL" --key-file payer.key`)
	recovery := broken.Defects[0].Recovery
	if *recovery.DaysWithRecheck > float64(recovery.Passes)/24 || *recovery.Days <= *recovery.DaysWithRecheck {
		t.Errorf("at 24 follow-ups a day: %s", recovery.Says)
	}

	followUp := recordtest.Call{Paid: true, Trigger: judge.FollowUp}
	for range recovery.Passes - 1 {
		s.Clock.Advance(recordtest.Day / 24)
		s.Probe(c, followUp)
	}
	s.Review()
	equal(t, "passes to go, one before the end", s.explain(c.URL).Defects[0].Recovery.Passes, 1)
	s.Clock.Advance(recordtest.Day / 24)
	s.Probe(c, followUp)
	s.Review()
	equal(t, "defects at the end", len(s.explain(c.URL).Defects), 0)

	step := broken.Grade.Steps[0]
	gap := float64(recordtest.Day) * step.Days / float64(step.Probes)
	probes := 0
	for ; s.check(c.URL).Band > step.Band && probes < 2*step.Probes; probes++ {
		s.Clock.Advance(time.Duration(gap))
		s.Probe(c, good)
		s.Review()
	}
	t.Logf("%s was forecast after %d probes, and came after %d", step.Band, step.Probes, probes)
	if miss := probes - step.Probes; max(miss, -miss) > 1+step.Probes/5 {
		t.Error("the forecast is off by more than a fifth")
	}
}

func TestFailuresAreRepeatedAsTheyWereSent(t *testing.T) {
	s := newSite(t)
	c := s.Add("https://down.example/a", "")
	s.Days(1, recordtest.Call{Paid: true, Status: 500, Query: "q=ours"}, c)
	s.Days(2, recordtest.Call{Down: true}, c)
	s.Review()
	e := s.explain(c.URL)
	if len(e.Failures) != 2 || len(e.Defects) != 1 {
		t.Fatalf("want two causes and one defect: %s", encode(e))
	}
	equal(t, "the unpaid command", e.Failures[0].Command, "teppi check "+c.URL)
	replay := "teppi counter-probe " + e.Failures[1].Entry + " --origin " + recordtest.Origin + " --dry-run --pay"
	equal(t, "our input is repeated from the transcript", strings.HasPrefix(e.Failures[1].Command, replay), true)
	equal(t, "passes to clear", e.Defects[0].Recovery.Passes, 1)
}
