package byrail

import (
	"cmp"
	"slices"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
	"github.com/teppi/teppi/scorecard"
)

const (
	// eip3009 is the name that buyers are given for the method that probe results leave out.
	eip3009 = "eip3009"
	// lastQuotes is how many 402s are compared.
	lastQuotes = 5
	// A payee rotates if the last 402s name this many different ones. If there are fewer 402s, all must differ, and be three at least.
	rotatingPayees, leastPayees = 4, 3
)

// Terms is what the reply to one unpaid request says of each rail.
type Terms struct {
	// Offers are those that can be paid. A network's rails are together, and the most usual comes first.
	Offers []scorecard.RailOffer `json:"offers"`
	Faults []Fault               `json:"faults,omitempty"`
	// Unusable are the networks of Offers on which the probe was not free to pay.
	Unusable []string `json:"unusable,omitempty"`
}

// Fault is a defect in the terms that is the seller's doing, and leaves nothing to pay on one rail.
type Fault struct {
	Network string `json:"network"`
	Method  string `json:"method"`
	Code    string `json:"code"`
}

// Equal reports whether two replies say the same.
func (t Terms) Equal(other Terms) bool {
	return slices.Equal(t.Offers, other.Offers) && slices.Equal(t.Faults, other.Faults) && slices.Equal(t.Unusable, other.Unusable)
}

// Quote is what one unpaid request was offered.
type Quote struct {
	// Result is its index among the probe results.
	Result int
	Offers []scorecard.RailOffer
}

// ResponseOf names the stored reply that TermsOf needs. It is empty if there was none.
func ResponseOf(e *judge.Entry) string {
	return e.Observed.Handshake[len(e.Observed.Handshake)-1].ResponseHash
}

// TermsOf reads an unpaid request's reply, whatever our budget and our RPC providers. If that is withheld, only the chosen offer is known.
// A record of real money leaves out the test networks, and one of test money the real ones.
func TermsOf(e *judge.Entry, response []byte) Terms {
	ending := e.Observed.Handshake[len(e.Observed.Handshake)-1].Ending
	reading, _ := judge.ReadTermsWith(e.Observed.Described, ending, response)
	reading.Rails = slices.DeleteFunc(reading.Rails, func(r terms.Rail) bool { return isOtherMoney(e.Observed, r.Network) })
	var t Terms
	for _, o := range reading.Payable() {
		t.Offers = append(t.Offers, offerOf(o))
		if usable := e.Observed.Networks; len(usable) > 0 && !slices.Contains(usable, o.Network) {
			t.Unusable = append(t.Unusable, o.Network)
		}
	}
	if o := e.Offer; t.Offers == nil && o != nil {
		chosen := terms.Offer{Network: o.Network, Method: o.Method, Asset: o.Asset, Decimals: o.Decimals, PayTo: o.PayTo, Amount: *e.Quote}
		t.Offers = append(t.Offers, offerOf(chosen))
	}
	for _, r := range reading.Rails {
		for _, d := range r.Defects {
			if !r.Payable && d.SellersFault && d.Blocks != terms.BlocksNone {
				t.Faults = append(t.Faults, Fault{r.Network, r.Method, d.Code})
			}
		}
	}
	return t
}

// isOtherMoney reports whether a network is a test one and the probe's were real, or the reverse.
func isOtherMoney(o judge.Observation, network string) bool {
	test, known := isTest(o.Described, network)
	return known && slices.ContainsFunc(o.Networks, func(ours string) bool {
		oursIsTest, oursIsKnown := isTest(o.Described, ours)
		return oursIsKnown && oursIsTest != test
	})
}

func isTest(described []terms.Network, network string) (test, known bool) {
	if i := slices.IndexFunc(described, func(n terms.Network) bool { return n.Network == network }); i >= 0 {
		return described[i].Test, true
	}
	builtIn, known := rails.Find(network)
	return builtIn.Test, known
}

func offerOf(o terms.Offer) scorecard.RailOffer {
	return scorecard.RailOffer{
		Network: o.Network, Method: cmp.Or(o.Method, eip3009), Asset: o.Asset, Decimals: cmp.Or(o.Decimals, money.LeastDecimals),
		PayTo: rails.Fold(o.PayTo), Atomic: o.Amount,
	}
}

