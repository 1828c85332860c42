package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
)

// Run is what one grading of a model's hosts saw.
type Run struct {
	At    time.Time
	Model string
	Suite *suite.Suite
	// Hosts has the reference first.
	Hosts    []Host
	Lines    []Line
	Operator string
	Stance   string
	Stopped  Stop
	// Spent is in US dollars, and is counted only under a cost cap. It is not sealed.
	Spent string
}

// Host is an endpoint as a run's records name it.
type Host struct {
	Tag string
	// Name is hashed into the host key.
	Name         string
	Quantization string
	// Asked is how many of the suite's first cases the host got. Zero means all.
	Asked int
}

// Sealed is a bundle and the grades that cite it.
type Sealed struct {
	Grades *Grades
	Bundle []byte
}

// grades returns the run's grades, which cite no evidence until the bundle is packed.
func (r *Run) grades(tallies map[string]Tally) *Grades {
	stamp := r.At.UTC().Format(stampLayout)
	g := &Grades{
		Stamp: stamp, ModelID: r.Model, ChecksID: r.Suite.ID, Reference: r.Hosts[0].Tag,
		EvidenceFile: evidenceName(stamp), Grades: []Entry{}, Skipped: []string{},
	}
	for _, host := range r.Hosts {
		if tally := tallies[host.Tag]; tally.Total == 0 {
			g.Skipped = append(g.Skipped, host.Tag)
		} else {
			g.Grades = append(g.Grades, g.entry(host.Tag, host.Name, tally, r.At))
		}
	}
	return g
}

// Results is what the run's bundle would show, without the work of packing it.
func (r *Run) Results() []Result {
	return r.grades(Count(r.Lines)).Results(&Contents{Lines: r.Lines, Provenance: &Provenance{Suite: r.Suite}})
}

// Seal packs the run and grades its hosts. The same run gives the same bytes.
func (r *Run) Seal() (*Sealed, error) {
	tallies := Count(r.Lines)
	g := r.grades(tallies)
	provenance, provenanceErr := json.MarshalIndent(r.provenance(), "", "  ")
	raw, rawErr := jsonLines(r.Lines)
	summary, summaryErr := r.summary(g, tallies)
	if err := errors.Join(provenanceErr, rawErr, summaryErr); err != nil {
		return nil, err
	}
	return g.cite(map[string][]byte{provenanceMember(g.Stamp): provenance, rawMember(g.Stamp): raw, summaryMember(g.Stamp): summary})
}

// cite packs a bundle, and makes it the evidence of every grade.
func (g *Grades) cite(members map[string][]byte) (*Sealed, error) {
	packed, err := pack(members)
	if err != nil {
		return nil, err
	}
	g.Evidence = sha256.Sum256(packed)
	for i := range g.Grades {
		g.Grades[i].Evidence = g.Evidence
	}
	return &Sealed{g, packed}, nil
}

func evidenceName(stamp string) string { return "evidence_" + stamp + ".tar.gz" }

// entry is the grade that follows from a tally.
func (g *Grades) entry(tag, host string, tally Tally, at time.Time) Entry {
	low, high := grade.Interval(tally.Passed, tally.Total)
	return Entry{Tag: tag, Host: host, Grade: grade.Grade{
		Model: grade.ID(g.ModelID), HostKey: grade.ID(host), Checks: grade.ID(g.ChecksID),
		Passed: tally.Passed, Total: tally.Total, CiLowBps: low, CiHighBps: high,
		RefModel: grade.ID(g.Reference), Evidence: g.Evidence, T: uint64(at.Unix()),
	}}
}

func (r *Run) provenance() Provenance {
	p := Provenance{
		Grader:           Grader{Checks: r.Suite.ID, Commit: "unknown", Repo: "https://github.com/teppi/teppi"},
		HostKeyPreimages: map[string]string{},
		Stance:           r.Stance, Model: r.Model, Reference: r.Hosts[0].Tag, Suite: r.Suite, Asked: map[string]int{}, Stopped: r.Stopped,
	}
	if r.Operator != "" {
		p.Operator = &r.Operator
	}
	all := len(r.Suite.Asked())
	for _, host := range r.Hosts {
		p.HostKeyPreimages[host.Tag] = host.Name
		if host.Asked > 0 && host.Asked < all {
			p.Asked[host.Tag] = host.Asked
		}
	}
	build, known := debug.ReadBuildInfo()
	if !known {
		return p
	}
	// A binary from `go install` has a version where one from a checkout has a commit.
	if strings.HasPrefix(build.Main.Version, "v") {
		p.Grader.Commit = build.Main.Version
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			p.Grader.Commit = setting.Value
		case "vcs.modified":
			p.Grader.Dirty = setting.Value == "true"
		}
	}
	return p
}

func (r *Run) summary(g *Grades, tallies map[string]Tally) ([]byte, error) {
	rows := [][]string{strings.Fields(`tag quantization tool_pass tool_n pass_rate ci_low ci_high max_tokens_ok http_errors
		delta_vs_reference flag model reference checks`)}
	share := func(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }
	rate := func(t Tally) float64 { return float64(t.Passed) / float64(t.Total) }
	reference := tallies[g.Reference]
	for _, host := range r.Hosts {
		tally := tallies[host.Tag]
		var passRate, low, high, delta, flag string
		if tally.Total > 0 {
			entry := g.entry(host.Tag, host.Name, tally, r.At)
			passRate = share(rate(tally))
			low = share(float64(entry.CiLowBps) / 1e4)
			high = share(float64(entry.CiHighBps) / 1e4)
			if reference.Total > 0 {
				delta = share(rate(tally) - rate(reference))
			}
			if g.Below(entry) {
				flag = "BELOW REFERENCE"
			}
		}
		rows = append(rows, []string{
			cell(host.Tag), cell(host.Quantization), fmt.Sprint(tally.Passed), fmt.Sprint(tally.Total), passRate, low, high,
			r.keptCaps(host.Tag), fmt.Sprint(tally.Unanswered), delta, flag, cell(r.Model), truth(host.Tag == g.Reference), cell(r.Suite.ID),
		})
	}
	return csvLines(rows)
}

// keptCaps says whether the host kept to every token cap, or is empty if it answered no such case.
func (r *Run) keptCaps(tag string) string {
	isCapCase := map[string]bool{}
	for _, c := range r.Suite.Cases {
		isCapCase[c.Name] = c.Expect.WithinCap
	}
	var verdicts []bool
	for _, l := range r.Lines {
		if l.Tag == tag && l.Answered() && isCapCase[l.Case] {
			verdicts = append(verdicts, l.OK)
		}
	}
	if len(verdicts) == 0 {
		return ""
	}
	return truth(!slices.Contains(verdicts, false))
}

func truth(b bool) string {
	if b {
		return "True"
	}
	return "False"
}

// cell keeps a spreadsheet from taking others' text for a formula.
func cell(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
