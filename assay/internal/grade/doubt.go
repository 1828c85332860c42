package grade

import "math"

const (
	// gap is the least loss in pass rate that is worth more cases. It is about
	// the least that 2,000 cases can show.
	gap = 0.025
	// clearedAt is how many standard errors a host's loss must lie under gap.
	clearedAt = 2
	// provenAt is how many standard errors of loss end a run early. Every look
	// at the counts is a chance to accuse a good host, so an early look needs
	// more than the published rule, which comes to about 2.8.
	provenAt = 3.5
)

// Counted is a grade that has only its counts and their interval.
func Counted(passed, total uint32) Grade {
	g := Grade{Passed: passed, Total: total}
	g.CiLowBps, g.CiHighBps = Interval(passed, total)
	return g
}

// InDoubt reports whether the counts neither prove a loss against the reference nor rule one out.
func (g Grade) InDoubt(reference Grade) bool {
	ours, ourVariance := g.rate()
	theirs, theirVariance := reference.rate()
	loss := theirs - ours
	standardError := math.Sqrt(ourVariance + theirVariance)
	if g.Below(reference) {
		return loss < provenAt*standardError
	}
	return loss+clearedAt*standardError > gap
}

// rate adds one pass and one failure (Agresti and Caffo), so that a perfect score has a variance too.
func (g Grade) rate() (share, variance float64) {
	n := float64(g.Total) + 2
	share = (float64(g.Passed) + 1) / n
	return share, share * (1 - share) / n
}
