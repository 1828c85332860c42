package explorer

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const pageSize = 50

// filter selects capabilities. With a tier it lists that tier's cards, and
// without one each capability's leading card, a tier at a time.
type filter struct {
	Tier          scoring.Tier
	Band          scoring.Band
	Class         string
	Rail          rails.Rail
	Seller, Payee string
	// Words must all be in the name, the URL or the class.
	Words []string
}

// grade is a band with the tier that must stand beside it. With no card, the
// tier is empty.
type grade struct {
	Tier scoring.Tier
	Band scoring.Band
}

type row struct {
	ID, Name, Method, URL, Class string
	grade
	Composite         *float64
	SampleCount       int
	Flags             []string
	Defects, Warnings []scorecard.Finding
	offer
	// Leading is the card that speaks for the capability, which may be another tier's.
	LeadingTier scoring.Tier
	LeadingBand scoring.Band
	Shelf       int
	Rank        float64
}

// offer is the last quote. It is empty if there was none.
type offer struct {
	Asset  string
	Amount *money.Amount
}

// Price is in dollars.
func (o offer) Price() string {
	if o.Amount == nil {
		return ""
	}
	return o.Amount.Dollars()
}

// Network follows from the asset, as each rail has a token address of its own.
func (o offer) Network() string {
	for _, rail := range rails.All() {
		if strings.EqualFold(rail.Token.Hex(), o.Asset) {
			return rail.Network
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

// listing is one page of capabilities. No group holds two tiers.
type listing struct {
	Groups      [][]row
	First, Next string
}

// place is where a page ended.
type place struct {
	Shelf int
	Rank  float64
	ID    string
}

const (
	// rank is the expression that the index of standings is ordered by.
	rank = `(-coalesce(s.composite, -1))`
	// shelf orders the tiers, with the capabilities that have no card last.
	shelf = `(CASE s.tier WHEN 'OUTCOME_VERIFIED' THEN 0 WHEN 'DELIVERY_VERIFIED' THEN 1 WHEN 'LIVENESS_VERIFIED' THEN 2 ELSE 3 END)`
)

// list reads the page that an address asks for.
func (x *explorer) list(ctx context.Context, f filter, at *url.URL) (l listing, err error) {
	after, err := rest.After[place](at.Query().Get("after"))
	if err != nil {
		return l, rest.BadRequest("that is not a place in this list: start again from its first page")
	}
	sql, args := f.query(after)
	// Each page is planned for its own values: a rare class and a common one want different indexes.
	rows, err := postgres.AllByPosition[row](ctx, x.DB, sql, append([]any{pgx.QueryExecModeCacheDescribe}, args...)...)
	if err != nil {
		return l, err
	}
	rows, next := rest.Cut(rows, pageSize, func(r row) place { return place{r.Shelf, r.Rank, r.ID} })
	for i, r := range rows {
		if i == 0 || r.Tier != rows[i-1].Tier {
			l.Groups = append(l.Groups, nil)
		}
		l.Groups[len(l.Groups)-1] = append(l.Groups[len(l.Groups)-1], r)
	}
	if next != nil {
		l.Next = linkWith(at, "after", *next)
	}
	if after != nil {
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

func (f filter) query(after *place) (sql string, args []any) {
	bind := func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}
	card, order, where := "s.leads", shelf+", "+rank+", c.id", []string{"true"}
	if f.Tier != "" {
		card, order, where = "true", rank+", s.capability_id", append(where, "s.tier = "+bind(f.Tier))
	}
	for _, match := range [][2]string{{"s.band", string(f.Band)}, {"c.class", f.Class}, {"c.seller", f.Seller}, {"a.pay_to", f.Payee}} {
		if match[1] != "" {
			where = append(where, match[0]+" = "+bind(match[1]))
		}
	}
	if f.Rail.Name != "" {
		where = append(where, "lower(a.asset) = lower("+bind(f.Rail.Token.Hex())+")")
	}
	for _, word := range f.Words {
		where = append(where, "strpos(lower(c.name || ' ' || c.url || ' ' || c.class), lower("+bind(word)+")) > 0")
	}
	if after != nil {
		key := bind(after.Rank) + ", " + bind(after.ID)
		if f.Tier == "" {
			key = bind(after.Shelf) + ", " + key
		}
		where = append(where, "("+order+") > ("+key+")")
	}
	// The page is chosen first, so that only its own rows have their JSON read.
	return `
		SELECT c.id, c.name, c.method, c.url, c.class, coalesce(s.tier::text, ''), coalesce(s.band, 'UNRATED'), s.composite,
		       coalesce((s.figures ->> 'sample_count')::int, 0), s.figures -> 'flags', a.defects, a.warnings, coalesce(a.asset, ''), a.amount,
		       coalesce(l.tier::text, ''), coalesce(l.band, ''), shelf, rank
		FROM (
			SELECT c.id, s.tier, ` + shelf + ` AS shelf, ` + rank + ` AS rank
			FROM capabilities c LEFT JOIN standings s ON s.capability_id = c.id AND ` + card + ` LEFT JOIN advice a ON a.capability_id = c.id
			WHERE ` + strings.Join(where, " AND ") + ` ORDER BY ` + order + ` LIMIT ` + bind(pageSize+1) + `
		) page JOIN capabilities c USING (id)
		LEFT JOIN standings s ON s.capability_id = c.id AND s.tier = page.tier
		LEFT JOIN standings l ON l.capability_id = c.id AND l.leads
		LEFT JOIN advice a ON a.capability_id = c.id
		ORDER BY shelf, rank, c.id`, args
}
