package explorer

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scoring"
)

var rankingPage = newPage[rankingView]("ranking")

type rankingView struct {
	Filter  standings.Query
	Tabs    []tab
	Bands   []scoring.Band
	Classes []string
	Rails   []rails.Rail
	listing
}

type tab struct {
	tierWords
	Link string
}

// Filtered reports whether more than the tier was chosen.
func (v rankingView) Filtered() bool {
	return v.Filter.Band != "" || v.Filter.Class != "" || v.Filter.Rail.Name != ""
}

// ranking lists one tier, by default the strongest that has a card.
func (x *explorer) ranking(ctx context.Context, c echo.Context) error {
	at := c.Request().URL
	f, err := parseFilter(at.Query())
	if err != nil {
		return err
	}
	known, err := standings.ReadChoices(ctx, x.DB, at.Query().Get("class"))
	if err != nil {
		return err
	}
	v := rankingView{Bands: bands, Classes: known.Classes}
	start, _ := url.Parse(linkWith(at, "after", ""))
	for _, t := range tiers {
		v.Tabs = append(v.Tabs, tab{t, linkWith(start, "tier", t.Slug)})
	}
	f.Class = known.ChosenClass
	f.Tier = cmp.Or(f.Tier, known.Strongest)
	v.Filter, v.Rails = f, slices.DeleteFunc(rails.All(), func(r rails.Rail) bool {
		return r != f.Rail && !slices.Contains(known.Assets, strings.ToLower(r.Token.Hex()))
	})
	// The next page must stay in this tier, even if the default changes meanwhile.
	here, _ := url.Parse(linkWith(at, "tier", describeTier(f.Tier).Slug))
	if v.listing, err = x.list(ctx, f, here); err != nil {
		return err
	}
	return rankingPage.Write(c.Response(), http.StatusOK, v)
}

func parseFilter(query url.Values) (f standings.Query, err error) {
	if f.Tier, err = parseTier(query.Get("tier")); err != nil {
		return f, err
	}
	f.Band = scoring.Band(strings.ToUpper(query.Get("band")))
	if f.Band != "" && !slices.Contains(bands, f.Band) {
		return f, rest.BadRequest("the grade is A, B, C, D, F or UNRATED, not %.40q", query.Get("band"))
	}
	network := strings.ToLower(query.Get("network"))
	var known bool
	f.Rail, known = rails.Find(network)
	if !known && network != "" {
		return f, rest.BadRequest("%.40q is not a network that Teppi pays on", network)
	}
	return f, nil
}
