package lookups

import (
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
	"github.com/teppi/teppi/internal/rules/terms"
)

// Offer is what a 402 asks on one rail. PayTo is in lower case if it is hex, and the rest is as in a probe result.
type Offer struct {
	PayTo    string `json:"pay_to"`
	Asset    string `json:"asset"`
	Amount   string `json:"amount"`
	Network  string `json:"network,omitempty"`
	Method   string `json:"method,omitempty"`
	Decimals int    `json:"decimals,omitempty"`
}

// Quote is all that is kept of a private URL's 402.
type Quote struct {
	// Offer is the one that is shown. It is empty if the seller has made none that Teppi can pay.
	Offer
	// Others are those on its other rails.
	Others []Offer `json:"others,omitempty"`
	// Blocked means that the seller's own fault kept the last 402 from being paid.
	Blocked bool `json:"blocked"`
	// Defects are the codes of such faults, once two replies in a row have had one.
	Defects []string `json:"defects"`
}

// after returns the quote once it has taken in a reply that had terms.
func (q Quote) after(reading terms.Reading) Quote {
	var offers []Offer
	for _, o := range reading.Payable() {
		offers = append(offers, Offer{rails.Fold(o.PayTo), o.Asset, o.Amount, o.Network, o.Method, o.Decimals})
	}
	if len(offers) > 0 {
		return Quote{Offer: offers[0], Others: offers[1:]}
	}
	var faults []string
	for _, d := range reading.Defects {
		if d.SellersFault && d.Blocks != terms.BlocksNone {
			faults = append(faults, d.Code)
		}
	}
	q.Defects = nil
	if q.Blocked {
		q.Defects = faults
	}
	q.Blocked = len(faults) > 0
	return q
}

// publicRoute returns the address under which a 402 declares its endpoint for discovery, if it does.
func publicRoute(address capability.Address, reading terms.Reading) (route capability.Address, declared bool) {
	bazaar := loose.Parse(reading.Extensions).Get("bazaar")
	v1 := loose.Parse(reading.Input.Fields)
	says := func(v loose.Value, word string) bool { return string(v.Get("discoverable").Raw()) == word }
	switch {
	case says(bazaar, "false"), says(bazaar.Get("info", "input"), "false"), says(v1, "false"):
		return route, false
	case !bazaar.IsObject() || bazaar.Empty():
		// The official v1 middleware says "discoverable: true" unless told otherwise, and gives no template, so that declares nothing.
		return route, false
	case reading.RouteTemplate == "" && !bazaar.Get("routeTemplate").Present():
		return address, true
	}
	// The path holds the buyer's values, so it stays private if the template can't stand in for it.
	route, err := capability.Parse(address.Method, address.Origin()+reading.RouteTemplate)
	return route, err == nil && route.Covers(address) && !route.HasWildcard()
}
