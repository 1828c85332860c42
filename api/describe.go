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
	serve := func(id, path, summary, mediaType string, data *[]byte) {
		op := huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary}
		rest.Bytes(r, op, rest.Content{MediaType: mediaType}, func(context.Context, *struct{}) (rest.Blob, error) {
			return rest.Blob{Data: *data}, nil
		})
	}
	serve("getOpenAPI", "/openapi.json", "Get this API's OpenAPI document", "application/json", &spec)
	serve("getGuide", "/llms.txt", "Get a short guide for language models", "text/plain; charset=utf-8", &guide)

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
