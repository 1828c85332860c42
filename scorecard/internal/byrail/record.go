package byrail

import (
	"slices"
	"time"

	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// Record is what is known against one rail.
type Record struct {
	Alarm         alarm.State
	Calls, Passed int
	// Shared has the codes of the defects whose test in Alarm counts calls on other rails too.
	Shared []string

	// last is the newest call that passed or failed.
	last      Result
	faults    []string
	noAccount bool
}

func (r *Record) add(call Result) {
	r.Alarm.Add(alarm.Call{At: call.At, Failed: !*call.Delivered, KeptMoney: call.Honesty != nil && *call.Honesty < 1})
	r.last = call
	r.Calls++
	if *call.Delivered {
		r.Passed++
	}
}

func (r Record) withoutFaults() Record {
	r.faults = nil
	return r
}

// Defects returns the codes of its defects, the gravest last. unpaid are the endpoint's newest unpaid requests, the newest first.
func (r Record) Defects(unpaid []judge.Entry) []string {
	codes := alarm.Defects(unpaid, alarm.State{})
	for _, code := range r.faults {
		if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	if r.noAccount {
		codes = append(codes, judge.NoTokenAccount)
	}
	return append(codes, alarm.Defects(nil, r.Alarm)...)
}

// Test returns the running sum behind not_delivering or kept_money, and nil for any other code.
func (r *Record) Test(code string) *alarm.Test {
	switch code {
	case findings.NotDelivering:
		return &r.Alarm.Failing
	case findings.KeptMoney:
		return &r.Alarm.Keeping
	}
	return nil
}

// shareAlarms keeps a seller from shedding a defect by spreading its failures over rails, or by moving to a new one.
//
// The main rails are one token paid in one way, so they share both defects, and take none from any other rail. Each other rail can
// break on its own, and so shares only kept_money.
func (a *Assessment) shareAlarms(results []Result) {
	var main, others []*Rail
	for i := range a.Rails {
		if r := &a.Rails[i]; isMain(r.Network, r.Method) {
			main = append(main, r)
		} else {
			others = append(others, r)
		}
	}
	elsewhere := new(Rail)
	onMain := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return !isMain(r.Network, r.Method) })
	for _, code := range []string{findings.NotDelivering, findings.KeptMoney} {
		test, began := pool(onMain, code)
		share(code, test, main, main, began)
	}
	test, _ := pool(results, findings.KeptMoney)
	share(findings.KeptMoney, test, slices.Concat(main, others), append(others, elsewhere), time.Time{})
	a.Elsewhere = elsewhere.Record
}

func isMain(network, method string) bool {
	return (method == eip3009 || method == "") && terms.Offer{Network: network}.OnMainRail()
}

// pool runs one test over the calls of several rails. It also returns when the sum last left zero.
func pool(results []Result, code string) (test alarm.Test, began time.Time) {
	var pooled Record
	for _, r := range results {
		if r.Delivered == nil {
			continue
		}
		pooled.add(r)
		if now := *pooled.Test(code); now != test {
			if test = now; test.Calls == 1 {
				began = r.At
			}
		}
	}
	return test, began
}

// share gives the takers a test that was raised on the calls of the pooled rails. If one of those has the defect on its own calls,
// the fault may lie there alone. Then a rail is spared if its last call passed after since, or it has had no call and such a rail exists.
func share(code string, test alarm.Test, pooled, takers []*Rail, since time.Time) {
	if !test.Raised {
		return
	}
	located := slices.ContainsFunc(pooled, func(r *Rail) bool { return r.Test(code).Raised && !slices.Contains(r.Shared, code) })
	works := func(r *Rail) bool {
		return r.Calls > 0 && *r.last.Delivered && r.last.At.After(since) && !r.Test(code).Raised
	}
	anyWorks := slices.ContainsFunc(pooled, func(r *Rail) bool { return r.PayTo != "" && works(r) })
	for _, r := range takers {
		spared := located && (works(r) || r.Calls == 0 && anyWorks)
		if !spared && !r.Test(code).Raised {
			*r.Test(code) = test
			r.Shared = append(r.Shared, code)
		}
	}
}
