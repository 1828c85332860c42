package inputs

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/rules/loose"
)

// WithPath returns an input with the path values of another. It stays the
// seller's example only if both are.
func WithPath(in, other capability.Input) capability.Input {
	if len(other.Path) == 0 {
		return in
	}
	in.Path = other.Path
	if other.Source != capability.FromExample || in.Source != capability.FromExample {
		in.Source = capability.FromSchema
	}
	return in
}

// Revise returns the input to send after a 402 has answered sent by publishing
// this one. Path values that only the 402 gave count as ours, since they may be
// another buyer's.
func Revise(sent, published capability.Input) capability.Input {
	path := sent
	if !maps.Equal(sent.Path, published.Path) {
		path = capability.Input{Source: capability.FromSchema, Path: published.Path}
	}
	if !published.HasFields() {
		return WithPath(sent, path)
	}
	return WithPath(published, path)
}

// pathValues reads the pathParams of terms, which are segments of a request as it
// was sent. Where they echo ours or say nothing, our own values stay.
func pathValues(published loose.Value, sent map[string]string) loose.Value {
	if isObjectSchema(published) && len(sent) == 0 {
		return published
	}
	values := published.Fields()
	for name, value := range published.Members() {
		if value.IsText() {
			values[name] = loose.Encode(unescape(value.Text()))
		}
	}
	for name, ours := range sent {
		theirs := published.Get(name)
		if !theirs.Present() || theirs.IsObject() || holdsPlaceholder(name, theirs) || echoes(theirs.String(), ours) {
			values[name] = loose.Encode(ours)
		}
	}
	return loose.Parse(loose.Encode(values))
}

// echoes allows for a server that escapes a segment once more, or not at all.
func echoes(theirs, ours string) bool {
	return slices.Contains([]string{theirs, unescape(theirs), unescape(unescape(theirs))}, ours)
}

// unescape leaves alone a segment that is not validly escaped.
func unescape(segment string) string {
	value, err := url.PathUnescape(segment)
	if err != nil {
		return segment
	}
	return value
}

// renamed gives path values the names that the address has for the same segments.
func renamed(values loose.Value, template string, address capability.Address) loose.Value {
	theirs := strings.Split(template, "/")
	ours := strings.Split(address.Path(), "/")
	if len(theirs) != len(ours) {
		return values
	}
	var fields []field
	for name, value := range values.Members() {
		if i := slices.Index(theirs, ":"+name); i >= 0 && strings.HasPrefix(ours[i], ":") {
			name = ours[i][1:]
		}
		fields = append(fields, field{name, value})
	}
	return object(fields)
}
