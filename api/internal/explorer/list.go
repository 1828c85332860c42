package explorer

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scoring"
)

const pageSize = 50

// sorting is a way to sort a list. Its order is also the value of the parameter sort.
type sorting struct {
	Order standings.Order
	Name  string
	// Link is the list's first page in this order.
	Link string
}

var sortings = []sorting{
	{Order: standings.BestFirst, Name: "Best"}, {Order: standings.WorstFirst, Name: "Worst"},
	{Order: standings.CheapestFirst, Name: "Cheapest"}, {Order: standings.DearestFirst, Name: "Dearest"},
	{Order: standings.MostSamples, Name: "Most samples"}, {Order: standings.ByName, Name: "Name"},
}

// listing is one page of endpoints. No group holds two tiers.
type listing struct {
	Groups [][]row
	// Total counts the endpoints on all the pages.
	Total                 int
	Order                 standings.Order
	Sortings              []sorting
	First, Previous, Next string
}

// list reads the page that an address asks for.
func (x *explorer) list(ctx context.Context, q standings.Query, at *url.URL) (l listing, err error) {
	if err := parsePlace(&q, at.Query()); err != nil {
		return l, err
	}
	l.Order = q.Order
	for _, s := range sortings {
		s.Link = linkWith(firstPage(at), "sort", string(s.Order))
		l.Sortings = append(l.Sortings, s)
	}
	q.Limit = pageSize + 1
	found, err := standings.List(ctx, x.DB, q)
	if err != nil {
		return l, err
	}
	more := len(found) > pageSize
	earlier, later := q.After != nil, more
	if q.Before != nil {
		earlier, later = more, true
		found = found[max(0, len(found)-pageSize):]
	}
	var rows []row
	for _, r := range found[:min(len(found), pageSize)] {
		rows = append(rows, row{r, q.Network})
	}
	l.Groups = groupBy(rows, func(r row) scoring.Tier { return r.Tier })
	if earlier || q.Before != nil && len(rows) == 0 {
		l.First = firstPage(at).String()
	}
	if earlier && len(rows) > 0 {
		l.Previous = linkWith(firstPage(at), "before", rest.Cursor(rows[0].Place()))
	}
	if later && len(rows) > 0 {
		l.Next = linkWith(firstPage(at), "after", rest.Cursor(rows[len(rows)-1].Place()))
	}
	l.Total = len(rows)
	if earlier || later {
		l.Total, err = standings.Count(ctx, x.DB, q)
	}
	return l, err
}

// parsePlace reads the order of a list, and which page of it is wanted.
func parsePlace(q *standings.Query, query url.Values) error {
	q.Order = standings.Order(query.Get("sort"))
	if !slices.ContainsFunc(sortings, func(s sorting) bool { return s.Order == q.Order }) {
		return rest.BadRequest("sort is worst, cheapest, dearest, samples or name, not %.40q", q.Order)
	}
	var badAfter, badBefore error
	q.After, badAfter = rest.After[standings.Place](query.Get("after"))
	q.Before, badBefore = rest.After[standings.Place](query.Get("before"))
	if errors.Join(badAfter, badBefore) != nil || q.After != nil && (q.After.Rank == nil || q.Before != nil) ||
		q.Before != nil && q.Before.Rank == nil {
		return rest.BadRequest("that is not a place in this list: start again from its first page")
	}
	return nil
}

// groupBy splits items into runs that have the same tier.
func groupBy[T any](items []T, tier func(T) scoring.Tier) (groups [][]T) {
	for i, item := range items {
		if i == 0 || tier(item) != tier(items[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], item)
	}
	return groups
}

func firstPage(at *url.URL) *url.URL {
	return &url.URL{Path: at.Path, RawQuery: withParameter(withParameter(at.Query(), "after", ""), "before", "").Encode()}
}

// linkWith is the same page with one parameter changed.
func linkWith(at *url.URL, name, value string) string {
	return (&url.URL{Path: at.Path, RawQuery: withParameter(at.Query(), name, value).Encode()}).String()
}

// withParameter returns a copy with one parameter changed. Empty ones are dropped.
func withParameter(query url.Values, name, value string) url.Values {
	query = maps.Clone(query)
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return query
}
