package alarm

import (
	"slices"

	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Defects returns the codes of an endpoint's current defects, from its two newest
// unpaid requests, the newest first, and from what its paid calls show.
func Defects(unpaid []judge.Entry, s State) []string {
	codes := []string{}
	if len(unpaid) >= 2 && slices.ContainsFunc(unpaid[1].Defects, bars) {
		for _, d := range unpaid[0].Defects {
			if bars(d) {
				codes = append(codes, d.Code)
			}
		}
	}
	if s.Failing.Raised {
		codes = append(codes, findings.NotDelivering)
	}
	if s.Keeping.Raised {
		codes = append(codes, findings.KeptMoney)
	}
	return codes
}

func bars(d judge.Defect) bool { return d.Blocking && d.SellersFault }
