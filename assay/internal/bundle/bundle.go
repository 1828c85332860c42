// Package bundle reads and writes the evidence behind grades, in Assay's format.
//
// Our bundle holds what the Assay project's does, and also the cases and the responses, so that a
// recount need not take the verifier's word for any verdict.
package bundle

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
)

const stampLayout = "20060102T150405Z"

const (
	// NotSent begins the Reason of a case that the host never got.
	NotSent = "not sent: "
	// Unreachable follows NotSent if the verifier had given up on the host.
	Unreachable = "the host could not be reached"
)

// Line is one case asked of one host.
type Line struct {
	Case string `json:"case"`
	Tag  string `json:"tag"`
	// Dialect names the quirks that the request allowed for, if it was not worded as the case is.
	Dialect []string `json:"dialect,omitempty"`
	// HTTP is 0 when no whole response came. Absent, it counts as 200.
	HTTP     *int            `json:"http,omitempty"`
	Latency  float64         `json:"latency_s"`
	ServedBy string          `json:"served_by,omitempty"`
	OK       bool            `json:"ok"`
	Reason   string          `json:"reason,omitempty"`
	Usage    json.RawMessage `json:"usage,omitempty"`
	// Response is the body of a 200.
	Response *string `json:"response,omitempty"`
	// Receipt is an Assay host's signature on the exchange, and Salt opens its commits.
	Receipt string `json:"receipt,omitempty"`
	Salt    string `json:"salt,omitempty"`
}

// Answered reports whether the host's answer came.
func (l Line) Answered() bool { return l.HTTP == nil || *l.HTTP == http.StatusOK }

// Ignored reports whether the case was sent, and no answer came.
func (l Line) Ignored() bool { return !l.Answered() && !strings.HasPrefix(l.Reason, NotSent) }

// Missed is Ignored, but also true of a case that was not sent because the host had stopped answering.
func (l Line) Missed() bool { return l.Ignored() || l.Reason == NotSent+Unreachable }

// Provenance says who ran what.
type Provenance struct {
	Grader           Grader            `json:"grader"`
	HostKeyPreimages map[string]string `json:"hostKeyPreimages"`
	Operator         *string           `json:"operator"`
	Stance           string            `json:"stance"`

	// Assay's own bundles have none of these.
	Model     string       `json:"model,omitempty"`
	Reference string       `json:"reference,omitempty"`
	Suite     *suite.Suite `json:"suite,omitempty"`
	// Asked says, by tag, how many of the suite's first cases a host got, if it did not get all.
	Asked   map[string]int `json:"asked,omitempty"`
	Stopped Stop           `json:"stopped,omitempty"`
}

// Stop is what ended a run that had more to ask.
type Stop string

// What can stop a run.
const (
	AtCostCap   Stop = "cost cap"
	AtTimeLimit Stop = "time limit"
)

// Grader identifies the program that judged.
type Grader struct {
	Checks string `json:"checks"`
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty"`
	Repo   string `json:"repo"`
}

// Grades is the file grades_<stamp>.json.
type Grades struct {
	Stamp        string      `json:"stamp"`
	ModelID      string      `json:"modelId"`
	ChecksID     string      `json:"checksId"`
	Reference    string      `json:"reference"`
	EvidenceFile string      `json:"evidenceFile"`
	Evidence     common.Hash `json:"evidence"`
	Grades       []Entry     `json:"grades"`
	// Skipped lists the tags with nothing to count.
	Skipped []string `json:"skipped"`
}

// Entry is a grade with the names behind its host key.
type Entry struct {
	Tag  string `json:"tag"`
	Host string `json:"hostKeyPreimage"`
	grade.Grade
}

// ReferenceGrade is nil if the reference gave no answer that counts.
func (g *Grades) ReferenceGrade() *grade.Grade {
	for _, entry := range g.Grades {
		if entry.Tag == g.Reference {
			return &entry.Grade
		}
	}
	return nil
}

// Below reports whether this host's interval is below its reference's.
func (g *Grades) Below(entry Entry) bool {
	reference := g.ReferenceGrade()
	return reference != nil && entry.Below(*reference)
}

// Tally counts one host's lines.
type Tally struct {
	Passed uint32 `json:"passed"`
	Total  uint32 `json:"total"`
	// Unanswered cases are outside Total.
	Unanswered uint32 `json:"unanswered"`
}

func (t *Tally) add(l Line) {
	switch {
	case l.Case == suite.Uncounted:
	case !l.Answered():
		t.Unanswered++
	case l.OK:
		t.Passed++
		fallthrough
	default:
		t.Total++
	}
}

// Count tallies lines by tag.
func Count(lines []Line) map[string]Tally {
	tallies := map[string]Tally{}
	for _, l := range lines {
		tally := tallies[l.Tag]
		tally.add(l)
		tallies[l.Tag] = tally
	}
	return tallies
}
