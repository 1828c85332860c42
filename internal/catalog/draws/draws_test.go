package draws

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	method = Rates{New: 1, Established: 2.0 / 7}
	added  = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
)

func TestDrawsADayChangeExactlyAtDay30(t *testing.T) {
	const capabilities, span = 20_000, 60
	random := rand.New(rand.NewPCG(1, 2))
	var counts [span]float64
	for range capabilities {
		for at := method.Next(added, added, random); at.Sub(added) < span*day; at = method.Next(added, at, random) {
			counts[at.Sub(added)/day]++
		}
	}
	for d, count := range counts {
		want := float64(capabilities)
		if d >= 30 {
			want = want * 2 / 7
		}
		// A Poisson count's variance is its mean.
		if math.Abs(count-want) > 4*math.Sqrt(want) {
			t.Errorf("day %d had %.0f draws, want about %.0f", d, count, want)
		}
	}
}

func TestGapsAreExponential(t *testing.T) {
	const n = 20_000
	for name, side := range map[string]struct {
		from time.Duration
		mean float64
	}{"before day 30": {5 * day, 1}, "after day 30": {30 * day, 3.5}} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(3, 4))
			from := added.Add(side.from)
			gaps, sum := make([]float64, n), 0.0
			for i := range gaps {
				gaps[i] = method.Next(added, from, random).Sub(from).Hours() / 24
				sum += gaps[i]
			}
			if mean := sum / n; math.Abs(mean-side.mean) > 4*side.mean/math.Sqrt(n) {
				t.Errorf("mean gap %.3f days, want %.1f", mean, side.mean)
			}
			slices.Sort(gaps)
			distance := 0.0
			for i, gap := range gaps {
				distance = max(distance, math.Abs(float64(i)/n-(1-math.Exp(-gap/side.mean))))
			}
			// The Kolmogorov-Smirnov bound at 0.1%.
			if distance > 1.95/math.Sqrt(n) {
				t.Errorf("the gaps are %.4f from an exponential distribution", distance)
			}
		})
	}
}

func TestUnpredictableGeneratorsDiffer(t *testing.T) {
	if a, b := method.Next(added, added, Unpredictable()), method.Next(added, added, Unpredictable()); a.Equal(b) {
		t.Errorf("both drew %v", a)
	}
}
