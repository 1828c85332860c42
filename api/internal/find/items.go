package find

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/check"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

const whyUntested = "Untested: it has no scorecard for paid calls, so nothing shows that it delivers."

// Items returns the endpoints that match, the best first.
func Items(ctx context.Context, db *pgxpool.Pool, filter standings.Filter, limit int) ([]scorecard.FindItem, error) {
	found, err := standings.Find(ctx, db, filter, limit)
	items := make([]scorecard.FindItem, len(found))
	for i, f := range found {
		items[i] = newItem(f, filter.Network)
	}
	return items, err
}

func newItem(f standings.Found, network string) scorecard.FindItem {
	item := scorecard.FindItem{
		CapabilityID: f.ID, URL: f.URL, Method: f.Method, Name: f.Name, Description: f.Description, Tags: f.Tags, Class: f.Class,
		Tested: f.Rank.DeliveryLower != nil, Scorecard: f.CardHash, Tier: f.Tier, Band: scoring.Unrated,
		Why: whyUntested, Warnings: f.Warnings,
		DeliveryLower: f.Rank.DeliveryLower, PriceUSD: f.Rank.PriceUSD,
		DeliveriesPerDollar: f.Rank.DeliveriesPerDollar, Relevance: f.Rank.Relevance,
		Offers: f.OffersOn(network), OutputSchemaHash: f.SchemaHash(),
	}
	item.Offers = slices.DeleteFunc(item.Offers, func(o scorecard.FindOffer) bool { return len(f.DefectsOn(o.Network)) > 0 })
	if f.Figures != nil {
		item.Band = f.Figures.Band
		item.SampleCount = f.Figures.SampleCount
	}
	if item.Tested {
		item.LatencyMS = f.P95MS
		item.Why = check.Why(&scorecard.Answer{
			Matched: scorecard.MatchExact, Tier: f.Tier, Band: item.Band, SampleCount: item.SampleCount, Flags: f.Figures.Flags,
		}, f.PaidCalls)
	}
	if in := f.Example(); in != nil {
		item.InputExample = &scorecard.InputExample{
			Path: in.Path, Query: in.Query, Headers: in.Headers, ContentType: in.ContentType, Body: in.Body,
		}
	}
	return item
}
