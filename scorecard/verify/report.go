package verify

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/teppi/teppi/scoring"
)

// Result is how a claim stands up.
type Result string

// The results, from the least grave to the gravest.
const (
	// Skipped is for a check that was not run, because it was not asked for or does not apply.
	Skipped Result = "skipped"
	Same    Result = "same"
	// Incomplete means that something could not be checked, and nothing differed.
	Incomplete Result = "incomplete"
	Different  Result = "different"
	// Unverified means that the keys document does not list the signing key.
	Unverified Result = "unverified"
)

func worse(a, b Result) Result {
	order := []Result{Skipped, Same, Incomplete, Different, Unverified}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// Report is what a verification found. Its text may quote the instance.
type Report struct {
	// Result is the gravest of the checks'.
	Result       Result       `json:"result"`
	CapabilityID string       `json:"capability_id"`
	Method       string       `json:"method"`
	URL          string       `json:"url"`
	Tier         scoring.Tier `json:"tier"`
	CardHash     string       `json:"card_hash"`
	Figures      []Figure     `json:"figures"`
	Checks       []Check      `json:"checks"`
	// Checkpoint is the log's signed head, as it was served. Remember it only if the
	// check named "history" is Same.
	Checkpoint string `json:"checkpoint"`
	// Rewritten means that the instance signed Checkpoint, and that it does not extend the remembered one.
	Rewritten bool `json:"rewritten"`
}

// Figure is one field of the card, such as components.honesty.lower.
type Figure struct {
	Name       string          `json:"name"`
	Result     Result          `json:"result"`
	Stated     json.RawMessage `json:"stated"`
	Recomputed json.RawMessage `json:"recomputed"`
}

// Check is one step: signature, history, log, coverage, verdicts, class, figures,
// defects, chain or, if they were asked for, name and witnesses.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	// Says what was looked at, and Problems what was wrong or could not be checked.
	Says     string   `json:"says"`
	Problems []string `json:"problems"`
}

func (r *run) note(c *Check, result Result, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.Result = worse(c.Result, result)
	c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
}

// skip marks a check as not run, unless it has already found something.
func (c *Check) skip(why string) {
	c.Says = why
	if c.Result == Same {
		c.Result = Skipped
	}
}
