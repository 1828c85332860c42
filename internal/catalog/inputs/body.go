package inputs

import (
	"encoding/json"
	"maps"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/rules/loose"
)

// The media types that fields can be written in.
const (
	JSON      = "application/json"
	Form      = "application/x-www-form-urlencoded"
	Multipart = "multipart/form-data"
)

// body returns the content type and the body, or nothing.
func (b *builder) body(p Part, mediaType string) (string, string) {
	if mediaType == "" {
		mediaType = JSON
	}
	isJSON := strings.HasSuffix(mediaType, "json")
	if inner := loose.Parse([]byte(p.Example.Text())); isJSON && (inner.IsObject() || inner.IsList()) {
		p.Example = inner // a body written out as a string
	}
	if isJSON || mediaType == Form || mediaType == Multipart {
		if p.Example.IsObject() && !p.Example.Empty() || p.Example.Empty() && !p.Example.IsText() && b.isObject(p.Schema) {
			return b.encode(b.fields(p, nil, func(string) bool { return false }), mediaType)
		}
	}
	value := p.Example
	if value.Empty() && value.Text() == "" || !b.usable("body", value, p.Schema, true) {
		if !b.demands(p) {
			return "", ""
		}
		value, b.chosen = b.value(p.Schema, 0), true
	}
	switch {
	case isJSON && value.Present():
		return mediaType, string(loose.Encode(json.RawMessage(strings.ToValidUTF8(string(value.Raw()), "\ufffd"))))
	case value.IsText() && (strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "xml") || mediaType == Form):
		return mediaType, strings.ToValidUTF8(value.Text(), "\ufffd")
	}
	b.missing = append(b.missing, "body")
	return "", ""
}

// isObject reports whether a schema describes the fields of a body directly.
func (b *builder) isObject(schema loose.Value) bool {
	s := b.shape(schema, 0)
	return len(s.required) > 0 || !s.schema.Any("anyOf", "oneOf").Present() && (len(s.names) > 0 || s.schema.Get("type").Text() == "object")
}

// demands reports whether anything is said of a body, so that none will not do.
func (b *builder) demands(p Part) bool {
	return p.Example.IsText() || !p.Example.Empty() || b.resolve(p.Schema).Any("type", "anyOf", "oneOf", "allOf", "const", "enum").Present() ||
		p.Schema.Get("$ref").Present()
}

func (b *builder) encode(fields []field, mediaType string) (string, string) {
	switch {
	case len(fields) == 0:
		return "", ""
	case mediaType == Form:
		return Form, url.Values(b.form(fields)).Encode()
	case mediaType != Multipart:
		return mediaType, strings.ToValidUTF8(object(fields).String(), "\ufffd")
	}
	var out strings.Builder
	values := b.form(fields)
	w := multipart.NewWriter(&out)
	// The same fields must give the same bytes. Neither call can fail on these arguments.
	_ = w.SetBoundary("----formdata-" + digest.Of(object(fields).Raw())[len("sha256:"):][:24])
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			_ = w.WriteField(name, value)
		}
	}
	_ = w.Close()
	return w.FormDataContentType(), out.String()
}

// form flattens fields for a query or a form. Servers differ on how a list or
// an object is written there, so the choice is ours.
func (b *builder) form(fields []field) map[string][]string {
	var values map[string][]string
	for _, f := range fields {
		items := []loose.Value{f.value}
		if f.value.IsList() {
			items = slices.Collect(f.value.Items())
		}
		b.chosen = b.chosen || f.value.IsList() || f.value.IsObject()
		for _, item := range items {
			if item.Present() {
				values = with(values, f.name, append(values[f.name], strings.ToValidUTF8(item.String(), "\ufffd")))
			}
		}
	}
	return values
}
