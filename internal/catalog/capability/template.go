package capability

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

func parameterName(segment string) (string, bool) {
	m := parameter.FindStringSubmatch(segment)
	if m == nil {
		return "", false
	}
	return m[1], true
}

// Parameters names the parameters of a route template, in order.
func (a Address) Parameters() []string {
	var names []string
	for segment := range strings.SplitSeq(a.Path(), "/") {
		if name, ok := parameterName(segment); ok {
			names = append(names, name)
		}
	}
	return names
}

// wildcardName is what the official middleware calls each * in a route.
var wildcardName = regexp.MustCompile(`^var\d+$`)

// HasWildcard reports whether a template stands for a pattern such as /api/*,
// which may cover unrelated routes at different prices.
func (a Address) HasWildcard() bool {
	return slices.ContainsFunc(a.Parameters(), wildcardName.MatchString)
}

// Covers reports whether other is on the same origin and path as a, where each
// of a's parameters stands for any one segment. Methods and queries are not
// compared.
func (a Address) Covers(other Address) bool {
	return a.Origin() == other.Origin() &&
		slices.EqualFunc(strings.Split(a.Path(), "/"), strings.Split(other.Path(), "/"), func(ours, theirs string) bool {
			_, isParameter := parameterName(ours)
			return ours == theirs || isParameter && theirs != ""
		})
}

// Expand returns the URL to request with this input, and the path parameters
// for which the input has no value. A query parameter that the URL already has
// is part of the capability, so the input does not replace it.
func (a Address) Expand(in Input) (target string, missing []string) {
	origin, path, query := a.split()
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		name, ok := parameterName(segment)
		if !ok {
			continue
		}
		// A dot segment would lead to another route.
		if value := in.Path[name]; value == "" || value == "." || value == ".." {
			missing = append(missing, name)
		} else {
			segments[i] = url.PathEscape(value)
		}
	}
	fixed, _ := url.ParseQuery(query)
	added := maps.Clone(url.Values(in.Query))
	maps.DeleteFunc(added, func(name string, _ []string) bool { return fixed.Has(name) })
	target = origin + strings.Join(segments, "/")
	query = strings.Trim(query+"&"+added.Encode(), "&")
	if query != "" {
		target += "?" + query
	}
	return target, missing
}
