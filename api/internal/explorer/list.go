package explorer

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const pageSize = 50

type row struct{ standings.Row }

// assetNetwork names the network of a token, which has an address of its own on each.
func assetNetwork(asset string) string {
	for _, rail := range rails.All() {
		if strings.EqualFold(rail.Token.Hex(), asset) {
			return look.Network(rail.Network)
		}
	}
	return ""
}

// FailsUnpaid reports whether its only card hides that paid calls have failed.
func (r row) FailsUnpaid() bool { return failsUnpaid(r.Warnings) }

func failsUnpaid(warnings []scorecard.Finding) bool {
	return slices.ContainsFunc(warnings, func(f scorecard.Finding) bool { return f.Defect == scorecard.PaidCallsFailed })
}

// Lacks says in a few words how far off a grade is.
func (r row) Lacks() string {
	if slices.Contains(r.Flags, scoring.FlagOutcomeUnseen) {
		return "results unseen"
	}
	if r.SampleCount < samplesForGrade {
		return fmt.Sprintf("%d of %d samples", r.SampleCount, samplesForGrade)
	}
	return "too recent"
}

// listing is one page of endpoints. No group holds two tiers.
type listing struct {
	Groups      [][]row
	First, Next string
}

// list reads the page that an address asks for.
func (x *explorer) list(ctx context.Context, q standings.Query, at *url.URL) (l listing, err error) {
	q.Limit = pageSize + 1
	q.After, err = rest.After[standings.Place](at.Query().Get("after"))
	if err != nil || q.After != nil && q.After.Rank == nil {
		return l, rest.BadRequest("that is not a place in this list: start again from its first page")
	}
	rows, err := standings.List(ctx, x.DB, q)
	if err != nil {
		return l, err
	}
	rows, next := rest.Cut(rows, pageSize, standings.Row.Place)
	for i, r := range rows {
		if i == 0 || r.Tier != rows[i-1].Tier {
			l.Groups = append(l.Groups, nil)
		}
		l.Groups[len(l.Groups)-1] = append(l.Groups[len(l.Groups)-1], row{r})
	}
	if next != nil {
		l.Next = linkWith(at, "after", *next)
	}
	if q.After != nil {
		l.First = linkWith(at, "after", "")
	}
	return l, nil
}

// linkWith is the same page with one parameter changed. Empty ones are dropped.
func linkWith(at *url.URL, name, value string) string {
	query := at.Query()
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: at.Path, RawQuery: query.Encode()}).String()
}
