package api

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
)

//go:embed llms.txt
var introduction string

// mountDescriptions comes last, since it describes the routes before it.
func mountDescriptions(r *rest.Router, origin string) (err error) {
	var spec, guide []byte
	rest.Bytes(r, huma.Operation{OperationID: "getOpenAPI", Method: http.MethodGet, Path: "/openapi.json", Summary: "Get this API's OpenAPI document"},
		rest.Content{MediaType: "application/json"}, func(context.Context, *struct{}) (rest.Blob, error) { return rest.Blob{Data: spec}, nil })
	rest.Bytes(r, huma.Operation{OperationID: "getGuide", Method: http.MethodGet, Path: "/llms.txt", Summary: "Get a short guide for language models"},
		rest.Content{MediaType: "text/plain; charset=utf-8"}, func(context.Context, *struct{}) (rest.Blob, error) { return rest.Blob{Data: guide}, nil })

	guide = []byte(strings.ReplaceAll(introduction, "{origin}", origin))
	paths := r.API.OpenAPI().Paths
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		for _, op := range []*huma.Operation{paths[path].Get, paths[path].Post, paths[path].Delete} {
			if op != nil {
				guide = fmt.Appendf(guide, "- [%s %s](%s%s): %s\n", op.Method, path, origin, path, op.Summary)
			}
		}
	}
	spec, err = json.Marshal(r.API.OpenAPI())
	return err
}
