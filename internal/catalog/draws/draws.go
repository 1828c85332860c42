// Package draws times probes as a Poisson process, so that a seller has no
// timetable to serve differently. The code calls one scheduled probe a draw.
package draws

import (
	crand "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

const (
	day = 24 * time.Hour
	// newFor is how long a capability is drawn at the rate for new ones.
	newFor = 30 * day
	// longestGap keeps a tiny rate from overflowing a Duration.
	longestGap = 100 * 365 * day
)

// Rates are the mean numbers of scheduled probes a day.
type Rates struct {
	New, Established float64
}

// For returns the rates of a capability for which the operator may have set one.
func (r Rates) For(own *float64) Rates {
	if own != nil {
		return Rates{*own, *own}
	}
	return r
}

// At returns the rate at a given moment for a capability added at another.
func (r Rates) At(added, now time.Time) float64 {
	if now.Before(added.Add(newFor)) {
		return r.New
	}
	return r.Established
}

// Next returns the draw that follows the given moment. The part of a gap that
// lies past day 30 runs at the later rate, so the rate changes exactly there.
func (r Rates) Next(added, after time.Time, random *rand.Rand) time.Time {
	owed := random.ExpFloat64()
	if change := added.Add(newFor); after.Before(change) {
		spent := r.New * float64(change.Sub(after)) / float64(day)
		if owed < spent {
			return after.Add(days(owed / r.New))
		}
		owed, after = owed-spent, change
	}
	return after.Add(days(owed / r.Established))
}

func days(n float64) time.Duration { return time.Duration(min(n*float64(day), float64(longestGap))) }

// Unpredictable returns a generator that reads crypto/rand. It is safe for
// concurrent use.
func Unpredictable() *rand.Rand { return rand.New(cryptoSource{}) }

type cryptoSource struct{}

func (cryptoSource) Uint64() uint64 {
	var b [8]byte
	crand.Read(b[:]) // it never fails
	return binary.LittleEndian.Uint64(b[:])
}
