package terms

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/rails"
)

// deal is what two copies of an offer must agree on.
type deal struct {
	scheme, network, asset, amount, payTo string
}

func (r *Reading) compareCopies(header, body envelope) {
	if len(header.accepts) == maxOffers || len(body.accepts) == maxOffers {
		return // the part not read may hold the match
	}
	inHeader := r.rules.deals(header)
	inBody := r.rules.deals(body)
	if d, ok := firstAbsent(inBody, inHeader); ok {
		r.raise(d.onlyIn("body"))
	}
	// v1 cannot express every v2 offer, so its copy may be shorter.
	if d, ok := firstAbsent(inHeader, inBody); ok && header.version <= body.version {
		r.raise(d.onlyIn("header"))
	}
}

func (rules *Rules) deals(e envelope) (all []deal) {
	for _, offer := range e.accepts {
		if !offer.IsObject() {
			continue
		}
		amount, _ := amountOf(offer, e.version)
		all = append(all, deal{
			offer.Get("scheme").String(), rules.caip2(offer.Get("network").String()),
			foldAddress(offer.Get("asset").String()), trimZeros(amount.String()), foldAddress(offer.Get("payTo").String()),
		})
	}
	return all
}

func firstAbsent(these, from []deal) (deal, bool) {
	i := slices.IndexFunc(these, func(d deal) bool {
		return !slices.ContainsFunc(from, func(other deal) bool { return same(d, other) })
	})
	if i < 0 {
		return deal{}, false
	}
	return these[i], true
}

func same(d, other deal) bool {
	return d.amount == other.amount && d.payTo == other.payTo && d.asset == other.asset && d.scheme == other.scheme &&
		(d.network == other.network || mayName(d.network, other.network) || mayName(other.network, d.network))
}

func (d deal) onlyIn(place string) Defect {
	return defect(HeaderBodyMismatch, "Only the %s offers %s on %s for %s of %s, paid to %s.",
		place, quote(d.scheme), quote(d.network), quote(d.amount), quote(d.asset), quote(d.payTo))
}

// foldAddress leaves other chains' addresses alone, as their case matters.
func foldAddress(s string) string {
	if rails.EVMFamily.IsAddress(s) {
		return strings.ToLower(s)
	}
	return s
}
