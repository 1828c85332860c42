package standings

import (
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/scorecard"
)

// ByNetwork is the part of an endpoint's advice that depends on where a buyer pays. Its fields are the columns of those names.
type ByNetwork struct {
	// Defects are for a buyer who names no network, and DefectsElsewhere for one on a network that none of Rails is on.
	Defects, DefectsElsewhere []scorecard.Finding
	Rails                     []scorecard.Rail
}

// OfferOn returns the observed offer on a network, which is a CAIP-2 id, or empty for any.
func (b ByNetwork) OfferOn(network string) (offer scorecard.RailOffer, found bool) {
	for _, r := range b.Rails {
		if r.PayTo != "" && (network == "" || r.Network == network) {
			return r.RailOffer, true
		}
	}
	return offer, false
}

// DefectsOn returns the defects for a buyer on a network: those of its rails that are on offer or, if none is, of the rest.
func (b ByNetwork) DefectsOn(network string) []scorecard.Finding {
	if network == "" {
		return b.Defects
	}
	if !slices.ContainsFunc(b.Rails, func(r scorecard.Rail) bool { return r.Network == network }) {
		return b.DefectsElsewhere
	}
	_, offered := b.OfferOn(network)
	defects := []scorecard.Finding{}
	for _, r := range b.Rails {
		if r.Network == network && (r.PayTo != "") == offered {
			defects = WithDefects(defects, r.Defects)
		}
	}
	return defects
}

// WithDefects adds to a list of defects those whose codes it lacks. The gravest stays last.
func WithDefects(defects, more []scorecard.Finding) []scorecard.Finding {
	all := slices.Clone(defects)
	for _, d := range more {
		if !slices.ContainsFunc(all, func(have scorecard.Finding) bool { return have.Defect == d.Defect }) {
			all = append(all, d)
		}
	}
	gravity := func(f scorecard.Finding) int {
		return slices.Index([]string{findings.NotDelivering, findings.KeptMoney}, f.Defect)
	}
	slices.SortStableFunc(all, func(a, b scorecard.Finding) int { return gravity(a) - gravity(b) })
	return all
}
