package advice

import (
	"fmt"
	"slices"

	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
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
				found = append(found, explain(d))
			}
		}
	}

	calls := r.judged
	last := calls[:min(streak, len(calls))]
	if count(last, failed) == streak {
		found = append(found, finding("not_delivering", "The last three paid calls all failed."))
	}
	kept := count(calls, keptMoney)
	if count(last, keptMoney) == streak || kept > 0 && lowerEnd(kept, len(calls)) > keptShare {
		found = append(found, finding("kept_money", "It kept the money for %s that failed, out of the last %d.", paidCalls(kept), len(calls)))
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

func explain(d judge.Defect) scorecard.Finding {
	if d.Code == judge.Unreachable {
		return finding(d.Code, "It gave no answer to an unpaid request.")
	}
	return finding(d.Code, "%s", terms.Explain(d.Code))
}

func finding(code, format string, args ...any) scorecard.Finding {
	return scorecard.Finding{Defect: code, Says: fmt.Sprintf(format, args...)}
}

func paidCalls(n int) string {
	if n == 1 {
		return "1 paid call"
	}
	return fmt.Sprint(n, " paid calls")
}
