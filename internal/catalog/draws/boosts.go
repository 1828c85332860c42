package draws

import (
	"math/rand/v2"
	"time"
)

// Boost adds to an endpoint's rate for the 24 hours that begin at Day.
type Boost struct {
	Day    time.Time
	PerDay float64
}

// Boosts are one endpoint's, in the order of their days.
type Boosts []Boost

// At returns what is added to the rate at a given moment.
func (all Boosts) At(now time.Time) float64 {
	for _, b := range all {
		if !now.Before(b.Day) && now.Before(b.Day.Add(day)) {
			return b.PerDay
		}
	}
	return 0
}

// Sooner returns the boosts' first draw after a given moment, or the usual rate's next draw if that comes first.
// Two independent Poisson processes make one at the sum of their rates, so the rate changes exactly where a day does.
func (all Boosts) Sooner(usual, after time.Time, random *rand.Rand) time.Time {
	for _, b := range all {
		from := b.Day
		if after.After(from) {
			from = after
		}
		if at := from.Add(days(random.ExpFloat64() / b.PerDay)); at.Before(b.Day.Add(day)) && at.Before(usual) {
			return at
		}
	}
	return usual
}
