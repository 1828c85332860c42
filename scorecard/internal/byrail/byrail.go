// Package byrail works out from an endpoint's probe results what it offers on each rail, and which defects each rail has.
//
// It is pure. The issuer publishes its result, and teppi verify repeats it. docs/method.md states the rules.
package byrail

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const (
	// A payee was lately paid if that was within paidWithin of the newest probe result, and it is among the last mostPaidPayees.
	paidWithin     = 30 * 24 * time.Hour
	mostPaidPayees = 5
	// unseenCalls is how many paid calls in a row must be unseen.
	unseenCalls = 3
)

// Result is the part of a probe result that the rules read.
type Result struct {
	At      time.Time
	Trigger judge.Trigger
	// Unpaid marks an unpaid request, and Priced one at which an offer was chosen. Terms is needed only for those that Quoting names.
	Unpaid, Priced bool
	Terms

	// These are a paid call's, as in its entry. PayTo is empty unless a payment settled, and
	// NoAccount unless the payee had no token account. Both are folded addresses.
	Network, Method     string
	PayTo, NoAccount    string
	Delivered           *bool
	Honesty, ShareTaken *float64
	Unseen              bool
}

// ResultOf leaves Terms to TermsOf.
func ResultOf(e *judge.Entry) Result {
	r := Result{
		At: e.At, Trigger: e.Trigger, Unpaid: e.Tier == scoring.Liveness, Priced: e.PriceStability != nil,
		NoAccount: e.PayeeWithoutAccount(), Delivered: e.Delivered, Honesty: e.Honesty, ShareTaken: e.ShareTaken, Unseen: e.Unseen,
	}
	if !r.Unpaid && e.Offer != nil {
		r.Network, r.Method = e.Offer.Network, e.Offer.Method
	}
	if e.Settlement != nil {
		r.PayTo = rails.Fold(e.Settlement.PayTo)
	}
	return r
}

// Rail is one rail's offer and record.
type Rail struct {
	scorecard.RailOffer
	Record
	// shares are the parts of an upto ceiling that were taken.
	shares []float64
}

// ShareTaken is the mean part of an upto ceiling that was taken, to four decimals. It is nil if none was.
func (r Rail) ShareTaken() *float64 {
	if len(r.shares) == 0 {
		return nil
	}
	var sum float64
	for _, share := range r.shares {
		sum += share
	}
	return new(math.Round(sum/float64(len(r.shares))*1e4) / 1e4)
}

// Assessment is the result of Assess.
type Assessment struct {
	// Quotes are the last confirmed ones, the newest first.
	Quotes []Quote
	// Rails has those of the newest quote, then those whose offers are faulty, and then those that were paid and are no longer offered.
	Rails []Rail
	// Elsewhere is for a buyer on a network with no rail.
	Elsewhere  Record
	PaidPayees []string
	// Passed means that a paid call has passed, on any rail.
	Passed, Unseen bool
}

// Usual is the record for a buyer who names no network: that of the offer that is shown or, with none, of the last rail paid.
func (a Assessment) Usual() Record {
	if len(a.Rails) == 0 {
		return a.Elsewhere
	}
	if len(a.Quotes) > 0 {
		return a.Rails[0].Record
	}
	return slices.MaxFunc(a.Rails, func(x, y Rail) int { return x.last.At.Compare(y.last.At) }).withoutFaults()
}

// Since is where the window begins. It hangs on the newest probe result, so that nothing depends on when it is worked out.
func Since(results []Result) (since time.Time) {
	if len(results) == 0 {
		return since
	}
	return results[len(results)-1].At.Add(-alarm.Window)
}

// Assess takes an endpoint's probe results, the oldest first.
func Assess(results []Result) Assessment {
	since := Since(results)
	a := Assessment{Quotes: confirmedQuotes(results)}
	showUsable(a.Quotes, results)
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return !r.At.After(since) })
	a.PaidPayees, a.Unseen = paidPayees(results), allUnseen(results)
	if len(a.Quotes) > 0 {
		for _, o := range a.Quotes[0].Offers {
			a.Rails = append(a.Rails, Rail{RailOffer: o})
		}
	}
	for _, f := range lastingFaults(results) {
		// Until a quote without it is confirmed, the rail is still on offer.
		if rail := a.rail(f.Network, f.Method); rail.PayTo == "" {
			rail.faults = append(rail.faults, f.Code)
		}
	}
	for _, r := range results {
		// A call that failed and cost nothing says nothing of the price.
		if r.ShareTaken != nil && (r.PayTo != "" || r.Delivered != nil && *r.Delivered) {
			rail := a.rail(r.Network, r.Method)
			rail.shares = append(rail.shares, *r.ShareTaken)
		}
		if r.Delivered != nil {
			a.rail(r.Network, r.Method).add(r)
			a.Passed = a.Passed || *r.Delivered
		}
	}
	for i := range a.Rails {
		a.Rails[i].noteMissingAccount(results)
	}
	a.shareAlarms(results)
	return a
}

// rail adds it if it is new.
func (a *Assessment) rail(network, method string) *Rail {
	rail := scorecard.RailOffer{Network: network, Method: cmp.Or(method, eip3009)}
	if i := slices.IndexFunc(a.Rails, func(r Rail) bool { return sameRail(r.RailOffer, rail) }); i >= 0 {
		return &a.Rails[i]
	}
	builtIn, _ := rails.Find(network)
	rail.Asset = builtIn.Asset
	rail.Decimals = cmp.Or(builtIn.Decimals, money.LeastDecimals)
	a.Rails = append(a.Rails, Rail{RailOffer: rail})
	return &a.Rails[len(a.Rails)-1]
}

// noteMissingAccount needs only one call, since the chain proves it. It holds until the seller names another payee, or is paid.
func (r *Rail) noteMissingAccount(results []Result) {
	payee := r.last.NoAccount
	paidSince := func(later Result) bool {
		return later.At.After(r.last.At) && later.Network == r.Network && later.PayTo != ""
	}
	if payee != "" && (payee == r.PayTo || r.PayeeRotates) && !slices.ContainsFunc(results, paidSince) {
		r.noAccount = true
	}
}

// paidPayees leaves out a payment for a call that failed, which vouches for nobody.
func paidPayees(results []Result) []string {
	payees := []string{}
	for _, r := range slices.Backward(results) {
		if len(payees) == mostPaidPayees || results[len(results)-1].At.Sub(r.At) >= paidWithin {
			break
		}
		if r.PayTo != "" && (r.Delivered == nil || *r.Delivered) && !slices.Contains(payees, r.PayTo) {
			payees = append(payees, r.PayTo)
		}
	}
	return payees
}

// allUnseen passes over every call that neither passed nor was unseen, so that a seller can't break the run by failing one.
func allUnseen(results []Result) bool {
	var unseen int
	for _, r := range slices.Backward(results) {
		if r.Delivered != nil && *r.Delivered {
			break
		}
		if r.Unseen {
			unseen++
		}
	}
	return unseen >= unseenCalls
}
