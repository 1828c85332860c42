package explorer

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/teppi/teppi/api/internal/rest"
	classes "github.com/teppi/teppi/internal/listing"
	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/internal/rails"
	"github.com/teppi/teppi/scoring"
)

const (
	// facetsFor is how long the counts are reused, since they read whole tables.
	facetsFor = 30 * time.Second
	// classChoices bounds the menu of classes, which sellers name.
	classChoices = 60
)

var rankingPage = newPage[rankingView]("ranking")

type rankingView struct {
	Filter  filter
	Tabs    []tab
	Bands   []scoring.Band
	Classes []string
	Rails   []rails.Rail
	listing
}

type tab struct {
	tierWords
	Link  string
	Cards int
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
	known, err := x.facets.get(ctx, x.DB, x.Clock.Now())
	if err != nil {
		return err
	}
	v := rankingView{Bands: bands, Classes: known.Classes}
	start, _ := url.Parse(linkWith(at, "after", ""))
	for _, t := range tiers {
		v.Tabs = append(v.Tabs, tab{t, linkWith(start, "tier", t.Slug()), known.Cards[t.Tier]})
		if known.Cards[t.Tier] > 0 {
			f.Tier = cmp.Or(f.Tier, t.Tier)
		}
	}
	f.Tier = cmp.Or(f.Tier, scoring.Outcome)
	if f.Class != "" && !slices.Contains(v.Classes, f.Class) {
		v.Classes = slices.Concat(v.Classes, []string{f.Class})
	}
	v.Filter, v.Rails = f, slices.DeleteFunc(rails.All(), func(r rails.Rail) bool {
		return r != f.Rail && !slices.Contains(known.Assets, strings.ToLower(r.Token.Hex()))
	})
	// The next page must stay in this tier, even if the default changes meanwhile.
	here, _ := url.Parse(linkWith(at, "tier", describeTier(f.Tier).Slug()))
	if v.listing, err = x.list(ctx, f, here); err != nil {
		return err
	}
	return rankingPage.Write(c.Response(), http.StatusOK, v)
}

func parseFilter(query url.Values) (f filter, err error) {
	if f.Tier, err = parseTier(query.Get("tier")); err != nil {
		return f, err
	}
	f.Class, f.Band = classes.Class(query.Get("class")), scoring.Band(strings.ToUpper(query.Get("band")))
	if f.Band != "" && !slices.Contains(bands, f.Band) {
		return f, rest.BadRequest("the band is A, B, C, D, F or UNRATED, not %.40q", query.Get("band"))
	}
	network := strings.ToLower(query.Get("network"))
	var known bool
	if f.Rail, known = rails.Find(network); !known && network != "" {
		return f, rest.BadRequest("%.40q is not a network that Teppi pays on", network)
	}
	return f, nil
}

// facets is what there is to choose from.
type facets struct {
	Cards           map[scoring.Tier]int
	Classes, Assets []string
}

type facetCache struct {
	mu   sync.Mutex
	last facets
	at   time.Time
}

func (c *facetCache) get(ctx context.Context, q postgres.Querier, now time.Time) (facets, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.at).Abs() < facetsFor {
		return c.last, nil
	}
	fresh, err := postgres.One[facets](ctx, q, `
		SELECT (SELECT json_object_agg(tier, n) FROM (SELECT tier, count(*) AS n FROM standings GROUP BY tier) tiers),
		       ARRAY(SELECT class FROM (SELECT class FROM capabilities GROUP BY class ORDER BY count(*) DESC, class LIMIT $1) common ORDER BY class),
		       ARRAY(SELECT DISTINCT lower(asset) FROM (SELECT DISTINCT asset FROM advice WHERE asset IS NOT NULL) assets)`, classChoices)
	if err == nil {
		c.last, c.at = fresh, now
	}
	return fresh, err
}
