package bundle

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/assay/internal/grade"
	"github.com/teppi/teppi/assay/internal/suite"
)

// Recounted is what a bundle shows of the grades that cite it.
type Recounted struct {
	// Opened is whether the bundle matched its hash and could be read.
	Opened bool `json:"opened"`
	// Rejudged is how many kept responses were judged again. With none, the
	// counts rest on the verifier's own verdicts.
	Rejudged int              `json:"rejudged"`
	Tallies  map[string]Tally `json:"tallies"`
	// Findings is empty if the grades follow from the bundle.
	Findings []string `json:"findings"`
	// Omissions has, by tag, what the recounted hosts left unanswered.
	Omissions map[string]Omissions `json:"omissions,omitempty"`
	// Reference is the tag of the reference that the grades name, if the bundle has its log.
	Reference string `json:"reference,omitempty"`
}

func (r *Recounted) find(format string, args ...any) {
	r.Findings = append(r.Findings, fmt.Sprintf(format, args...))
}

func newRecount() *Recounted {
	return &Recounted{Tallies: map[string]Tally{}, Findings: []string{}, Omissions: map[string]Omissions{}}
}

// Omitted returns the omissions of the one host that RecountPosted has recounted.
func (r *Recounted) Omitted() Omissions {
	for _, o := range r.Omissions {
		return o
	}
	return Omissions{}
}

// Check does the part of a recount that needs no bundle: every hash, time and
// interval must follow from the file's own names and counts.
func (g *Grades) Check() *Recounted {
	r := newRecount()
	at, _ := time.Parse(stampLayout, g.Stamp)
	tags, hosts := map[string]bool{}, map[string]bool{}
	for _, got := range g.Grades {
		if tags[got.Tag] || hosts[got.Host] {
			r.find("%q is graded twice", got.Tag)
		}
		tags[got.Tag], hosts[got.Host] = true, true
		if got.Total == 0 || got.Passed > got.Total {
			r.find("%q: %d of %d is not a grade", got.Tag, got.Passed, got.Total)
			continue
		}
		r.compare(got, g.entry(got.Tag, got.Host, Tally{Passed: got.Passed, Total: got.Total}, at))
	}
	return r
}

func (r *Recounted) compare(got, want Entry) {
	for _, field := range []struct {
		name  string
		agree bool
	}{
		{"model is not the hash of the model's id", got.Model == want.Model},
		{"hostKey is not the hash of the host's name", got.HostKey == want.HostKey},
		{"checks is not the hash of the suite's id", got.Checks == want.Checks},
		{"refModel is not the hash of the reference's tag", got.RefModel == want.RefModel},
		{"evidence is not this run's", got.Evidence == want.Evidence},
		{"t is not the run's stamp", got.T == want.T},
		{
			fmt.Sprintf("the interval should be %d to %d", want.CiLowBps, want.CiHighBps),
			got.CiLowBps == want.CiLowBps && got.CiHighBps == want.CiHighBps,
		},
	} {
		if !field.agree {
			r.find("%q: %s", got.Tag, field.name)
		}
	}
}

// Recount checks the bundle against its hash and derives every grade from it.
// A fixed suite, if given, must be the one that the bundle says was asked.
func (s *Sealed) Recount(fixed *suite.Suite) *Recounted {
	g := s.Grades
	r := g.Check()
	c := r.open(s.Bundle, g.Evidence)
	if c == nil {
		return r
	}
	if c.Stamp != g.Stamp {
		r.find("the bundle is of the run at %s, not %s", c.Stamp, g.Stamp)
	}
	r.count(c, grade.ID(g.ChecksID), fixed)
	for _, entry := range g.Grades {
		r.hold(c, entry)
	}
	for _, tag := range slices.Sorted(maps.Keys(r.Tallies)) {
		if tally := r.Tallies[tag]; tally.Total > 0 && !slices.ContainsFunc(g.Grades, func(e Entry) bool { return e.Tag == tag }) {
			r.find("%q has no grade, though the bundle shows %d of %d", tag, tally.Passed, tally.Total)
		}
	}
	return r
}

// RecountPosted derives one grade, as read from the chain, from the bundle that it cites.
func RecountPosted(posted grade.Grade, packed []byte) *Recounted {
	r := newRecount()
	c := r.open(packed, posted.Evidence)
	if c == nil {
		return r
	}
	r.count(c, posted.Checks, nil)
	for _, tag := range slices.Sorted(maps.Keys(r.Tallies)) {
		// An early bundle has no provenance, and its tags are OpenRouter's or whole names.
		names := []string{tag, "openrouter:" + tag}
		if c.Provenance != nil {
			names = []string{c.Provenance.HostKeyPreimages[tag]}
		}
		i := slices.IndexFunc(names, func(name string) bool { return grade.ID(name) == posted.HostKey })
		if i < 0 {
			continue
		}
		got := Entry{tag, names[i], posted}
		want := got
		at, _ := time.Parse(stampLayout, c.Stamp)
		want.T = uint64(at.Unix())
		want.CiLowBps, want.CiHighBps = grade.Interval(posted.Passed, posted.Total)
		r.compare(got, want)
		r.hold(c, got)
		return r
	}
	r.find("the bundle has no log of the host %s", posted.HostKey)
	return r
}

func (r *Recounted) open(packed []byte, evidence common.Hash) *Contents {
	if sum := common.Hash(sha256.Sum256(packed)); sum != evidence {
		r.find("the bundle's SHA-256 is %s, but the grades cite %s", sum, evidence)
		return nil
	}
	c, err := Open(packed)
	if err != nil {
		r.find("%v", err)
	}
	r.Opened = err == nil
	return c
}

// hold compares one grade with what the bundle says of its host, and notes what that host left unanswered.
func (r *Recounted) hold(c *Contents, e Entry) {
	if tally := r.Tallies[e.Tag]; tally.Passed != e.Passed || tally.Total != e.Total {
		r.find("%q is graded %d of %d, but the bundle shows %d of %d", e.Tag, e.Passed, e.Total, tally.Passed, tally.Total)
	}
	for tag := range r.Tallies {
		if grade.ID(tag) != e.RefModel {
			continue
		}
		r.Reference = tag
		if o := omissions(c.cases(), c.Of(e.Tag), c.Of(tag)); len(o.Refusals)+len(o.Gaps) > 0 {
			r.Omissions[e.Tag] = o
		}
	}
	p := c.Provenance
	if p == nil {
		return
	}
	if host := p.HostKeyPreimages[e.Tag]; host != e.Host {
		r.find("%q is graded as %q, but the bundle names it %q", e.Tag, e.Host, host)
	}
	if p.Model != "" && grade.ID(p.Model) != e.Model {
		r.find("%q: the bundle is of another model, %q", e.Tag, p.Model)
	}
	if p.Reference != "" && grade.ID(p.Reference) != e.RefModel {
		r.find("%q: the bundle has another reference, %q", e.Tag, p.Reference)
	}
}
