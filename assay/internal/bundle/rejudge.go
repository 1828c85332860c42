package bundle

import (
	"bytes"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
	"github.com/teppi/teppi/internal/base/digest"
)

// count tallies the bundle's lines, by fresh verdicts where it keeps its cases.
func (r *Recounted) count(c *Contents, checks common.Hash, fixed *suite.Suite) {
	p := c.Provenance
	if p != nil && grade.ID(p.Grader.Checks) != checks {
		r.find("the bundle is of another suite, %q", p.Grader.Checks)
	}
	switch {
	case p != nil && p.Suite != nil:
		if r.authentic(p.Suite, checks, fixed) {
			r.rejudge(c)
		}
	case checks == grade.ID(suite.OwnID) || fixed != nil:
		r.find("the bundle does not keep the cases that were asked")
	}
	r.Tallies = Count(c.Lines)
}

// authentic reports whether kept is the suite that it claims to be, as far as can be known.
func (r *Recounted) authentic(kept *suite.Suite, checks common.Hash, want *suite.Suite) bool {
	err := kept.Prepare()
	if err == nil && want == nil && kept.ID == suite.OwnID {
		want, err = kept.Regenerate()
		if err == nil && kept.Repeats != want.Repeats {
			r.find("the bundle counts each generated case %d times", kept.Repeats)
		}
	}
	switch {
	case err != nil:
		r.find("the bundle's suite: %v", err)
	case grade.ID(kept.ID) != checks:
		r.find("the bundle's cases are of another suite, %q", kept.ID)
	case want != nil && (want.ID != kept.ID || !sameCases(kept, want)):
		r.find("the bundle's cases are not those of %q", want.ID)
	default:
		return true
	}
	return false
}

func sameCases(a, b *suite.Suite) bool {
	left, leftErr := digest.Canonical(a.Cases)
	right, rightErr := digest.Canonical(b.Cases)
	return leftErr == nil && rightErr == nil && bytes.Equal(left, right)
}

// rejudge replaces each verdict with its own, and sees that no line was dropped or added.
func (r *Recounted) rejudge(c *Contents) {
	all := c.Provenance.Suite.Asked()
	cases := map[string]*suite.Case{}
	for _, one := range all {
		cases[one.Name] = one
	}
	logged := map[string]map[string]int{}
	for tag := range c.Provenance.HostKeyPreimages {
		logged[tag] = map[string]int{}
	}
	for i := range c.Lines {
		l := &c.Lines[i]
		if logged[l.Tag] == nil || cases[l.Case] == nil {
			r.find("line %d is of a host or case that is not part of the run", i+1)
			continue
		}
		logged[l.Tag][l.Case]++
		if !l.Answered() {
			continue
		}
		if l.Response == nil {
			r.find("line %d does not keep its response", i+1)
			continue
		}
		r.Rejudged++
		if ok := cases[l.Case].Fault(*l.Response) == ""; ok != l.OK {
			r.find("line %d: %q of %q is logged with ok %t, but its response is judged %t", i+1, l.Case, l.Tag, l.OK, ok)
			l.OK = ok
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(logged)) {
		first := all
		if n, fewer := c.Provenance.Asked[tag]; fewer {
			if !c.Provenance.Suite.CanEndAt(n) || tag == c.Provenance.Reference {
				r.find("%q cannot have been asked only the first %d cases", tag, n)
				continue
			}
			first = all[:n]
		}
		asked := map[string]int{}
		for _, one := range first {
			asked[one.Name]++
		}
		if !maps.Equal(logged[tag], asked) {
			r.find("%q does not have exactly one line for each case asked", tag)
		}
	}
}
