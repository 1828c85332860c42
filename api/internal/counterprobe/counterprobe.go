// Package counterprobe holds the routes that take and list sellers' answers to probe results.
package counterprobe

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/counterprobe"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// Item is one published counter-probe.
type Item = counterprobe.Item

// Filter picks the counter-probes to list.
type Filter = counterprobe.Filter

type routes struct {
	counterprobe.Options
	queue   *jobs.Client
	limiter *rest.Limiter
}

// Mount adds the routes. The queue only inserts jobs.
func Mount(r *rest.Router, o counterprobe.Options, queue *jobs.Client) {
	eachCaller := rest.Rate{Burst: 120, Every: time.Minute}
	allCallers := rest.Rate{Burst: 1200, Every: 100 * time.Millisecond}
	s := routes{o, queue, rest.NewLimiter(o.Clock, eachCaller, allCallers)}
	const path = "/v1/counter-probe"
	rest.JSON(r, huma.Operation{
		OperationID: "fileCounterProbe", Method: http.MethodPost, Path: path, Summary: "Answer a probe result with your own run",
		// The server reads one byte short of its limit.
		DefaultStatus: http.StatusCreated, MaxBodyBytes: logdoc.MaxFilingBytes + 1,
	}, s.file)
	// The handler takes the bytes as they came, since they are what is hashed.
	spec := r.API.OpenAPI()
	spec.Paths[path].Post.RequestBody.Content = map[string]*huma.MediaType{
		"application/json": {Schema: spec.Components.Schemas.Schema(reflect.TypeFor[logdoc.Filing](), true, "")},
	}
	rest.JSON(r, huma.Operation{
		OperationID: "listCounterProbes", Method: http.MethodGet, Path: "/v1/trust/{id}/counter-probes",
		Summary: "List sellers' answers, proven ones first",
	}, s.list)
}

type fileInput struct{ RawBody []byte }

func (s routes) file(ctx context.Context, in *fileInput) (logdoc.Filed, error) {
	if wait := s.limiter.Take(ctx); wait > 0 {
		return logdoc.Filed{}, rest.TooMany(wait, "filings")
	}
	filed, err := s.File(ctx, s.queue, in.RawBody)
	refusal, refused := errors.AsType[*counterprobe.Refusal](err)
	if !refused {
		return filed, err
	}
	switch refusal.Kind {
	case counterprobe.Unknown:
		return filed, rest.NotFound("%s", refusal)
	case counterprobe.TooLarge:
		return filed, rest.Fail(http.StatusRequestEntityTooLarge, "too_large", "%s", refusal)
	case counterprobe.TooMany:
		return filed, rest.TooMany(time.Hour, refusal.Message)
	}
	return filed, rest.BadRequest("%s", refusal)
}

type listInput struct {
	ID      string `path:"id"`
	Answers string `query:"answers" doc:"Only the answers to this probe result."`
	Limit   int    `query:"limit" minimum:"1" maximum:"100" default:"20"`
	Cursor  string `query:"cursor"`
}

func (s routes) list(ctx context.Context, in *listInput) (rest.Page[Item], error) {
	f := Filter{CapabilityID: in.ID, Brief: true}
	if in.Answers != "" {
		var ok bool
		if f.Answers, ok = digest.Parse(in.Answers); !ok {
			return rest.Page[Item]{}, rest.BadRequest("answers: %s", counterprobe.NotAHash)
		}
	}
	if known, err := postgres.Value[bool](ctx, s.DB, `SELECT EXISTS (SELECT FROM capabilities WHERE id = $1)`, in.ID); err != nil {
		return rest.Page[Item]{}, err
	} else if !known {
		return rest.Page[Item]{}, rest.NotFound("no endpoint has the id %.40q", in.ID)
	}
	return List(ctx, s.DB, f, in.Cursor, in.Limit)
}

// List returns the page of counter-probes that follows a cursor.
func List(ctx context.Context, q postgres.Querier, f Filter, cursor string, limit int) (page rest.Page[Item], err error) {
	after, err := rest.After[counterprobe.Place](cursor)
	if err != nil {
		return page, err
	}
	items, err := counterprobe.List(ctx, q, f, after, limit+1)
	page.Items, page.Next = rest.Cut(items, limit, Item.Place)
	return page, err
}
