package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/scoring"
)

const (
	day  = 24 * time.Hour
	runs = 61
	// horizon is past the day on which the first month leaves the window.
	horizon = 365 * day
	// ample is a cadence beyond which more draws change neither letter nor day.
	ample = 8
)

// cadences are those that a target band chooses from.
var cadences = []float64{0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.75, 1, 1.25, 1.5, 2, 3}

// Grades are what a flawless seller with an output schema can expect.
type Grades struct {
	// DaysToFirstGrade is the median, and DaysAtMost holds for nine capabilities
	// in ten. Either is null if it is over a year.
	DaysToFirstGrade *int `json:"days_to_first_grade"`
	DaysAtMost       *int `json:"days_to_first_grade_p90"`
	// FirstBand is the median letter of a first grade, and BestBand that after a year.
	FirstBand scoring.Band `json:"first_band"`
	BestBand  scoring.Band `json:"best_band"`
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// history is a year of flawless probes, each from a wallet of its own. They have
// no latency and no price, whose bounds are slow to compute.
func history(rates draws.Rates, run int) (samples []scoring.Sample) {
	rates = draws.Rates{New: min(rates.New, ample), Established: min(rates.Established, ample)}
	random := rand.New(rand.NewPCG(uint64(run), 0))
	one := new(1.0)
	for at := start; at.Sub(start) < horizon; at = rates.Next(start, at, random) {
		id := strconv.Itoa(len(samples))
		samples = append(samples, scoring.Sample{
			ID: id, At: at.Truncate(time.Second), Contributor: id, Correctness: one, Honesty: one, SchemaConformance: one, Liveness: one,
		})
	}
	return samples
}

// ceiling scores the samples as of the last. It is negative while they are unrated.
func ceiling(samples []scoring.Sample) float64 {
	// One latency and one price are enough for those components to count.
	samples = slices.Clone(samples)
	last := &samples[len(samples)-1]
	last.LatencyMS = new(1.0)
	last.PriceStability = new(1.0)
	input := scoring.Input{CapabilityID: "plan", Tier: scoring.Outcome, AsOf: last.At, ClassMedianMS: 1, Samples: samples}
	figures, err := scoring.Score(input)
	if err != nil || figures.Ceiling == nil {
		return -1
	}
	return *figures.Ceiling
}

func band(composite float64) scoring.Band {
	if composite < 0 {
		return scoring.Unrated
	}
	return scoring.BandOf(composite)
}

func quantile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1))]
}

func grades(rates draws.Rates, policy string) Grades {
	var days, first, last []float64
	for run := range runs {
		samples := history(rates, run)
		waited, composite := math.Inf(1), -1.0
		for i := 0; i < len(samples) && composite < 0; i++ {
			composite = ceiling(samples[:i+1])
			if composite >= 0 {
				waited = float64(samples[i].At.Sub(start)) / float64(day)
			}
		}
		if policy == config.RetireBeforePublish {
			waited += float64(schedule.Service) / float64(day)
		}
		days = append(days, waited)
		first = append(first, composite)
		last = append(last, ceiling(samples))
	}
	whole := func(days float64) *int {
		if math.IsInf(days, 1) {
			return nil
		}
		return new(int(math.Ceil(days)))
	}
	return Grades{whole(quantile(days, 0.5)), whole(quantile(days, 0.9)), band(quantile(first, 0.5)), band(quantile(last, 0.5))}
}

// cadenceFor finds the slowest cadence at which a flawless seller has the band,
// or a better one, nine times in ten.
func cadenceFor(target scoring.Band) (float64, error) {
	if !slices.Contains([]scoring.Band{scoring.A, scoring.B, scoring.C}, target) {
		return 0, fmt.Errorf("%q is not a grade to aim for: choose A, B or C, since a flawless seller never gets a lower one", target)
	}
	for _, rate := range cadences {
		ceilings := make([]float64, runs)
		for run := range ceilings {
			ceilings[run] = ceiling(history(draws.Rates{New: rate, Established: rate}, run))
		}
		if got := band(quantile(ceilings, 0.1)); got != scoring.Unrated && got <= target {
			return rate, nil
		}
	}
	return 0, fmt.Errorf("even %v probes a day are too few to keep the grade %s", slices.Max(cadences), target)
}
