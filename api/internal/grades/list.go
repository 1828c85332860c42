package grades

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

type listInput struct {
	Tier   string `query:"tier" enum:"LIVENESS_VERIFIED,DELIVERY_VERIFIED,OUTCOME_VERIFIED" doc:"Show this tier's cards, best first. Without it, each capability shows its leading card."`
	Sort   string `query:"sort" enum:"id,composite" doc:"composite needs tier, and is the default with it."`
	Band   string `query:"band" enum:"A,B,C,D,F,UNRATED" doc:"Only this band."`
	Class  string `query:"class" maxLength:"200"`
	Origin string `query:"origin" doc:"Such as https://api.example.com."`
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"100"`
	Cursor string `query:"cursor"`
}

// summary is a capability with the figures of one card. With no card yet, the
// tier is null.
type summary struct {
	ID          string              `json:"id"`
	Name        string              `json:"name"`
	URL         string              `json:"url"`
	Method      string              `json:"method"`
	Class       string              `json:"class"`
	Tier        *scoring.Tier       `json:"tier"`
	Band        scoring.Band        `json:"band"`
	Composite   *float64            `json:"composite"`
	SampleCount int                 `json:"sample_count"`
	Components  scoring.Components  `json:"components"`
	Flags       []string            `json:"flags"`
	Defects     []scorecard.Finding `json:"defects" nullable:"false" doc:"Reasons not to pay, whatever the band."`
	Warnings    []scorecard.Finding `json:"warnings" nullable:"false" doc:"paid_calls_failed comes first, if it applies."`
}

// place is where a page ended. Rank is nil in a list by id.
type place struct {
	ID   string
	Rank *float64
}

func (s routes) list(ctx context.Context, in *listInput) (page rest.Page[summary], err error) {
	ranked := in.Sort == "composite" || in.Sort == "" && in.Tier != ""
	sql, args, err := in.query(ranked)
	if err != nil {
		return page, err
	}
	// Each page is planned for its own values: a rare class and a common one want different indexes.
	rows, err := postgres.AllByPosition[summary](ctx, s.db, sql, append([]any{pgx.QueryExecModeCacheDescribe}, args...)...)
	page.Items, page.Next = rest.Cut(rows, in.Limit, func(last summary) place {
		switch {
		case !ranked:
			return place{ID: last.ID}
		case last.Composite == nil:
			return place{last.ID, new(1.0)}
		}
		return place{last.ID, new(-*last.Composite)}
	})
	return page, err
}

// rank is the expression that the index of standings is ordered by.
const rank = `(-coalesce(s.composite, -1))`

func (in *listInput) query(ranked bool) (sql string, args []any, err error) {
	if ranked && in.Tier == "" {
		return "", nil, rest.BadRequest("ranking needs tier=, because composites of different tiers do not compare")
	}
	after, err := rest.After[place](in.Cursor)
	if err != nil {
		return "", nil, err
	}
	if after != nil && ranked != (after.Rank != nil) {
		return "", nil, rest.BadRequest("cursor: it belongs to a list in another order")
	}
	bind := func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}

	card, id, where := "s.leads", "c.id", []string{"true"}
	if in.Tier != "" {
		card, id, where = "true", "s.capability_id", append(where, "s.tier = "+bind(in.Tier))
	}
	if in.Band == string(scoring.Unrated) && in.Tier == "" {
		where = append(where, "(s.band <> 'UNRATED') IS NOT TRUE") // with no card too
	} else if in.Band != "" {
		id, where = "s.capability_id", append(where, "s.band = "+bind(in.Band))
	}
	if in.Class != "" {
		where = append(where, "c.class = "+bind(listing.Class(in.Class)))
	}
	if in.Origin != "" {
		address, err := capability.Parse("", in.Origin)
		if err != nil {
			return "", nil, rest.BadRequest("origin: %v", err)
		}
		where = append(where, "c.origin = "+bind(address.Origin()))
	}
	order := id
	if ranked {
		order = rank + ", " + id
	}
	if after != nil && ranked {
		where = append(where, fmt.Sprintf("(%s) > (%s, %s)", order, bind(*after.Rank), bind(after.ID)))
	} else if after != nil {
		// On both sides, or a merge join would walk one of them from its start.
		from := bind(after.ID)
		card, where = card+" AND s.capability_id > "+from, append(where, "c.id > "+from)
	}
	sql = `
		SELECT c.id, c.name, c.url, c.method, c.class, s.tier, coalesce(s.band, 'UNRATED'), s.composite, coalesce((s.figures ->> 'sample_count')::int, 0),
		       coalesce(s.figures -> 'components', '{}'), coalesce(s.figures -> 'flags', '[]'),
		       coalesce((SELECT defects FROM advice WHERE capability_id = c.id), '[]'),
		       coalesce((SELECT warnings FROM advice WHERE capability_id = c.id), '[]')
		FROM capabilities c LEFT JOIN standings s ON s.capability_id = c.id AND ` + card + `
		WHERE ` + strings.Join(where, " AND ") + ` ORDER BY ` + order + ` LIMIT ` + bind(in.Limit+1)
	return sql, args, nil
}
