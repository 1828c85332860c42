package scoring

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"time"
)

const (
	resamples = 1000
	tie       = 1e-9
	guideBits = 10
)

// A statistic must be monotonic in the values of its distribution.
type statistic func(distribution) float64

func bootstrapSeed(capabilityID string, w Window) uint64 {
	digest := sha256.Sum256([]byte(capabilityID + "\n" + w.Start.Format(time.RFC3339) + "\n" + w.End.Format(time.RFC3339)))
	return binary.BigEndian.Uint64(digest[:])
}

// bootstrapLower is the lower end of the bias-corrected 95% interval.
func bootstrapLower(s *series, stat statistic, point float64, seed uint64) float64 {
	values := s.all.values
	if one := []float64{1}; stat(distribution{values[:1], one, 1}) == stat(distribution{values[len(values)-1:], one, 1}) {
		return point // every resample lies between those two
	}
	picks := max(1, int(s.effective+0.5))
	p := newPicker(s, seed)
	resample := distribution{values, make([]float64, len(values)), float64(picks)}
	results := make([]float64, resamples)
	var below float64
	for i := range results {
		p.fill(resample.weights, picks)
		results[i] = stat(resample)
		if math.Abs(results[i]-point) <= tie {
			below += 0.5
		} else if results[i] < point {
			below++
		}
	}
	slices.Sort(results)
	return min(point, results[min(resamples-1, int(correctedRank(below)))])
}

// correctedRank has few enough inputs that a test shows none of its results to
// be near a whole number, where processors might truncate differently.
func correctedRank(below float64) float64 {
	share := min(max(below, 0.5), resamples-0.5) / resamples
	bias := math.Sqrt2 * math.Erfinv(2*share-1)
	alpha := math.Erfc((z-2*bias)/math.Sqrt2) / 2
	return resamples*alpha + 1e-6
}

// picker draws samples in proportion to their weights.
type picker struct {
	state   uint64 // of SplitMix64
	running []float64
	ranks   []int
	total   float64
	// guide holds the earliest possible pick for the top bits of a draw, which
	// leaves next to nothing to search.
	guide [1 << guideBits]int32
}

func newPicker(s *series, seed uint64) *picker {
	p := &picker{state: seed, running: make([]float64, len(s.weights)), ranks: s.ranks}
	for i, w := range s.weights {
		p.total += w
		p.running[i] = p.total
	}
	p.running[len(p.running)-1] = math.Inf(1) // ends every search
	var first int32
	for top := range p.guide {
		for p.running[first] <= float64(top)/(1<<guideBits)*p.total {
			first++
		}
		p.guide[top] = first
	}
	return p
}

// fill sets counts to how often each value is drawn in the next picks.
func (p *picker) fill(counts []float64, picks int) {
	clear(counts)
	state := p.state
	running := p.running
	ranks := p.ranks
	unit := p.total / (1 << 53)
	for range picks {
		state += 0x9e3779b97f4a7c15
		next := (state ^ state>>30) * 0xbf58476d1ce4e5b9
		next = (next ^ next>>27) * 0x94d049bb133111eb
		next ^= next >> 31

		i, target := p.guide[next>>(64-guideBits)], float64(int64(next>>11))*unit
		for running[i] <= target {
			i++
		}
		counts[ranks[i]]++
	}
	p.state = state
}
