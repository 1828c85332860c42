package bundle

import (
	"fmt"

	"github.com/teppi/teppi/assay/internal/suite"
)

// Omissions is what a host kept out of its total by not answering. The chain does not show it.
type Omissions struct {
	Refusals []Refusal `json:"refusals,omitempty"`
	Gaps     []Gap     `json:"gaps,omitempty"`
}

// Gap is a kind of case that went mostly unanswered, with no proof of a refusal. The
// cause may be our key, credit or network, so the host is neither accused nor passed.
type Gap struct {
	Kind string `json:"kind"`
	// Of the cases that the reference answered, the host answered Answered.
	Answered int `json:"answered"`
	Of       int `json:"of"`
}

func omissions(cases *suite.Suite, host, reference []Line) Omissions {
	o := Omissions{Refusals: Refusals(cases, host, reference)}
	kinds, _ := rejections(kindsOf(cases), host, reference, Line.Missed)
	for _, k := range kinds {
		if 2*k.Refused > k.Of && !includes(o.Refusals, k.Kind) {
			o.Gaps = append(o.Gaps, Gap{Kind: k.Kind, Answered: k.Of - k.Refused, Of: k.Of})
		}
	}
	return o
}

// Refused names the first few kinds that the host refuses.
func (o Omissions) Refused() string {
	var names []string
	for _, refusal := range o.Refusals {
		names = append(names, refusal.Kind)
	}
	return firstFew(names)
}

// Untested names the first few gaps, with how many of their cases were answered.
func (o Omissions) Untested() string {
	var gaps []string
	for _, gap := range o.Gaps {
		gaps = append(gaps, fmt.Sprintf("%s (%d of %d)", gap.Kind, gap.Answered, gap.Of))
	}
	return firstFew(gaps)
}
