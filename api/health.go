package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/singleflight"

	"github.com/teppi/teppi/api/internal/rest"
)

const pingTime = 3 * time.Second

type health struct {
	Status string `json:"status"`
}

func mountHealth(r *rest.Router, o Options) {
	rest.JSON(r, huma.Operation{OperationID: "getHealth", Method: http.MethodGet, Path: rest.HealthPath,
		Summary: "200 while the process runs"},
		func(context.Context, *struct{}) (health, error) { return health{"ok"}, nil })

	// The route is never shed, so its callers share one connection.
	var pings singleflight.Group
	rest.JSON(r, huma.Operation{OperationID: "getReadiness", Method: http.MethodGet, Path: rest.ReadyPath,
		Summary: "200 once it has started, while the database answers"},
		func(ctx context.Context, _ *struct{}) (health, error) {
			if !o.Ready() {
				return health{}, rest.Unavailable("not_ready", "the service is starting or stopping")
			}
			_, err, _ := pings.Do("", func() (any, error) {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTime)
				defer cancel()
				return nil, o.DB.Ping(ctx)
			})
			if err != nil {
				return health{}, rest.Unavailable("not_ready", "the database does not answer")
			}
			return health{"ok"}, nil
		})
}
