package advice

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/internal/byrail"
)

const streak = 3

// defects words those of one rail.
func (r recent) defects(rail byrail.Record) []scorecard.Finding {
	found := []scorecard.Finding{}
	unpaid := slices.DeleteFunc(slices.Clone(r.handshakes), func(e judge.Entry) bool { return !e.At.After(r.since) })
	for _, code := range rail.Defects(unpaid) {
		f := finding(code)
		if test := rail.Test(code); test != nil {
			f = finding(code, paidCalls(test.Failures), test.Calls)
		}
		if slices.Contains(rail.Shared, code) {
			f.Says += " That counts the calls on its other networks and payment methods."
		}
		found = append(found, f)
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
