package grades

import (
	"context"
	"errors"
	"math"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// TierInput is the parameter that chooses one kind of evidence. It is exported so that huma can fill it in.
type TierInput struct {
	Tier string `query:"tier" enum:"LIVENESS_VERIFIED,DELIVERY_VERIFIED,OUTCOME_VERIFIED" doc:"Only this kind of evidence."`
}

type cardInput struct {
	ID string `path:"id" doc:"The capability id, cap_…"`
	TierInput
}

func (s routes) card(ctx context.Context, in *cardInput) (rest.Blob, error) {
	current, _, err := standings.Current(ctx, s.db, in.ID)
	if err != nil {
		return rest.Blob{}, err
	}
	for _, card := range current {
		if string(card.Tier) == in.Tier || in.Tier == "" && card.Leads {
			data, err := evidence.GetPublic(ctx, s.db, card.Hash)
			return rest.Blob{Data: data, Hash: card.Hash}, err
		}
	}
	if err := s.exists(ctx, in.ID); err != nil {
		return rest.Blob{}, err
	}
	if in.Tier == "" {
		return rest.Blob{}, rest.NotFound("%s has no scorecard yet", in.ID)
	}
	return rest.Blob{}, rest.NotFound("%s has no scorecard for tier=%s", in.ID, in.Tier)
}

func (s routes) exists(ctx context.Context, id string) error {
	_, err := standings.Get(ctx, s.db, id)
	if errors.Is(err, standings.ErrNotFound) {
		return rest.NotFound("no endpoint has the id %.40q: /v1/check?url= finds one by its URL", id)
	}
	return err
}

type historyInput struct {
	ID string `path:"id" doc:"The capability id, cap_…"`
	TierInput
	Limit  int    `query:"limit" minimum:"1" maximum:"100" default:"20"`
	Cursor string `query:"cursor"`
}

// issued is a scorecard or a withdrawal.
type issued struct{}

// Schema implements huma.SchemaProvider.
func (issued) Schema(r huma.Registry) *huma.Schema {
	card := rest.Shape(r, reflect.TypeFor[scorecard.Card]())
	return &huma.Schema{AnyOf: []*huma.Schema{card, rest.Shape(r, reflect.TypeFor[scorecard.Withdrawal]())}}
}

type history rest.Page[rest.Stored[issued]]

func (s routes) history(ctx context.Context, in *historyInput) (history, error) {
	before, err := rest.After[int64](in.Cursor)
	if err != nil {
		return history{}, err
	}
	if before == nil {
		before = new(int64(math.MaxInt64))
	}
	rows, err := standings.History(ctx, s.db, in.ID, scoring.Tier(in.Tier), *before, in.Limit+1)
	if err == nil && len(rows) == 0 {
		err = s.exists(ctx, in.ID)
	}
	if err != nil {
		return history{}, err
	}
	rows, next := rest.Cut(rows, in.Limit, func(r standings.Issued) int64 { return r.Sequence })
	page := history{Items: make([]rest.Stored[issued], len(rows)), Next: next}
	for i, r := range rows {
		if page.Items[i], err = evidence.GetPublic(ctx, s.db, r.Hash); err != nil {
			return history{}, err
		}
	}
	return page, nil
}
