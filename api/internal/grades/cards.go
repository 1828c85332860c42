package grades

import (
	"context"
	"errors"
	"math"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/scorecard"
)

type cardInput struct {
	ID   string `path:"id"`
	Tier string `query:"tier" enum:"LIVENESS_VERIFIED,DELIVERY_VERIFIED,OUTCOME_VERIFIED"`
}

func (s routes) card(ctx context.Context, in *cardInput) (rest.Blob, error) {
	var hash string
	err := s.db.QueryRow(ctx, `
		SELECT card_hash FROM standings WHERE capability_id = $1 AND (tier::text = $2 OR $2 = '' AND leads)`, in.ID, in.Tier).Scan(&hash)
	if errors.Is(err, pgx.ErrNoRows) {
		if err = s.exists(ctx, in.ID); err == nil && in.Tier == "" {
			err = rest.NotFound("%s has no card yet", in.ID)
		} else if err == nil {
			err = rest.NotFound("%s has no card in the tier %s", in.ID, in.Tier)
		}
	}
	if err != nil {
		return rest.Blob{}, err
	}
	data, err := evidence.GetPublic(ctx, s.db, hash)
	return rest.Blob{Data: data, Hash: hash}, err
}

func (s routes) exists(ctx context.Context, id string) error {
	var known bool
	if err := s.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM capabilities WHERE id = $1)`, id).Scan(&known); known || err != nil {
		return err
	}
	return rest.NotFound("no capability has the id %.40q: /v1/check?url= finds one by its URL", id)
}

type historyInput struct {
	ID     string `path:"id"`
	Tier   string `query:"tier" enum:"LIVENESS_VERIFIED,DELIVERY_VERIFIED,OUTCOME_VERIFIED"`
	Limit  int    `query:"limit" minimum:"1" maximum:"100" default:"20"`
	Cursor string `query:"cursor"`
}

// issued is a card or a withdrawal.
type issued struct{}

// Schema implements huma.SchemaProvider.
func (issued) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{rest.Shape(r, reflect.TypeFor[scorecard.Card]()), rest.Shape(r, reflect.TypeFor[scorecard.Withdrawal]())}}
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
	type row struct {
		Sequence int64
		Hash     string
	}
	rows, err := postgres.AllByPosition[row](ctx, s.db, `
		SELECT sequence, hash FROM unnest(enum_range(NULL::tier)) t (tier), LATERAL (
			SELECT sequence, hash FROM cards WHERE capability_id = $1 AND tier = t.tier AND sequence < $3 ORDER BY sequence DESC LIMIT $4) c
		WHERE $2 IN ('', t.tier::text) ORDER BY sequence DESC LIMIT $4`, in.ID, in.Tier, before, in.Limit+1)
	if err == nil && len(rows) == 0 {
		err = s.exists(ctx, in.ID)
	}
	if err != nil {
		return history{}, err
	}
	rows, next := rest.Cut(rows, in.Limit, func(r row) int64 { return r.Sequence })
	page := history{Items: make([]rest.Stored[issued], len(rows)), Next: next}
	for i, r := range rows {
		if page.Items[i], err = evidence.GetPublic(ctx, s.db, r.Hash); err != nil {
			return history{}, err
		}
	}
	return page, nil
}