// Quoting returns the indexes of the unpaid requests whose Terms Assess reads, the newest first. They are the last few, and
// the last few at which a price was found, so that while a seller is down the last offer that it made stands.
func Quoting(results []Result) (indexes []int) {
	var unpaid, priced int
	since := Since(results)
	for i, r := range slices.Backward(results) {
		if !r.At.After(since) {
			break
		}
		if !r.Unpaid {
			continue
		}
		if unpaid < lastQuotes || r.Priced && priced < lastQuotes {
			indexes = append(indexes, i)
		}
		unpaid++
		if r.Priced {
			priced++
		}
	}
	return indexes
}

// lastingFaults are those of the newest unpaid request, on the rails that had a fault in the one before too.
func lastingFaults(results []Result) []Fault {
	newest := Quoting(results)
	if len(newest) < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(results[newest[0]].Faults), func(f Fault) bool {
		return !slices.ContainsFunc(results[newest[1]].Faults, func(was Fault) bool { return was.Network == f.Network && was.Method == f.Method })
	})
}

// confirmedQuotes has the newest first. A change that only one extra probe has seen is left out until another confirms it.
func confirmedQuotes(results []Result) (confirmed []Quote) {
	var all []Quote
	for _, i := range Quoting(results) {
		if offers := results[i].Offers; len(offers) > 0 && len(all) < lastQuotes {
			all = append(all, Quote{i, slices.Clone(offers)})
		}
	}
	for _, q := range all {
		for i, o := range q.Offers {
			q.Offers[i].PayeeRotates = rotates(all, o)
		}
	}
	for i, q := range all {
		alike := func(j int) bool {
			return j >= 0 && j < len(all) && slices.EqualFunc(all[j].Offers, q.Offers, sameTerms)
		}
		if trigger := results[q.Result].Trigger; trigger.Graded() || trigger == judge.AfterImport || alike(i-1) || alike(i+1) {
			confirmed = append(confirmed, q)
		}
	}
	// Terms that differ every time must not leave buyers with nothing to compare.
	if confirmed == nil {
		return all[:min(1, len(all))]
	}
	return confirmed
}

// showUsable moves to the front the first EIP-3009 offer on a network that Teppi uses, since that offer is the one it tests.
// A network counts if any of the quotes could be paid there, or a call was, so that a spent budget changes nothing.
func showUsable(quotes []Quote, results []Result) {
	if len(quotes) == 0 {
		return
	}
	offers := quotes[0].Offers
	i := slices.IndexFunc(offers, func(o scorecard.RailOffer) bool {
		usable := func(q Quote) bool {
			_, offered := q.On(o)
			return offered && !slices.Contains(results[q.Result].Unusable, o.Network)
		}
		paid := func(r Result) bool { return r.Network == o.Network && r.At.After(Since(results)) }
		return o.Method == eip3009 && (slices.ContainsFunc(quotes, usable) || slices.ContainsFunc(results, paid))
	})
	if i > 0 {
		quotes[0].Offers = slices.Concat(offers[i:i+1], offers[:i], offers[i+1:])
	}
}

// rotates asks for more than two changes from a seller whose payee was steady, so that whoever takes one over is not soon excused.
func rotates(quotes []Quote, rail scorecard.RailOffer) bool {
	var offered int
	payees := map[string]bool{}
	for _, q := range quotes {
		if o, found := q.On(rail); found {
			offered++
			payees[o.PayTo] = true
		}
	}
	return len(payees) >= max(leastPayees, min(offered, rotatingPayees))
}

// On returns the quote's offer on the same rail as another offer.
func (q Quote) On(rail scorecard.RailOffer) (offer scorecard.RailOffer, found bool) {
	i := slices.IndexFunc(q.Offers, func(o scorecard.RailOffer) bool { return sameRail(o, rail) })
	if i < 0 {
		return offer, false
	}
	return q.Offers[i], true
}

// sameRail need not compare assets, since one token is paid on each network.
func sameRail(a, b scorecard.RailOffer) bool { return a.Network == b.Network && a.Method == b.Method }

func sameTerms(a, b scorecard.RailOffer) bool {
	return sameRail(a, b) && a.Atomic == b.Atomic && (a.PayTo == b.PayTo || a.PayeeRotates)
}
