package scoring

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

func forHistories(t *testing.T, check func(*testing.T, *rand.Rand, Input)) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			check(t, r, history(r))
		})
	}
}

func history(r *rand.Rand) Input {
	in := Input{CapabilityID: "cap_1", Tier: []Tier{Liveness, Delivery, Outcome}[r.IntN(3)], AsOf: now, ClassMedianMS: 400}
	contributors, days, quality := 1+r.IntN(40), 1+r.IntN(179), r.Float64()
	value := func(scale float64) *float64 {
		switch {
		case r.IntN(10) == 0:
			return nil
		case r.Float64() < quality:
			return new(1.0)
		default:
			return new(scale * float64(r.IntN(9)) / 8)
		}
	}
	for i := range 1 + r.IntN(120) {
		in.Samples = append(in.Samples, Sample{
			ID: fmt.Sprint("s", i), At: now.Add(-time.Duration(r.IntN(days*4)) * 6 * time.Hour),
			Contributor: fmt.Sprint(r.IntN(1 + r.IntN(contributors))),
			Correctness: value(1), Honesty: value(1), SchemaConformance: value(1), Liveness: value(1),
			PriceStability: value(1), LatencyMS: value(2000 * r.Float64()),
		})
	}
	return in
}

func TestLowerNeverExceedsPoint(t *testing.T) {
	forHistories(t, func(t *testing.T, _ *rand.Rand, in Input) {
		f := score(t, in)
		for name, c := range f.Components.All() {
			if c != nil && (!within(c.Point, 0, 1) || !within(c.Lower, 0, c.Point)) {
				t.Errorf("%s: %+v", name, *c)
			}
		}
		if f.Composite != nil && *f.Composite > *f.Ceiling {
			t.Errorf("composite %v is above ceiling %v", *f.Composite, *f.Ceiling)
		}
	})
}

func TestOrderChangesNothing(t *testing.T) {
	forHistories(t, func(t *testing.T, r *rand.Rand, in Input) {
		want := score(t, in)
		r.Shuffle(len(in.Samples), func(i, j int) { in.Samples[i], in.Samples[j] = in.Samples[j], in.Samples[i] })
		if got := score(t, in); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestNoContributorExceedsItsCap(t *testing.T) {
	forHistories(t, func(t *testing.T, _ *rand.Rand, in Input) {
		ev := weigh(inSpan(now, in.Samples))
		s := ev.series(func(*Sample) *float64 { return new(1.0) })
		carried := make([]float64, ev.contributors)
		for i, w := range s.weights {
			carried[ev.contributor[i]] += w
		}
		whole := sum(s.weights)
		if ev.contributors <= 10 {
			whole = sum(ev.weights)
		}
		share, scaled := slices.Max(carried)/whole, !slices.Equal(s.weights, ev.weights)
		if share > 0.1+1e-12 || scaled && share < 0.1-1e-12 {
			t.Errorf("the heaviest of %d contributors carries %v (scaled: %t)", ev.contributors, share, scaled)
		}
	})
}

func TestMoreEvidenceRanksHigher(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 30 {
		few, many := flawless(30, time.Duration(14+r.IntN(160))*day), flawless(300, time.Duration(14+r.IntN(160))*day)
		if a, b := *score(t, few).Composite, *score(t, many).Composite; a >= b {
			t.Errorf("30 perfect samples score %v and 300 score %v", a, b)
		}
	}
}

// The guide table, the grouping of equal values and the skipped resampling are
// shortcuts, so the plain definition must give the same bound.
func TestBootstrapMatchesThePlainDefinition(t *testing.T) {
	forHistories(t, func(t *testing.T, r *rand.Rand, in Input) {
		in.Samples = in.Samples[:min(25, len(in.Samples))]
		s := weigh(inSpan(now, in.Samples)).series(func(s *Sample) *float64 { return s.PriceStability })
		if s == nil {
			return
		}
		seed, point := r.Uint64(), s.all.mean()
		if got, want := bootstrapLower(s, distribution.mean, point, seed), plainBootstrap(s, point, seed); math.Abs(got-want) > 1e-12 {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func plainBootstrap(s *series, point float64, state uint64) float64 {
	var results []float64
	var below float64
	for range 1000 {
		picks := make([]float64, int(s.effective+0.5))
		for p := range picks {
			state += 0x9e3779b97f4a7c15
			x := (state ^ state>>30) * 0xbf58476d1ce4e5b9
			x = (x ^ x>>27) * 0x94d049bb133111eb
			target, i := float64((x^x>>31)>>11)/(1<<53)*s.all.total, 0
			for running := s.weights[0]; running <= target; running += s.weights[i] {
				i++
			}
			picks[p] = s.all.values[s.ranks[i]]
		}
		slices.Sort(picks)
		m, trimmed := float64(len(picks)), 0.0
		for i, v := range picks {
			trimmed += v * max(0, min(float64(i+1), 0.95*m)-max(float64(i), 0.05*m))
		}
		result := min(sum(picks)/m, trimmed/(0.9*m))
		results = append(results, result)
		if result < point-1e-9 {
			below++
		} else if result <= point+1e-9 {
			below += 0.5
		}
	}
	slices.Sort(results)
	return min(point, results[min(999, int(correctedRank(below)))])
}
