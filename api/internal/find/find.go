// Package find answers the question of which seller to pay.
//
// A buyer's words go into the answer and nowhere else: they are not stored or logged.
package find

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

// goodFor is how long an answer holds.
const goodFor = 5 * time.Minute

// Finder makes signed answers.
type Finder struct {
	DB *pgxpool.Pool
	// Signer holds the key for signing.Checks.
	Signer *signing.Signer
	Clock  clock.Clock
}

type input struct {
	Query    string `query:"q" doc:"What you want done, in a few words and at most 200 characters. If left out, every endpoint matches."`
	MaxPrice string `query:"max_price" doc:"The most that a call may cost, in dollars, such as 0.05."`
	Network  string `query:"network" doc:"Only endpoints that have made an offer on this network, such as base or eip155:8453."`
	Class    string `query:"class" doc:"Only this category."`
	Limit    int    `query:"limit" minimum:"1" maximum:"50" doc:"The default is 10."`
}

// Mount adds the route.
func (f *Finder) Mount(r *rest.Router) {
	rest.Bytes(r, huma.Operation{
		OperationID: "find", Method: http.MethodGet, Path: "/v1/find", RejectUnknownQueryParameters: true,
		Summary: "Get a signed list of the sellers that can do a job, by proven deliveries for a dollar",
	}, rest.Document[scorecard.FindAnswer](), func(ctx context.Context, in *input) (rest.Blob, error) {
		answer, err := f.Ask(ctx, scorecard.FindQuestion(*in))
		if err != nil {
			return rest.Blob{}, err
		}
		data, err := digest.Canonical(answer)
		return rest.Blob{Data: data, Cache: rest.Secret}, err
	})
}

// Ask returns the signed answer to a question.
func (f *Finder) Ask(ctx context.Context, q scorecard.FindQuestion) (a scorecard.FindAnswer, err error) {
	filter, err := standings.ParseFilter(q)
	if err != nil {
		return a, rest.BadRequest("%v", err)
	}
	if q.Limit < 0 || q.Limit > scorecard.MaxFindLimit {
		return a, rest.BadRequest("limit: it is from 1 to %d, not %d", scorecard.MaxFindLimit, q.Limit)
	}
	now := f.Clock.Now().UTC().Truncate(time.Second)
	a = scorecard.FindAnswer{Schema: scorecard.FindSchema, Question: q, AnsweredAt: now, ExpiresAt: now.Add(goodFor)}
	if a.Items, err = Items(ctx, f.DB, filter, cmp.Or(q.Limit, scorecard.DefaultFindLimit)); err != nil {
		return a, err
	}
	key, err := f.Signer.Key(ctx, f.DB)
	if err != nil {
		return a, err
	}
	a.SigningKeyID = key.ID
	a.Signature, err = signing.Sign(key, a)
	return a, err
}
