package grade

import "time"

// Status is a grade in one word.
type Status string

// The statuses.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Unknown Status = "unknown"
)

const (
	// Life is how long a grade counts.
	Life = 7 * 24 * time.Hour
	// enoughSamples is the fewest cases on which a grade can pass.
	enoughSamples = 30
	// DefaultFloor is the pass rate, in basis points, asked of a host that has
	// no reference to be compared with.
	DefaultFloor = 8000
)

// StatusOf applies Assay's published rule. Either grade may be nil.
func StatusOf(g, reference *Grade, now time.Time) Status {
	return StatusAbove(0, g, reference, now)
}

// StatusAbove is StatusOf with a floor that stands in for a missing reference,
// since by the published rule alone 0 of 40 reads pass.
func StatusAbove(floor uint16, g, reference *Grade, now time.Time) Status {
	switch {
	case g == nil || now.Unix()-int64(g.T) > int64(Life/time.Second):
		return Unknown
	case reference != nil && g.Below(*reference), reference == nil && g.CiHighBps < floor:
		return Fail
	case g.Total < enoughSamples, reference == nil && g.CiLowBps < floor:
		return Warn
	}
	return Pass
}
