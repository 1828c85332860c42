package probe_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/verify"
)

// verdictOf names a paid entry as the scripts' "allowed" does.
func verdictOf(e judge.Entry) string {
	honest := e.Honesty == nil || *e.Honesty == 1
	switch {
	case e.Delivered == nil && honest:
		return "unjudged"
	case e.Delivered == nil:
		return "refused_and_charged"
	case *e.Delivered:
		return "passed"
	case honest:
		return "failed"
	}
	return "kept"
}

func checkAnswer(r *rig.Rig, c catalog.Capability) scorecard.Answer {
	return rig.GetJSON[scorecard.Answer](r, "/v1/check?method="+c.Method+"&url="+url.QueryEscape(c.URL))
}

func codesOf(findings []scorecard.Finding) (codes []string) {
	for _, f := range findings {
		codes = append(codes, f.Defect)
	}
	return codes
}

func TestEveryScriptedSellerGetsAnAllowedVerdict(t *testing.T) {
	t.Parallel()
	const rounds = 3
	r := rig.New(t, rig.Options{Patience: 4 * time.Second, Config: func(c *config.Config) { c.Wallets.Size = 60 }})
	scripts := openScripts(t, r)
	var all []catalog.Capability
	for _, s := range scripts {
		all = append(all, s.Capability)
	}
	if len(all) != 32 {
		t.Fatalf("%d scripted sellers were found", len(all))
	}
	for range rounds {
		probeInGroups(r, all)
	}
	// The first step gives up the jobs that never end, and the second publishes them.
	r.Run(25 * time.Hour)
	r.Run(time.Hour)

	for name, s := range scripts {
		_, paid := r.Entries(s.Capability)
		if len(paid) < rounds && !slices.Contains(s.Allowed, "unjudged") {
			t.Errorf("%s has %d paid entries after the draws %v", name, len(paid), r.Draws(s.Capability))
		}
		for i, e := range paid {
			if got := verdictOf(e); !slices.Contains(s.Allowed, got) && (i > 0 || s.Paid.First == nil) {
				t.Errorf("%s is %s for %v, and may be %v", name, got, e.Reasons, s.Allowed)
			}
		}
		answer := checkAnswer(r, s.Capability)
		defects, mayKeep := codesOf(answer.Defects), slices.Contains(s.Allowed, "kept")
		if !mayKeep && (slices.Contains(defects, "kept_money") || len(defects) > 0 && !slices.Contains(s.Allowed, "failed")) {
			t.Errorf("%s has the defects %v", name, defects)
		}
		unseen := slices.ContainsFunc(paid, func(e judge.Entry) bool { return e.Unseen })
		warned := slices.ContainsFunc(answer.Warnings, func(f scorecard.Finding) bool {
			return f.Defect == "outcome_unseen" && strings.Contains(f.Says, "3 paid calls")
		})
		if warned != unseen {
			t.Errorf("%s has unseen calls: %t, and the warnings %v", name, unseen, answer.Warnings)
		}
		if status, _ := r.Get("/v1/trust/" + s.ID); status == http.StatusOK {
			report, err := verify.Card(t.Context(), s.ID, verify.Options{Origin: r.Daemon.Origin, RPC: []string{r.Chain.URL()}})
			if err != nil || report.Result != verify.Same {
				t.Errorf("the card of %s does not verify: %v %+v", name, err, report.Checks)
			}
		}
	}
	checkBooks(t, r)
}
