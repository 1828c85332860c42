package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
)

const streak = 3

// runAlarm reads the calls within alarm.Window of the newest entry, so that the result does not depend on when it is worked out.
func runAlarm(entries []Entry) (since time.Time, state alarm.State) {
	if len(entries) > 0 {
		since = entries[len(entries)-1].At.Add(-alarm.Window)
	}
	for _, e := range entries {
		if e.Delivered != nil && e.At.After(since) {
			state.Add(alarm.Call{At: e.At, Failed: failed(e), KeptMoney: keptMoney(e)})
		}
	}
	return since, state
}

func (r recent) defects() []scorecard.Finding {
	found := []scorecard.Finding{}
	unpaid := slices.DeleteFunc(slices.Clone(r.handshakes), func(e judge.Entry) bool { return !e.At.After(r.since) })
	for _, code := range alarm.Defects(unpaid, r.alarm) {
		switch code {
		case findings.NotDelivering:
			found = append(found, finding(code, paidCalls(r.alarm.Failing.Failures), r.alarm.Failing.Calls))
		case findings.KeptMoney:
			found = append(found, finding(code, paidCalls(r.alarm.Keeping.Failures), r.alarm.Keeping.Calls))
		default:
			found = append(found, finding(code))
		}
	}
	return found
}

func failed(e Entry) bool    { return e.Delivered != nil && !*e.Delivered }
func keptMoney(e Entry) bool { return e.Honesty != nil && *e.Honesty < 1 }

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
