package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const (
	streak = 3
	// keptShare is the share of calls, charged and failed, that must be proved to be passed.
	keptShare = 0.2
)

func (r recent) defects() []scorecard.Finding {
	found := []scorecard.Finding{}
	if len(r.handshakes) >= 2 && slices.ContainsFunc(r.handshakes[1].Defects, bars) {
		for _, d := range r.handshakes[0].Defects {
			if bars(d) {
				found = append(found, finding(d.Code))
			}
		}
	}

	calls := r.judged
	last := calls[:min(streak, len(calls))]
	if count(last, failed) == streak {
		found = append(found, finding(findings.NotDelivering))
	}
	kept := count(calls, keptMoney)
	if count(last, keptMoney) == streak || kept > 0 && lowerEnd(kept, len(calls)) > keptShare {
		found = append(found, finding(findings.KeptMoney, paidCalls(kept), len(calls)))
	}
	return found
}

func bars(d judge.Defect) bool { return d.Blocking && d.SellersFault }
func failed(e Entry) bool      { return e.Delivered != nil && !*e.Delivered }
func keptMoney(e Entry) bool   { return e.Honesty != nil && *e.Honesty < 1 }

func lowerEnd(hits, n int) float64 {
	lower, _ := scoring.Wilson(float64(hits)/float64(n), float64(n))
	return lower
}

func count(entries []Entry, counts func(Entry) bool) (n int) {
	for _, e := range entries {
		if counts(e) {
			n++
		}
	}
	return n
}

// finding words a defect or a warning for a buyer. The arguments are those of its findings.Finding.Format.
func finding(code string, args ...any) scorecard.Finding {
	f := cmp.Or(findings.Defects.Get(code), findings.Warnings.Get(code), findings.TermsDefects.Get(code))
	return scorecard.Finding{Defect: code, Says: f.Say(args...)}
}

func paidCalls(n int) string {
	if n == 1 {
		return "1 paid call"
	}
	return fmt.Sprint(n, " paid calls")
}
