package client

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// unknown stands for a URL that is not in the snapshot.
var unknown = &scorecard.SnapshotCapability{Method: http.MethodGet, Band: scoring.Unrated}

// proved are the defects that paid calls prove, the gravest last.
var proved = []string{"not_delivering", "kept_money"}

// answer says what /v1/check said when the snapshot was issued. The answer shares no memory that its caller could change.
func (s *snapshot) answer(q scorecard.Question) (scorecard.Answer, error) {
	l, err := newLookup(q)
	if err != nil {
		return scorecard.Answer{}, err
	}
	network := cmp.Or(s.Networks[q.Network], q.Network)
	c := cmp.Or(s.match(l), unknown)
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: cmp.Or(strings.ToUpper(strings.TrimSpace(q.Method)), c.Method),
		PayTo: orNil(q.PayTo), Network: orNil(q.Network), Matched: scorecard.MatchNone, CapabilityID: orNil(c.ID),
		Band: c.Band, Tier: orNil(c.Tier), Stale: c.Stale, Unseen: c.Unseen, Warnings: s.findings(c.Warnings),
		PaidPayees: append([]string{}, c.PaidPayees...), Rails: make([]scorecard.Rail, len(c.Rails)),
		AnsweredAt: s.IssuedAt, ExpiresAt: s.ExpiresAt,
	}
	if c != unknown {
		a.Matched = scorecard.MatchPath
		if l.isURL(c.URL) {
			a.Matched = scorecard.MatchExact
		}
	}
	for i, r := range c.Rails {
		a.Rails[i] = scorecard.Rail{RailOffer: r.RailOffer, Defects: s.findings(r.Defects)}
		if a.Observed.PayTo == nil && r.PayTo != "" && (network == "" || network == r.Network) {
			a.Observed = scorecard.Observed{Advertised: &scorecard.Price{Atomic: r.Atomic, Asset: r.Asset}, PayTo: new(r.PayTo)}
			a.PayeeRotates = r.PayeeRotates
		}
	}
	codes, from := s.inherit(l, network, c)
	a.Defects = s.findings(codes)
	a.InheritedFrom = from
	a.Why = why(&a)
	return a, nil
}

func defectsOn(c *scorecard.SnapshotCapability, network string) (codes []string) {
	if network == "" {
		return c.Defects
	}
	for _, offered := range []bool{true, false} {
		found := false
		for _, r := range c.Rails {
			if r.Network == network && (r.PayTo != "") == offered {
				found = true
				codes = union(codes, r.Defects)
			}
		}
		if found {
			return codes
		}
	}
	return c.DefectsElsewhere
}

// inherit adds to the defects of c those that paid calls proved against another spelling of the URL.
func (s *snapshot) inherit(l lookup, network string, c *scorecard.SnapshotCapability) (codes []string, from *string) {
	own := defectsOn(c, network)
	if c.Passed {
		return own, nil
	}
	for _, spelled := range l.otherSpellings() {
		other := cmp.Or(s.match(spelled), unknown)
		theirs := slices.DeleteFunc(slices.Clone(defectsOn(other, network)), func(code string) bool { return !slices.Contains(proved, code) })
		if other == c || len(theirs) == 0 {
			continue
		}
		if codes = union(own, theirs); len(codes) > len(own) {
			return codes, new(other.ID)
		}
		break
	}
	return own, nil
}

// union keeps the gravest defect last.
func union(codes, more []string) []string {
	all := slices.Clone(codes)
	for _, code := range more {
		if !slices.Contains(all, code) {
			all = append(all, code)
		}
	}
	slices.SortStableFunc(all, func(a, b string) int { return slices.Index(proved, a) - slices.Index(proved, b) })
	return all
}

func (s *snapshot) findings(codes []string) []scorecard.Finding {
	all := make([]scorecard.Finding, len(codes))
	for i, code := range codes {
		all[i] = scorecard.Finding{Defect: code, Says: s.Says[code]}
	}
	return all
}

func why(a *scorecard.Answer) string {
	switch {
	case len(a.Defects) > 0:
		return a.Defects[len(a.Defects)-1].Says
	case a.Matched == scorecard.MatchNone:
		return "The snapshot has no record of this URL."
	case a.Band == scoring.Unrated:
		return "It has no grade."
	}
	return "Its grade is " + string(a.Band) + "."
}

func orNil[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return new(text)
}
