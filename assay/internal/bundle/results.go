package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
)

// Result is one host's grade, with what explains it.
type Result struct {
	Entry
	ModelID  string `json:"modelId"`
	ChecksID string `json:"checksId"`
	// Seed is empty unless the cases were generated.
	Seed string `json:"seed,omitempty"`
	// ReferenceHost is the name under which the reference is graded.
	ReferenceHost string `json:"referenceHost"`
	// BelowReference is set by the intervals, or by any of Refusals.
	BelowReference bool `json:"belowReference"`
	Omissions
	Unanswered uint32 `json:"unanswered"`
	Kinds      []Kind `json:"kinds"`
}

// Kind is a host's tally for one kind of case.
type Kind struct {
	Name string `json:"kind"`
	Tally
	// Unsent is how many of the unanswered cases the host never got.
	Unsent uint32 `json:"unsent,omitempty"`
	// Reference is the reference's tally for the kind. Results stored by earlier releases lack it.
	Reference Tally `json:"reference,omitzero"`
	// Fault is what was wrong with the first answer that failed.
	Fault string `json:"fault,omitempty"`
}

// Ignored is how many cases of the kind the host got and did not answer.
func (k Kind) Ignored() uint32 { return k.Unanswered - k.Unsent }

// Weak reports whether under half of the host's answers passed, or it is below the reference in this kind alone.
func (k Kind) Weak() bool {
	return 2*k.Passed < k.Total || grade.Counted(k.Passed, k.Total).Below(grade.Counted(k.Reference.Passed, k.Reference.Total))
}

// kinds maps the names of cases to their kinds.
type kinds map[string]string

// kindsOf takes nil for a bundle that does not keep its cases.
func kindsOf(cases *suite.Suite) kinds {
	kindOf := kinds{}
	if cases != nil {
		for _, c := range cases.Cases {
			kindOf[c.Name] = c.Kind
		}
	}
	return kindOf
}

func (k kinds) line(l Line) string { return cmp.Or(k[l.Case], l.Case) }

// tally counts one host's lines by kind, in the order in which the kinds were first asked.
func (k kinds) tally(lines []Line) []Kind {
	var tallies []Kind
	place := map[string]int{}
	for _, l := range lines {
		name := k.line(l)
		if _, seen := place[name]; !seen {
			place[name] = len(tallies)
			tallies = append(tallies, Kind{Name: name})
		}
		kind := &tallies[place[name]]
		kind.add(l)
		if l.Answered() && !l.OK {
			kind.Fault = cmp.Or(kind.Fault, l.Reason)
		}
		if !l.Answered() && !l.Ignored() && l.Case != suite.Uncounted {
			kind.Unsent++
		}
	}
	return slices.DeleteFunc(tallies, func(k Kind) bool { return k.Tally == Tally{} })
}

// Results explains each grade from its opened bundle, the reference's first.
func (g *Grades) Results(c *Contents) []Result {
	cases := c.cases()
	kindOf := kindsOf(cases)
	referenceLines := c.Of(g.Reference)
	referenceKinds := map[string]Tally{}
	for _, k := range kindOf.tally(referenceLines) {
		referenceKinds[k.Name] = k.Tally
	}
	var reference string
	var results []Result
	for _, entry := range g.Grades {
		lines := c.Of(entry.Tag)
		r := Result{
			Entry: entry, ModelID: g.ModelID, ChecksID: g.ChecksID, Kinds: kindOf.tally(lines),
			Omissions: omissions(cases, lines, referenceLines),
		}
		r.BelowReference = g.Below(entry) || len(r.Refusals) > 0
		if cases != nil {
			r.Seed = cases.Seed
		}
		for i, k := range r.Kinds {
			r.Unanswered += k.Unanswered
			r.Kinds[i].Reference = referenceKinds[k.Name]
		}
		if entry.Tag == g.Reference {
			reference, results = entry.Host, slices.Insert(results, 0, r)
		} else {
			results = append(results, r)
		}
	}
	for i := range results {
		results[i].ReferenceHost = reference
	}
	return results
}

// Of returns one host's lines.
func (c *Contents) Of(tag string) (lines []Line) {
	for _, l := range c.Lines {
		if l.Tag == tag {
			lines = append(lines, l)
		}
	}
	return lines
}

// cases is nil if the bundle does not keep them.
func (c *Contents) cases() *suite.Suite {
	if c.Provenance == nil {
		return nil
	}
	return c.Provenance.Suite
}

// WeakKinds lists the kinds in which the host is weak, apart from those that it refuses.
func (r Result) WeakKinds() []Kind {
	return slices.DeleteFunc(slices.Clone(r.Kinds), func(k Kind) bool { return !k.Weak() || includes(r.Refusals, k.Name) })
}

// Weak names the first few of WeakKinds, with their counts.
func (r Result) Weak() string {
	var weak []string
	for _, k := range r.WeakKinds() {
		weak = append(weak, fmt.Sprintf("%s %d/%d", k.Name, k.Passed, k.Total))
	}
	return firstFew(weak)
}

func firstFew(items []string) string {
	const most = 4
	if len(items) > most {
		items = append(items[:most], fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, ", ")
}
