package rest

import (
	"path"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// Stored is a JSON document of shape T that is served as it was stored, since
// encoding it anew could break its signature.
type Stored[T any] []byte

// MarshalJSON implements json.Marshaler.
func (s Stored[T]) MarshalJSON() ([]byte, error) { return s, nil }

// Schema implements huma.SchemaProvider.
func (Stored[T]) Schema(r huma.Registry) *huma.Schema { return Shape(r, reflect.TypeFor[T]()) }

// newSchemas names each schema after its type, and after its package too if
// another type has taken the name.
func newSchemas() huma.Registry {
	owners := map[string]reflect.Type{}
	return huma.NewMapRegistry("#/components/schemas/", func(t reflect.Type, hint string) string {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		plain := huma.DefaultSchemaNamer(t, hint)
		if t.Kind() != reflect.Struct {
			return plain
		}
		name := plain
		for n := 1; owners[name] != nil && owners[name] != t; n++ {
			name = path.Base(t.PkgPath()) + "." + plain + strings.TrimPrefix(strconv.Itoa(n), "1")
		}
		owners[name] = t
		return name
	})
}

func (r *Router) describe(description string, content Content) *huma.Response {
	if content.MediaType == "" {
		return &huma.Response{Description: description}
	}
	media := &huma.MediaType{}
	if content.Shape != nil {
		media.Schema = Shape(r.API.OpenAPI().Components.Schemas, content.Shape)
	}
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{content.MediaType: media}}
}

// Shape returns the schema of a type that is sent to clients.
func Shape(schemas huma.Registry, t reflect.Type) *huma.Schema {
	s := schemas.Schema(t, true, "")
	loosen(schemas, s)
	return s
}

// loosen corrects two of huma's assumptions: a response may gain fields, and a
// pointer to a struct may be null.
func loosen(schemas huma.Registry, s *huma.Schema) {
	if s.Items != nil {
		loosen(schemas, s.Items)
	}
	object := schemas.SchemaFromRef(s.Ref)
	if object == nil || object.AdditionalProperties == nil {
		return
	}
	object.AdditionalProperties = nil
	for _, field := range reflect.VisibleFields(schemas.TypeFromRef(s.Ref)) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := object.Properties[name]
		if property == nil {
			continue
		}
		loosen(schemas, property)
		if field.Type.Kind() == reflect.Pointer && property.Ref != "" {
			object.Properties[name] = &huma.Schema{AnyOf: []*huma.Schema{property, {Type: "null"}}}
		}
	}
}
