package scoring

import (
	"math"
	"slices"
)

// allowForUnseen lowers the figures of the seen samples to what they would be if every
// unseen call had gone as badly as a call can, so that hiding an outcome never pays.
// Only the lower bounds move: a point is what was observed, and accuses nobody.
//
// Since the worst case is no proof, it gives no D or F that seen failures do not give.
// The card is then unrated. The result says whether the unseen calls decided the band.
func (f *Figures) allowForUnseen(in Input, ev evidence, seed uint64) bool {
	worst := ev
	worst.samples = slices.Clone(ev.samples)
	for i, s := range ev.samples {
		if s.Unseen && in.Tier != Liveness {
			f.UnseenCount++
			worst.samples[i] = atItsWorst(*s)
		}
	}
	if f.UnseenCount == 0 || f.Band == Unrated {
		return f.UnseenCount > 0
	}
	bounds, _ := measure(in, worst, seed)
	lowered, composite := f.Components.noHigherThan(bounds)
	seenBand, band := f.Band, BandOf(composite)
	if isBad(band) && (!isBad(seenBand) || !f.Components.showFailure()) {
		f.Band, f.Composite, f.Ceiling = Unrated, nil, nil
		return true
	}
	f.Components, f.Composite, f.Band = lowered, &composite, band
	return band != seenBand
}

func atItsWorst(s Sample) *Sample {
	zero := new(0.0)
	s.Correctness = zero
	s.Honesty = zero
	s.SchemaConformance = zero
	s.Liveness = zero
	s.LatencyMS = new(math.MaxFloat64)
	return &s
}

func isBad(b Band) bool { return b == D || b == F }

// showFailure reports whether any seen sample fell short in a proportion.
func (c Components) showFailure() bool {
	return slices.ContainsFunc([]*Component{c.Correctness, c.Honesty, c.SchemaConformance, c.Liveness}, func(part *Component) bool {
		return part != nil && part.Point < 1
	})
}

// noHigherThan takes the smaller lower bound of each component, and returns their composite.
func (c Components) noHigherThan(bounds Components) (Components, float64) {
	var t totals
	lesser := func(seen, bound *Component) *Component {
		if bound == nil {
			return nil
		}
		part := *bound
		if seen != nil {
			part = *seen
			part.Lower = min(seen.Lower, bound.Lower)
		}
		percent := int64(math.Round(part.Weight * 100))
		t.percent += percent
		t.lower += percent * millionths(part.Lower)
		return &part
	}
	lowered := Components{
		Correctness:       lesser(c.Correctness, bounds.Correctness),
		Honesty:           lesser(c.Honesty, bounds.Honesty),
		SchemaConformance: lesser(c.SchemaConformance, bounds.SchemaConformance),
		Liveness:          lesser(c.Liveness, bounds.Liveness),
		LatencyP95:        lesser(c.LatencyP95, bounds.LatencyP95),
		PriceStability:    lesser(c.PriceStability, bounds.PriceStability),
	}
	return lowered, t.mean(t.lower)
}
