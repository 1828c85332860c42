package inputs

import (
	"maps"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
)

// Listed limits what a listing may declare. Its input is the seller's example
// only if sellersOwn is set, and never has a header that would make an honest
// seller send part of its answer, or none.
func Listed(d capability.Declared, sellersOwn bool) capability.Declared {
	if d.Input == nil {
		return d
	}
	in := *d.Input
	in.Headers = maps.Clone(in.Headers)
	maps.DeleteFunc(in.Headers, func(name, _ string) bool {
		name = strings.ToLower(name)
		return name == "range" || strings.HasPrefix(name, "if-")
	})
	if !sellersOwn || len(in.Headers) < len(d.Input.Headers) {
		in.Source = capability.FromSchema
	}
	d.Input = &in
	if len(in.Path) == 0 && !in.HasFields() {
		d.Input = nil
	}
	return d
}

// Stored returns a stored declaration as it may be used. The input of one that is
// not vetted counts as ours, and keeps only its path if a field holds a placeholder.
func Stored(d capability.Declared) capability.Declared {
	if d.Vetted || d.Input == nil {
		return d
	}
	in := *d.Input
	in.Path = nil
	for name, value := range d.Input.Path {
		in.Path = with(in.Path, name, unescape(value))
	}
	fields := []loose.Value{loose.Parse(loose.Encode(in.Query)), loose.Parse(loose.Encode(in.Headers)), loose.Parse([]byte(in.Body))}
	if slices.ContainsFunc(fields, func(v loose.Value) bool { return holdsPlaceholder("", v) }) {
		in = capability.Input{Path: in.Path}
	}
	d.Input = &in
	return Listed(d, false)
}
