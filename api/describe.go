package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
)

// mountDescriptions comes last, since it describes the routes before it.
func mountDescriptions(r *rest.Router) (err error) {
	var spec []byte
	rest.Bytes(r, huma.Operation{OperationID: "getOpenAPI", Method: http.MethodGet, Path: "/openapi.json", Summary: "Get this API's OpenAPI document"},
		rest.Content{MediaType: "application/json"}, func(context.Context, *struct{}) (rest.Blob, error) { return rest.Blob{Data: spec}, nil })
	spec, err = json.Marshal(r.API.OpenAPI())
	return err
}
