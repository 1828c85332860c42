package explorer

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/db/postgres"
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
	Key           []result
	Answered      bool
	Older, Newest string
}

// mark is an entry as the entries table sums it up.
type mark struct {
	Hash string
	At   time.Time
	facts
	Answered bool
}

type fault struct {
	mark
	Says string
}

// markColumns are those of a mark, from published entries named e.
const markColumns = `
	e.hash, e.at, e.delivered, e.settlement_tx IS NOT NULL, e.unseen, e.honesty::float8, e.schema_conformance::float8, e.price_stability::float8,
	NOT EXISTS (SELECT FROM counted c WHERE c.hash = e.hash), EXISTS (SELECT FROM counter_probes p WHERE p.answers = e.hash)`

func (x *explorer) readStrip(ctx context.Context, id string, tier scoring.Tier, at *url.URL) (s strip, err error) {
	s.Tier = tier
	if tier == "" {
		return s, nil
	}
	type edge struct {
		At   *time.Time
		Hash string
	}
	before, err := rest.After[edge](at.Query().Get("before"))
	if err != nil {
		return s, rest.BadRequest("that is not a place among these probes: start again from the newest")
	}
	here, _ := url.Parse(linkWith(at, "tier", describeTier(tier).Slug()))
	if before == nil {
		before = new(edge)
	} else {
		s.Newest = linkWith(here, "before", "")
	}
	marks, err := postgres.AllByPosition[mark](ctx, x.DB, `
		SELECT `+markColumns+` FROM published e
		WHERE capability_id = $1 AND tier = $2 AND at <= coalesce($3::timestamptz, 'infinity') AND ($3 IS NULL OR (at, hash) < ($3, $4))
		ORDER BY at DESC, hash DESC LIMIT $5`, id, tier, before.At, before.Hash, stripLength+1)
	if err != nil {
		return s, err
	}
	marks, older := rest.Cut(marks, stripLength, func(m mark) edge { return edge{&m.At, m.Hash} })
	if older != nil {
		s.Older = linkWith(here, "before", *older)
	}
	for _, m := range marks {
		s.Answered = s.Answered || m.Answered
		if r := m.Result(); (r == failed || r == kept || r == refunded) && len(s.Faults) < faultsListed {
			entry, _, err := x.readEntry(ctx, m.Hash)
			if err != nil {
				return s, err
			}
			s.Faults = append(s.Faults, fault{m, happened(entry)})
		}
	}
	s.Key = slices.DeleteFunc(slices.Clone(results), func(r result) bool {
		return !slices.ContainsFunc(marks, func(m mark) bool { return m.Result() == r })
	})
	slices.Reverse(marks)
	s.Marks = marks
	return s, nil
}
