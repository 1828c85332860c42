// Package explanation is the document that /v1/explain answers with. Its readers need no database.
package explanation

import (
	"time"

	"github.com/teppi/teppi/scoring"
)

// Explanation is all that a seller is told of one endpoint.
type Explanation struct {
	CapabilityID string    `json:"capability_id"`
	Method       string    `json:"method"`
	URL          string    `json:"url"`
	Page         string    `json:"page"`
	Defects      []Problem `json:"defects" nullable:"false"`
	Warnings     []Problem `json:"warnings" nullable:"false"`
	Failures     []Failure `json:"failures" nullable:"false" doc:"The newest failed probe of each cause."`
	Grade        Outlook   `json:"grade"`
}

// Problem is a current defect or warning.
type Problem struct {
	Code     string    `json:"code"`
	Says     string    `json:"says"`
	Fix      string    `json:"fix"`
	Recovery *Recovery `json:"recovery,omitempty" doc:"Only a defect has one."`
}

// Failure is a failed probe.
type Failure struct {
	Entry   string    `json:"entry" doc:"The hash of the probe result."`
	At      time.Time `json:"at"`
	Paid    bool      `json:"paid"`
	Code    string    `json:"code"`
	Says    string    `json:"says"`
	Detail  string    `json:"detail" doc:"It may quote the seller."`
	Fix     string    `json:"fix"`
	Command string    `json:"command" doc:"Repeats the probe. For a paid call, it pays."`
}

// Recovery is what it takes for a defect to clear, once its cause is fixed.
type Recovery struct {
	Passes          int      `json:"passes" doc:"How many probes in a row must pass."`
	Days            *float64 `json:"days" doc:"Null if it can't be estimated."`
	DaysWithRecheck *float64 `json:"days_with_recheck"`
	Says            string   `json:"says"`
}

// Outlook is how the main scorecard's grade would recover if every scheduled probe passed from now on.
type Outlook struct {
	Band  scoring.Band `json:"band"`
	Steps []Step       `json:"steps" nullable:"false" doc:"The better grades within reach, up to that of a flawless seller today."`
	Says  string       `json:"says"`
}

// Step is when a grade would be reached, counted from the date of the scorecard.
type Step struct {
	Band   scoring.Band `json:"band"`
	Probes int          `json:"probes"`
	Days   float64      `json:"days"`
}
