// Package scoring turns judged samples into the figures on a card.
//
// It does no I/O and reads no clock. The same samples, in any order, give the
// same figures on every processor: each product that feeds a sum is wrapped in
// float64(), which forbids a fused multiply-add, and no figure depends on the
// last bits of a library function.
//
// After trimming, "p95" is the 90.5th percentile of all calls. A bootstrap
// cannot see past its sample, so on thin evidence the latency bound holds less
// often than 95% of the time.
package scoring

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// WeightsVersion names the weights and arithmetic of this package. With no unseen
// sample, its figures are those of version 2026.09.2.
const WeightsVersion = "2026.12.2"

const (
	// Span is how far back from AsOf a sample still counts.
	Span = 180 * day
	// StaleAfter is how long a card stays fresh after its last counted sample.
	StaleAfter = 14 * day
)

const (
	day          = 24 * time.Hour
	minSamples   = 30
	minWindow    = 14 * day
	lowDiversity = 0.25
)

// ErrNoSamples means that no sample lies in the Span that ends at AsOf.
var ErrNoSamples = errors.New("no sample lies in the 180 days up to as_of")

// Score computes a card's figures. A repeated id or a value out of range is an
// error even in a sample too old to count.
func Score(in Input) (Figures, error) {
	if err := in.check(); err != nil {
		return Figures{}, err
	}
	samples := inSpan(in.AsOf, in.Samples)
	if len(samples) == 0 {
		return Figures{}, ErrNoSamples
	}
	ev := weigh(samples)
	window := Window{samples[0].At.UTC(), samples[len(samples)-1].At.UTC()}
	seed := bootstrapSeed(in.CapabilityID, window)
	components, totals := measure(in, ev, seed)
	counted := countedTimes(in.Tier, samples)

	f := Figures{
		Band:          Unrated,
		SampleCount:   len(counted),
		Window:        window,
		BootstrapSeed: fmt.Sprintf("%016x", seed),
		Diversity:     round(ev.diversity()),
		Components:    components,
	}
	if len(counted) >= minSamples && counted[len(counted)-1].Sub(counted[0]) >= minWindow && !totals.lacksProportion {
		f.Composite = new(totals.mean(totals.lower))
		f.Ceiling = new(totals.mean(totals.flawless))
		f.Band = BandOf(*f.Composite)
	}
	decidedByUnseen := f.allowForUnseen(in, ev, seed)
	f.Flags = flags(f, in.AsOf, counted, decidedByUnseen)
	return f, nil
}

// countedTimes leaves out, on a paid tier, the draws at which nothing was paid for.
func countedTimes(tier Tier, samples []*Sample) []time.Time {
	times := make([]time.Time, 0, len(samples))
	for _, s := range samples {
		if tier == Liveness || s.Honesty != nil {
			times = append(times, s.At)
		}
	}
	return times
}

func flags(f Figures, asOf time.Time, counted []time.Time, decidedByUnseen bool) []string {
	raised := []string{}
	if f.Band != Unrated && f.Band != A && f.Band == BandOf(*f.Ceiling) {
		raised = append(raised, FlagEvidenceLimited)
	}
	if f.Diversity <= lowDiversity {
		raised = append(raised, FlagLowDiversity)
	}
	if decidedByUnseen {
		raised = append(raised, FlagOutcomeUnseen)
	}
	if len(counted) == 0 || asOf.Sub(counted[len(counted)-1]) > StaleAfter {
		raised = append(raised, FlagStale)
	}
	return raised
}

// TrimmedP95 returns the latency that Score compares with the class median, or
// false if no sample in the Span has a latency. It does not check the samples.
func TrimmedP95(asOf time.Time, samples []Sample) (ms float64, ok bool) {
	s := weigh(inSpan(asOf, samples)).series(func(s *Sample) *float64 { return s.LatencyMS })
	if s == nil {
		return 0, false
	}
	return s.all.trimmedP95(), true
}

// ClassMedian returns the median of the members' trimmed p95s, and at least 1.
func ClassMedian(p95s []float64) float64 {
	if len(p95s) == 0 {
		return 1
	}
	sorted := slices.Sorted(slices.Values(p95s))
	return max(1, float64(sorted[(len(sorted)-1)/2]/2)+float64(sorted[len(sorted)/2]/2))
}

func millionths(v float64) int64 { return int64(math.Round(float64(v * 1e6))) }

func round(v float64) float64 { return float64(millionths(v)) / 1e6 }
