package explorer

import (
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/find"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

var findPage = newPage[findView]("find")

type findView struct {
	filters
	// Best holds what /v1/find gives, on the first page only. No group holds two tiers.
	Best [][]match
	// APILink is the same search as an agent makes it.
	APILink string
	// The listing has the other endpoints with these words, those that are not fit to be paid among them.
	listing
}

type match struct{ scorecard.FindItem }

// Grade is that of its main scorecard.
func (m match) Grade() standings.Grade {
	if m.Tier == nil {
		return standings.Grade{Band: m.Band}
	}
	return standings.Grade{Tier: *m.Tier, Band: m.Band}
}

// shelf is the same for matches that are ranked together.
func (m match) shelf() scoring.Tier {
	if m.Tested {
		return *m.Tier
	}
	return ""
}

// searchWords shows the sellers that can do what the words ask for.
func (x *explorer) searchWords(ctx context.Context, c echo.Context, words string) (err error) {
	var v findView
	query := withParameter(c.QueryParams(), "q", words)
	if v.filters, err = x.readFilters(ctx, query); err != nil {
		return err
	}
	v.Menus = v.menus(&url.URL{Path: "/search", RawQuery: query.Encode()})
	items, err := find.Items(ctx, x.DB, v.Chosen.Filter, scorecard.DefaultFindLimit)
	if err != nil {
		return err
	}
	others := v.Chosen
	var best []match
	for _, item := range items {
		others.Except = append(others.Except, item.CapabilityID)
		best = append(best, match{item})
	}
	if v.listing, err = x.list(ctx, others, c.Request().URL); err != nil {
		return err
	}
	if v.Previous == "" {
		v.Best = groupBy(best, match.shelf)
	}
	asked := url.Values{}
	for _, name := range []string{"q", "max_price", "network", "class"} {
		asked = withParameter(asked, name, query.Get(name))
	}
	v.APILink = "/v1/find?" + asked.Encode()
	return findPage.Write(c.Response(), http.StatusOK, v)
}
