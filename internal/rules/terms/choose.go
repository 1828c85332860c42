package terms

import (
	"cmp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
)

const (
	usualDecimals = 6
	mostDecimals  = 18
)

// Rail is what a reply offers on one network by one method.
type Rail struct {
	// Offer is the cheapest there that can be paid, or else the first.
	Offer
	// Defects are those of its offers. The faults of the reply as a whole are not repeated.
	Defects []Defect `json:"defects"`
}

// An offer's rank is how widely it is understood. Where nobody has chosen, the lowest that can be paid is shown.
const (
	firstNetworks = iota // EIP-3009, on the networks of the first verifier version
	laterNetworks
	otherMethods
)

func (o Offer) rank() int {
	if o.Method != rails.EIP3009 {
		return otherMethods
	}
	if _, first := First.find(o.Network); !first {
		return laterNetworks
	}
	return firstNetworks
}

// OnMainRail reports whether the offer is paid by EIP-3009 on one of the networks that every verifier version reads.
func (o Offer) OnMainRail() bool { return o.rank() == firstNetworks }

// HasMoreUsual reports whether the reply can also be paid in a way that more buyers have than this offer's:
// on one of these networks, or on a main rail. A test network is no way to pay for a buyer on a real one.
func (r Reading) HasMoreUsual(o Offer, networks []string) bool {
	rules := cmp.Or(r.rules, Current)
	own, _ := rules.find(o.Network)
	return slices.ContainsFunc(r.Rails, func(other Rail) bool {
		on, _ := rules.find(other.Network)
		return other.Payable && other.rank() < o.rank() && (own.test || !on.test) &&
			(other.OnMainRail() || slices.Contains(networks, other.Network))
	})
}

func (rules *Rules) byRail(offers []judged) (all []Rail) {
	for _, o := range offers {
		if !o.candidate && o.Method == "" {
			continue
		}
		i := slices.IndexFunc(all, func(r Rail) bool { return r.Network == o.Network && r.Method == o.Method })
		if i < 0 {
			i, all = len(all), append(all, Rail{Offer: o.Offer, Defects: []Defect{}})
		}
		if o.Payable && (!all[i].Payable || rules.beats(o.Offer, all[i].Offer)) {
			all[i].Offer = o.Offer
		}
		for _, d := range o.defects {
			all[i].Defects = withDefect(all[i].Defects, d)
		}
	}
	return all
}

// showOffers fills in Offers and Defects, up to the lowest rank at which an offer can be paid.
func (r *Reading) showOffers(offers []judged) {
	shown := otherMethods
	for _, o := range offers {
		if o.Payable {
			shown = min(shown, o.rank())
		}
	}
	for _, o := range offers {
		if o.candidate && o.rank() > shown {
			o.Payable, o.Skipped, o.defects = false, "it is on another rail, which is listed apart", nil
		}
		for _, d := range o.defects {
			r.raise(d)
		}
		r.Offers = append(r.Offers, o.Offer)
	}
	if !slices.ContainsFunc(offers, func(o judged) bool { return o.candidate }) {
		r.raise(defect(NoSupportedRail, "No offer can be paid by this prober. In the first, %s.", r.Offers[0].Skipped))
	}
}

// Rail returns the cheapest payable offer on these networks, the first listed on
// a tie. With none named, every built-in network is allowed. An EIP-3009 offer comes before
// any other, and one on Base, Polygon, Avalanche or Arbitrum before one on another network. After that,
// a test network is chosen only when no real one can be paid, since their prices do not compare.
func (r Reading) Rail(networks ...string) (Offer, bool) { return r.RailBy("", networks...) }

// RailBy is Rail for one method of paying. With no method, it is Rail.
func (r Reading) RailBy(method string, networks ...string) (Offer, bool) {
	rules := cmp.Or(r.rules, Current)
	offers := slices.Clone(r.Offers)
	for _, rail := range r.Rails {
		offers = append(offers, rail.Offer)
	}
	var best Offer
	for _, o := range offers {
		allowed := len(networks) == 0 || slices.ContainsFunc(networks, func(n string) bool { return rules.caip2(n) == o.Network })
		if o.Payable && allowed && (method == "" || o.Method == method) && (!best.Payable || rules.beats(o, best)) {
			best = o
		}
	}
	return best, best.Payable
}

// Payable returns the offer on each rail that can be paid. A network's rails are together, and the networks are in Rail's order.
func (r Reading) Payable() (offers []Offer) {
	left := slices.DeleteFunc(slices.Clone(r.Rails), func(rail Rail) bool { return !rail.Payable })
	for len(left) > 0 {
		var networks []string
		for _, rail := range left {
			networks = append(networks, rail.Network)
		}
		best, _ := r.Rail(networks...)
		offers = append(offers, best)
		for _, rail := range left {
			if rail.Network == best.Network && rail.Method != best.Method {
				offers = append(offers, rail.Offer)
			}
		}
		left = slices.DeleteFunc(left, func(rail Rail) bool { return rail.Network == best.Network })
	}
	return offers
}

func (rules *Rules) beats(o, other Offer) bool {
	if o.rank() != other.rank() {
		return o.rank() < other.rank()
	}
	ours, _ := rules.find(o.Network)
	theirs, _ := rules.find(other.Network)
	if ours.test != theirs.test {
		return theirs.test
	}
	return lessDigits(o.finestAmount(), other.finestAmount())
}

// finestAmount is the amount as a token with the most decimals would have it, so that any two compare.
func (o Offer) finestAmount() string {
	return o.Amount + strings.Repeat("0", mostDecimals-cmp.Or(o.Decimals, usualDecimals))
}

// Named returns those of these networks on which the reply has an offer.
func (r Reading) Named(networks []Network) (named []Network) {
	for _, n := range networks {
		if slices.ContainsFunc(r.Offers, func(o Offer) bool { return o.Network == n.Network }) {
			named = append(named, n)
		}
	}
	return named
}
