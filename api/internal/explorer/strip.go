package explorer

import (
	"context"
	"net/url"
	"slices"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scoring"
)

const (
	stripLength = 100
	// faultsListed is how many of a strip's failures are spelt out under it.
	faultsListed = 4
)

// strip is a page of one tier's probes.
type strip struct {
	Tier scoring.Tier
	// Marks has the oldest first, and Faults the newest.
	Marks  []mark
	Faults []fault
	// Key lists the results that occur among the marks.
	Key                   []result
	Answered, Unscheduled bool
	Older, Newest         string
}

// mark is one probe in the strip.
type mark struct{ standings.Probe }

type fault struct {
	mark
	Says string
}

func (x *explorer) readStrip(ctx context.Context, id string, tier scoring.Tier, at *url.URL) (s strip, err error) {
	s.Tier = tier
	if tier == "" {
		return s, nil
	}
	before, err := rest.After[standings.ProbePlace](at.Query().Get("before"))
	if err != nil {
		return s, rest.BadRequest("that is not a place among these probes: start again from the newest")
	}
	here, _ := url.Parse(linkWith(at, "tier", describeTier(tier).Slug))
	if before == nil {
		before = new(standings.ProbePlace)
	} else {
		s.Newest = linkWith(here, "before", "")
	}
	probes, err := standings.Probes(ctx, x.DB, id, tier, *before, stripLength+1)
	if err != nil {
		return s, err
	}
	probes, older := rest.Cut(probes, stripLength, func(p standings.Probe) standings.ProbePlace {
		return standings.ProbePlace{At: &p.At, Hash: p.Hash}
	})
	if older != nil {
		s.Older = linkWith(here, "before", *older)
	}
	for _, p := range probes {
		m := mark{p}
		s.Marks = append(s.Marks, m)
		s.Answered = s.Answered || m.Answered
		s.Unscheduled = s.Unscheduled || !m.Trigger.Graded()
		if r := m.Result(); (r == failed || r == kept || r == refunded) && len(s.Faults) < faultsListed {
			entry, _, err := x.readEntry(ctx, m.Hash)
			if err != nil {
				return s, err
			}
			s.Faults = append(s.Faults, fault{m, happened(entry)})
		}
	}
	s.Key = slices.DeleteFunc(slices.Clone(results), func(r result) bool {
		return !slices.ContainsFunc(s.Marks, func(m mark) bool { return m.Result() == r })
	})
	slices.Reverse(s.Marks)
	return s, nil
}
