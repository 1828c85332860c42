package judge

import "github.com/teppi/teppi/internal/rules/answer"

// kind says what a paid call adds to the record.
type kind int

const (
	// isJudged gives an entry with values.
	isJudged kind = iota
	// isUnseen is a result that we could not get or check. It gives an entry if it was charged.
	isUnseen
	// isUndecided is our own failure, or may be. It gives an entry with no values if it was charged.
	isUndecided
	// isExcused was not charged and is no failure, but its cause is worth an entry.
	isExcused
)

// row is one line of the table that judges a paid call.
type row struct {
	kind           kind
	reason, detail string
	live, conforms bool
	// delivered is nil when the seller refused input of our choosing.
	delivered      *bool
	timed          bool
	priceStability *float64
	fingerprint    string
	warnings       []string
}

func passed() row { return row{reason: Passed, live: true, conforms: true, delivered: new(true)} }

// wrong is output that is well formed, but is not what was bought.
func wrong(reason, detail string) row {
	return row{reason: reason, detail: detail, live: true, conforms: true, delivered: new(false)}
}

func malformed(reason, detail string) row {
	return row{reason: reason, detail: detail, live: true, delivered: new(false)}
}

func failed(reason string) row    { return malformed(reason, "") }
func down(reason string) row      { return row{reason: reason, delivered: new(false)} }
func unseen(reason string) row    { return row{kind: isUnseen, reason: reason} }
func undecided(reason string) row { return row{kind: isUndecided, reason: reason} }

// failedIfCharged is for what might be our doing, unless the seller kept the money.
func (c *call) failedIfCharged(reason string) row {
	if c.charged() {
		return failed(reason)
	}
	return undecided(reason)
}

// refusedOurInput is no failure of the seller's, but charging for it counts against honesty.
func (c *call) refusedOurInput() row {
	if c.charged() {
		return row{reason: RefusedOurInput, live: true}
	}
	return undecided(RefusedOurInput)
}

// withOutput adds what is known of any output that was read.
func (c *call) withOutput(r row, out answer.Output) row {
	// A stream that was still open has no time at which it was whole.
	r.timed = c.ending == Complete && r.delivered != nil
	r.fingerprint = out.Fingerprint()
	if c.InputSource == "operator" && out.Equals(c.reading.OutputExample) {
		r.warnings = append(r.warnings, ExampleReturned)
	}
	return r
}
