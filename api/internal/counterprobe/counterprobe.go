// Package counterprobe takes and publishes sellers' answers to entries.
//
// Anyone may file, so a filing is only ever its own bytes: no hash in it makes
// anything else public, and unproven filings share a fixed allowance of disk.
// A filing whose hash is on the seller's origin does not need that allowance.
// Nothing here is read by scoring.
package counterprobe

import (
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// Options are the parts that filing and proving need.
type Options struct {
	DB    *pgxpool.Pool
	Clock clock.Clock
	Log   *slog.Logger
	Dial  *dial.Guard
}

type routes struct {
	Options
	queue   *jobs.Client
	limiter *rest.Limiter
}

// Mount adds the routes. The queue only inserts jobs.
func Mount(r *rest.Router, o Options, queue *jobs.Client) {
	s := routes{o, queue, rest.NewLimiter(o.Clock, rest.Rate{Burst: 120, Every: time.Minute}, rest.Rate{Burst: 1200, Every: 100 * time.Millisecond})}
	const path = "/v1/counter-probe"
	rest.JSON(r, huma.Operation{
		OperationID: "fileCounterProbe", Method: http.MethodPost, Path: path, Summary: "Answer an entry with your own run",
		// The server reads one byte short of its limit.
		DefaultStatus: http.StatusCreated, MaxBodyBytes: logdoc.MaxFilingBytes + 1,
	}, s.file)
	// The handler takes the bytes as they came, since they are what is hashed.
	spec := r.API.OpenAPI()
	spec.Paths[path].Post.RequestBody.Content = map[string]*huma.MediaType{
		"application/json": {Schema: spec.Components.Schemas.Schema(reflect.TypeFor[logdoc.Filing](), true, "")},
	}
	rest.JSON(r, huma.Operation{
		OperationID: "listCounterProbes", Method: http.MethodGet, Path: "/v1/trust/{id}/counter-probes", Summary: "List sellers' answers, proven ones first",
	}, s.list)
}

type listInput struct {
	ID      string `path:"id"`
	Answers string `query:"answers" doc:"Only the answers to this entry."`
	Limit   int    `query:"limit" minimum:"1" maximum:"100" default:"20"`
	Cursor  string `query:"cursor"`
}

func (s routes) list(ctx context.Context, in *listInput) (rest.Page[Item], error) {
	f := Filter{CapabilityID: in.ID, Brief: true}
	if in.Answers != "" {
		var ok bool
		if f.Answers, ok = digest.Parse(in.Answers); !ok {
			return rest.Page[Item]{}, rest.BadRequest("answers: %s", notAHash)
		}
	}
	var known bool
	if err := s.DB.QueryRow(ctx, `SELECT EXISTS (SELECT FROM capabilities WHERE id = $1)`, in.ID).Scan(&known); err != nil {
		return rest.Page[Item]{}, err
	} else if !known {
		return rest.Page[Item]{}, rest.NotFound("no capability has the id %.40q", in.ID)
	}
	return List(ctx, s.DB, f, in.Cursor, in.Limit)
}

const notAHash = "a hash is 64 hex digits, with or without sha256: before them"

func idOf(hash string) string { return "cp_" + hash[len("sha256:"):][:32] }
