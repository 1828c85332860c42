package grades

import (
	"context"
	"errors"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

type listInput struct {
	TierInput
	Sort     string `query:"sort" enum:"id,composite" doc:"composite, the best score first, needs tier and is the default with it."`
	Band     string `query:"band" enum:"A,B,C,D,F,UNRATED" doc:"Only this grade."`
	Class    string `query:"class" maxLength:"200" doc:"Only this category."`
	Query    string `query:"q" doc:"Only endpoints that have all these words in their name, description, tags, URL or category."`
	MaxPrice string `query:"max_price" doc:"Only endpoints whose price is known and at most this many dollars, such as 0.05."`
	Network  string `query:"network" doc:"Only endpoints that have made an offer on this network, such as base or eip155:8453."`
	Status   string `query:"status" enum:"active,paused,retired,delisted" doc:"Only this status."`
	Origin   string `query:"origin" doc:"Such as https://api.example.com."`
	Limit    int    `query:"limit" minimum:"1" maximum:"500" default:"100"`
	Cursor   string `query:"cursor"`
}

// summary is an endpoint with the figures of one scorecard. With none yet, the tier is null.
type summary struct {
	ID          string                `json:"id"`
	Name        string                `json:"name"`
	URL         string                `json:"url"`
	Method      string                `json:"method"`
	Class       string                `json:"class"`
	Tier        *scoring.Tier         `json:"tier" doc:"The kind of evidence: the one asked for, or that of the main scorecard."`
	Band        scoring.Band          `json:"band" doc:"The grade."`
	Composite   *float64              `json:"composite"`
	SampleCount int                   `json:"sample_count"`
	Components  scoring.Components    `json:"components"`
	Flags       []string              `json:"flags"`
	Defects     []scorecard.Finding   `json:"defects" nullable:"false" doc:"Reasons not to pay, as /v1/check gives them for this network."`
	Warnings    []scorecard.Finding   `json:"warnings" nullable:"false" doc:"paid_calls_failed comes first, if it applies."`
	Description string                `json:"description" doc:"From its listing. It is the seller's text."`
	Status      catalog.Status        `json:"status" enum:"active,paused,retired,delisted" doc:"Only an active endpoint is probed."`
	PriceUSD    *string               `json:"price_usd" doc:"In dollars: that of the first offer or, with none, that in its listing."`
	Network     *string               `json:"network" doc:"The CAIP-2 id of the first offer's network."`
	Offers      []scorecard.FindOffer `json:"offers" nullable:"false" doc:"Its last offers: the cheapest first, and any with a defect last."`
}

func (s routes) list(ctx context.Context, in *listInput) (page rest.Page[summary], err error) {
	q := standings.Query{
		Grade:  standings.Grade{Tier: scoring.Tier(in.Tier), Band: scoring.Band(in.Band)},
		Status: catalog.Status(in.Status), ByID: in.Sort == "id" || in.Sort == "" && in.Tier == "", Limit: in.Limit + 1,
	}
	q.Filter, err = standings.ParseFilter(scorecard.FindQuestion{
		Query: in.Query, MaxPrice: in.MaxPrice, Network: in.Network, Class: in.Class,
	})
	if err != nil {
		return page, rest.BadRequest("%v", err)
	}
	if !q.ByID && in.Tier == "" {
		return page, rest.BadRequest("ranking needs tier=, because scores from different kinds of evidence do not compare")
	}
	if q.After, err = rest.After[standings.Place](in.Cursor); err != nil {
		return page, err
	}
	if in.Origin != "" {
		address, err := capability.Parse("", in.Origin)
		if err != nil {
			return page, rest.BadRequest("origin: %v", err)
		}
		q.Origin = address.Origin()
	}
	rows, err := standings.List(ctx, s.db, q)
	if errors.Is(err, standings.ErrOtherOrder) {
		return page, rest.BadRequest("cursor: %v", err)
	}
	rows, page.Next = rest.Cut(rows, in.Limit, standings.Row.Place)
	page.Items = make([]summary, len(rows))
	for i, r := range rows {
		page.Items[i] = summary{
			ID: r.ID, Name: r.Name, URL: r.URL, Method: r.Method, Class: r.Class, Band: r.Band, Composite: r.Composite,
			SampleCount: r.SampleCount, Components: r.Components, Flags: r.Flags, Defects: r.Defects, Warnings: r.Warnings,
			Description: r.Description, Status: r.Status, PriceUSD: r.PriceUSD, Offers: r.OffersOn(q.Network),
		}
		if offers := page.Items[i].Offers; len(offers) > 0 {
			page.Items[i].Network = &offers[0].Network
		}
		if r.Tier != "" {
			page.Items[i].Tier = &r.Tier
		}
	}
	return page, err
}
