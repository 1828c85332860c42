package check

import (
	"cmp"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

const whyPrivate = "It has no grade, and we publish nothing of it, because we know of it only from buyers' questions."

// matchPrivate fills in an empty match with the terms that a lookup found for this very URL, and reports whether there are any.
func matchPrivate(q question, m *standings.Match) bool {
	method, quote, found := m.Lookup.Quote(q.route, q.anyMethod)
	if !found {
		return false
	}
	m.Method, m.URL = method, q.route.URL
	m.CapabilityID = new(capability.Address{Method: method, URL: m.URL}.ID())
	own := []scorecard.Finding{}
	for _, code := range quote.Defects {
		own = append(own, scorecard.Finding{Defect: code, Says: findings.TermsDefects.Get(code).Say()})
	}
	m.Defects = standings.WithDefects(own, m.Defects)
	if quote.Amount != "" {
		for _, offer := range append([]lookups.Offer{quote.Offer}, quote.Others...) {
			m.Rails = append(m.Rails, scorecard.Rail{RailOffer: offerOf(offer), Defects: own})
		}
	}
	return true
}

func offerOf(quote lookups.Offer) scorecard.RailOffer {
	offer := scorecard.RailOffer{
		Network: quote.Network, Method: cmp.Or(quote.Method, "eip3009"), Asset: quote.Asset,
		Decimals: cmp.Or(quote.Decimals, money.LeastDecimals), PayTo: quote.PayTo, Atomic: quote.Amount,
	}
	// A quote that was stored with no network is in one of the first tokens, which are on one network each.
	for _, r := range rails.All() {
		if offer.Network == "" && rails.Fold(r.Asset) == rails.Fold(quote.Asset) {
			offer.Network = r.Network
		}
	}
	return offer
}
