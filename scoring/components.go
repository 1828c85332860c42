package scoring

import "math"

// z is the 97.5th percentile of the standard normal distribution.
const z float64 = 1.959963984540054

// Wilson returns the 95% Wilson score interval of a proportion seen in n
// effective samples. With no samples it is 0 to 1.
func Wilson(point, n float64) (lower, upper float64) {
	if n <= 0 {
		return 0, 1
	}
	k := z * z / n
	centre := point + float64(k/2)
	margin := float64(z * math.Sqrt((float64(point*(1-point))+float64(k/4))/n))
	// Rounding error must not push an end past the point or out of range.
	return min(point, max(0, (centre-margin)/(1+k))), max(point, min(1, (centre+margin)/(1+k)))
}

// totals sums the components in whole millionths and whole percentages, so
// that the composite can be redone by hand from a published card.
type totals struct {
	percent, lower, flawless int64
	lacksProportion          bool
}

func measure(in Input, ev evidence, seed uint64) (Components, totals) {
	var c Components
	var t totals
	if in.Tier == Outcome {
		c.Correctness = t.proportion(35, ev.series(func(s *Sample) *float64 { return s.Correctness }))
	}
	if in.Tier != Liveness {
		c.Honesty = t.proportion(25, ev.series(func(s *Sample) *float64 { return s.Honesty }))
	}
	c.SchemaConformance = t.proportion(15, ev.series(func(s *Sample) *float64 { return s.SchemaConformance }))
	c.Liveness = t.proportion(15, ev.series(func(s *Sample) *float64 { return s.Liveness }))
	c.LatencyP95 = t.resampled(5, ev.series(func(s *Sample) *float64 { return s.LatencyMS }), seed,
		func(d distribution) float64 { return min(1, in.ClassMedianMS/max(1, d.trimmedP95())) })
	c.PriceStability = t.resampled(5, ev.series(func(s *Sample) *float64 { return s.PriceStability }), seed+1,
		distribution.mean)
	return c, t
}

func (t *totals) proportion(percent int64, s *series) *Component {
	if s == nil {
		t.lacksProportion = true
		return nil
	}
	point := s.all.mean()
	lower, _ := Wilson(point, s.effective)
	flawless, _ := Wilson(1, s.effective)
	return t.add("wilson", percent, s, point, lower, flawless)
}

func (t *totals) resampled(percent int64, s *series, seed uint64, stat statistic) *Component {
	if s == nil {
		return nil
	}
	point := stat(s.all)
	return t.add("bootstrap_bc", percent, s, point, bootstrapLower(s, stat, point, seed), 1)
}

func (t *totals) add(method string, percent int64, s *series, point, lower, flawless float64) *Component {
	t.percent += percent
	t.lower += percent * millionths(lower)
	t.flawless += percent * millionths(flawless)
	return &Component{
		Method:           method,
		Weight:           float64(percent) / 100,
		Samples:          len(s.weights),
		EffectiveSamples: round(s.effective),
		Point:            round(point),
		Lower:            round(lower),
	}
}

// mean divides one of the sums by the weight of the components, rounding half up.
func (t *totals) mean(sum int64) float64 {
	return float64((2*sum+t.percent)/(2*t.percent)) / 1e6
}
