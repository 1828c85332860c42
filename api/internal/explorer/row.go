package explorer

import (
	"fmt"
	"slices"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

type row struct {
	standings.Row
	// network is the one that the list is filtered by, if any.
	network string
}

// Network is that of the price that is shown, and is empty for a listing's price.
func (r row) Network() string {
	if offers := r.OffersOn(r.network); len(offers) > 0 {
		return offers[0].Network
	}
	return ""
}

// Caution names the networks on which it has a defect, if Alert does not.
func (r row) Caution() string {
	if len(r.Defects) > 0 {
		return ""
	}
	return nameNetworks(r.BrokenOn())
}

// Alert is the few words that must be read before its grade, or is empty.
func (r row) Alert() string {
	return alert(r.Endpoint, standings.Grade{Tier: r.MainTier, Band: r.MainBand}, r.Tier)
}

// alert is for a grade of the tier that is shown, when other facts outweigh it.
func alert(e standings.Endpoint, main standings.Grade, shown scoring.Tier) string {
	switch {
	case isBrokenInPart(e) && len(e.Defects) > 0:
		return "do not pay on " + nameNetworks(e.BrokenOn())
	case len(e.Defects) > 0:
		return "do not pay"
	case isRetired(e):
		return string(e.Status)
	case failsUnpaid(e.Warnings), shown != main.Tier && main.Tier != scoring.Liveness && isPoor(main.Band):
		return "paid calls failed"
	}
	return ""
}

func isPoor(b scoring.Band) bool { return b == scoring.D || b == scoring.F }

func isRetired(e standings.Endpoint) bool {
	return e.Status == catalog.Retired || e.Status == catalog.Delisted
}

// failsUnpaid reports whether an endpoint's only card hides that paid calls have failed.
func failsUnpaid(warnings []scorecard.Finding) bool {
	return slices.ContainsFunc(warnings, func(f scorecard.Finding) bool { return f.Defect == scorecard.PaidCallsFailed })
}

// Lacks says in a few words how far off a grade is.
func (r row) Lacks() string {
	if slices.Contains(r.Flags, scoring.FlagOutcomeUnseen) {
		return "results unseen"
	}
	if r.SampleCount < samplesForGrade {
		return fmt.Sprintf("%d of %d samples", r.SampleCount, samplesForGrade)
	}
	return "too recent"
}
