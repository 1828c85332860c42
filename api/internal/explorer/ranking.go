package explorer

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
)

var rankingPage = newPage[rankingView]("ranking")

type rankingView struct {
	filters
	Tabs []tab
	listing
}

type tab struct {
	tierWords
	Link string
}

// ranking is the home page: the search, and below it the list of one tier, by default the strongest that has a card.
func (x *explorer) ranking(ctx context.Context, c echo.Context) (err error) {
	at := c.Request().URL
	if at.Query().Get("q") != "" {
		return x.search(ctx, c)
	}
	var v rankingView
	if v.filters, err = x.readFilters(ctx, at.Query()); err != nil {
		return err
	}
	if v.Chosen.Band, err = parseBand(at.Query().Get("band")); err != nil {
		return err
	}
	tier, err := parseTier(at.Query().Get("tier"))
	if err != nil {
		return err
	}
	v.Chosen.Tier = cmp.Or(tier, v.Strongest)
	for _, t := range tiers {
		v.Tabs = append(v.Tabs, tab{t, linkWith(firstPage(at), "tier", t.Slug)})
	}
	// The next page must stay in this tier, even if the default changes meanwhile.
	here, _ := url.Parse(linkWith(at, "tier", describeTier(v.Chosen.Tier).Slug))
	v.Menus = append([]menu{newMenu(here, "band", "Any grade", v.Chosen.Band, bands, describeBand)}, v.menus(here)...)
	if v.listing, err = x.list(ctx, v.Chosen, here); err != nil {
		return err
	}
	return rankingPage.Write(c.Response(), http.StatusOK, v)
}
