package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Result is one host's grade, with what explains it.
type Result struct {
	Entry
	ModelID  string `json:"modelId"`
	ChecksID string `json:"checksId"`
	// ReferenceHost is the name under which the reference is graded.
	ReferenceHost  string `json:"referenceHost"`
	BelowReference bool   `json:"belowReference"`
	Unanswered     uint32 `json:"unanswered"`
	Kinds          []Kind `json:"kinds"`
}

// Kind is a host's tally for one kind of case.
type Kind struct {
	Name string `json:"kind"`
	Tally
}

// Results explains each grade from its opened bundle, the reference's first.
func (g *Grades) Results(c *Contents) []Result {
	kindOf := map[string]string{}
	if c.Provenance != nil && c.Provenance.Suite != nil {
		for _, one := range c.Provenance.Suite.Cases {
			kindOf[one.Name] = one.Kind
		}
	}
	var reference string
	var results []Result
	for _, entry := range g.Grades {
		r := Result{Entry: entry, ModelID: g.ModelID, ChecksID: g.ChecksID, BelowReference: g.Below(entry)}
		place := map[string]int{}
		for _, l := range c.Of(entry.Tag) {
			name := cmp.Or(kindOf[l.Case], l.Case)
			if _, seen := place[name]; !seen {
				place[name] = len(r.Kinds)
				r.Kinds = append(r.Kinds, Kind{Name: name})
			}
			r.Kinds[place[name]].add(l)
		}
		r.Kinds = slices.DeleteFunc(r.Kinds, func(k Kind) bool { return k.Tally == Tally{} })
		for _, k := range r.Kinds {
			r.Unanswered += k.Unanswered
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
func (c *Contents) Of(tag string) []Line {
	return slices.DeleteFunc(slices.Clone(c.Lines), func(l Line) bool { return l.Tag != tag })
}

// Weak names the kinds in which most cases asked were failed or went unanswered.
// A host can keep a kind out of its total by refusing it, but not out of here.
func (r Result) Weak() string {
	const most = 4
	var weak []string
	for _, k := range r.Kinds {
		if asked := k.Total + k.Unanswered; 2*k.Passed < asked {
			weak = append(weak, fmt.Sprintf("%s %d/%d", k.Name, k.Passed, asked))
		}
	}
	if len(weak) > most {
		weak = append(weak[:most], fmt.Sprintf("and %d more", len(weak)-most))
	}
	return strings.Join(weak, ", ")
}
