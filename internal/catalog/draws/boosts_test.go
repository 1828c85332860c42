package draws

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestABoostChangesTheRateExactlyAtMidnight(t *testing.T) {
	const endpoints, hours = 20_000, 5 * 24
	random := rand.New(rand.NewPCG(5, 6))
	boosts := Boosts{{Day: added.Add(day), PerDay: 2}, {Day: added.Add(3 * day), PerDay: 0.5}}
	var counts [hours]float64
	var sum, squares float64
	for range endpoints {
		next := func(after time.Time) time.Time {
			return boosts.Sooner(method.Next(added, after, random), after, random)
		}
		var own float64
		for at := next(added); at.Sub(added) < hours*time.Hour; at = next(at) {
			counts[at.Sub(added)/time.Hour]++
			own++
		}
		sum += own
		squares += own * own
	}
	for hour, count := range counts {
		rate := []float64{1, 3, 1, 1.5, 1}[hour/24]
		stated := 1 + boosts.At(added.Add(time.Duration(hour)*time.Hour))
		if want := endpoints * rate / 24; math.Abs(count-want) > 4*math.Sqrt(want) || stated != rate {
			t.Errorf("hour %d had %.0f draws at a stated rate of %v, want about %.0f at %v", hour, count, stated, want, rate)
		}
	}
	// A Poisson count's variance is its mean.
	if mean := sum / endpoints; math.Abs((squares/endpoints-mean*mean)/mean-1) > 0.05 {
		t.Errorf("the counts have a mean of %v and a mean square of %v", mean, squares/endpoints)
	}
}
