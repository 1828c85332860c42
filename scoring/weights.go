package scoring

import (
	"math"
	"slices"
	"time"
)

const (
	halfLife = 14 * day
	// capShares makes one tenth the most that a contributor may carry.
	capShares = 10
)

// evidence is the samples in scoring order, with their decayed weights.
type evidence struct {
	samples      []*Sample
	weights      []float64
	contributor  []int // for each sample, numbered by first appearance
	contributors int
}

func weigh(samples []*Sample) evidence {
	ev := evidence{samples: samples, weights: make([]float64, len(samples)), contributor: make([]int, len(samples))}
	numbers := make(map[string]int, len(samples))
	for i, s := range samples {
		if _, ok := numbers[s.Contributor]; !ok {
			numbers[s.Contributor] = len(numbers)
		}
		ev.contributor[i] = numbers[s.Contributor]
		ev.weights[i] = decay(samples[len(samples)-1].At.Sub(s.At))
	}
	ev.contributors = len(numbers)
	return ev
}

// decay is 0.5^(age/halfLife). It sums the series for e^x itself because the
// last bit of math.Pow differs between processors.
func decay(age time.Duration) float64 {
	x := float64(age%halfLife) / float64(halfLife) * math.Ln2
	e := 1.0
	for k := 18.0; k > 0; k-- {
		e = 1 + float64(e*(x/k))
	}
	return math.Ldexp(1/e, -int(age/halfLife))
}

func (ev evidence) diversity() float64 {
	carried := make([]float64, ev.contributors)
	for i, w := range ev.weights {
		carried[ev.contributor[i]] += w
	}
	return effectiveSize(carried) / effectiveSize(ev.weights)
}

// series is the samples that say something about one component.
type series struct {
	weights   []float64 // capped, in scoring order
	ranks     []int     // where each sample's value stands in all.values
	all       distribution
	effective float64
}

// series returns nil if value is nil for every sample.
func (ev evidence) series(value func(*Sample) *float64) *series {
	n := len(ev.samples)
	values := make([]float64, 0, n)
	weights := make([]float64, 0, n)
	owners := make([]int, 0, n)
	for i, sample := range ev.samples {
		if v := value(sample); v != nil {
			values = append(values, *v)
			weights = append(weights, ev.weights[i])
			owners = append(owners, ev.contributor[i])
		}
	}
	if len(values) == 0 {
		return nil
	}
	capWeights(weights, owners, ev.contributors)

	distinct := slices.Clone(values)
	slices.Sort(distinct)
	distinct = slices.Compact(distinct)
	s := &series{
		weights:   weights,
		ranks:     make([]int, len(values)),
		all:       distribution{distinct, make([]float64, len(distinct)), sum(weights)},
		effective: effectiveSize(weights),
	}
	for i, v := range values {
		s.ranks[i], _ = slices.BinarySearch(distinct, v)
		s.all.weights[s.ranks[i]] += weights[i]
	}
	return s
}

// capWeights scales down the samples of each contributor that carries too much.
func capWeights(weights []float64, owners []int, contributors int) {
	carried := make([]float64, contributors)
	for i, w := range weights {
		carried[owners[i]] += w
	}
	limit := capLimit(carried)
	for i, owner := range owners {
		weights[i] *= min(1, limit/carried[owner])
	}
}

// capLimit returns the largest c for which no min(W, c) is more than a tenth of
// the sum of them all.
func capLimit(carried []float64) float64 {
	present := slices.DeleteFunc(slices.Clone(carried), func(w float64) bool { return w == 0 })
	slices.Sort(present)
	if len(present) <= capShares {
		// So few could meet the rule only by erasing the decay, if at all.
		return sum(present) / capShares
	}
	// With the k heaviest held at c, c = (k·c + rest) / 10. The answer is the
	// first such c that leaves the rest untouched, which k = 9 always does.
	for k := 0; ; k++ {
		rest := present[:len(present)-k]
		if c := sum(rest) / float64(capShares-k); c >= rest[len(rest)-1] {
			return c
		}
	}
}

// effectiveSize is Kish's (Σw)² / Σw².
func effectiveSize(weights []float64) float64 {
	var squares float64
	for _, w := range weights {
		squares += float64(w * w)
	}
	total := sum(weights)
	return total * total / squares
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
