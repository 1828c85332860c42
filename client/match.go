package client

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/scorecard"
)

// Both run from the best match to the worst.
var (
	methods  = capability.Methods()
	statuses = []string{"", "paused", "delisted", "retired"}
)

// lookup is a request to find in a snapshot.
type lookup struct {
	// method is empty for any. The route is the normalised URL without its query, and the query is as it was sent, with its "?".
	method, route, query string
}

func newLookup(q scorecard.Question) (l lookup, err error) {
	l.method = strings.ToUpper(strings.TrimSpace(q.Method))
	if l.method == http.MethodHead {
		l.method = http.MethodGet
	}
	if l.method != "" && !slices.Contains(methods, l.method) {
		return l, fmt.Errorf("method %.20q is not one of %s", q.Method, strings.Join(methods, ", "))
	}
	l.route, _, _ = strings.Cut(q.URL, "#")
	if i := strings.IndexByte(l.route, '?'); i >= 0 {
		l.route, l.query = l.route[:i], l.route[i:]
	}
	if !plainlyNormal(l.route) {
		l.route, err = capability.NormalizeURL(l.route)
	}
	return l, err
}

// plainlyNormal reports whether it is clear at a glance that normalising would leave a route as it is.
// Most are so, and normalising takes longer than all the rest of a check.
func plainlyNormal(route string) bool {
	scheme, rest, _ := strings.Cut(route, "://")
	address, path, hasPath := strings.Cut(rest, "/")
	host, port, hasPort := strings.Cut(address, ":")
	inHost := func(c rune) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' }
	inPath := func(c rune) bool { return inHost(c) || 'A' <= c && c <= 'Z' || c == '/' || c == '_' }
	isDigit := func(c rune) bool { return '0' <= c && c <= '9' }
	return (scheme == "https" || scheme == "http") && hasPath && len(route) <= capability.MaxURLBytes &&
		only(host, inHost) && !strings.Contains("."+host+".", "..") &&
		(!hasPort || (len(port) == 4 || len(port) == 5 && port <= "65535") && port[0] != '0' && only(port, isDigit)) &&
		only(path, inPath) && !strings.Contains(rest, "/.")
}

func only(s string, fits func(rune) bool) bool {
	return !strings.ContainsFunc(s, func(c rune) bool { return !fits(c) })
}

// isURL reports whether a capability has the request's very URL.
func (l lookup) isURL(url string) bool {
	rest, same := strings.CutPrefix(url, l.route)
	if !same || l.query == "" || rest == "" && strings.Trim(l.query, "?&") != "" {
		return same && rest == l.query
	}
	normal, err := capability.NormalizeURL(l.route + l.query)
	return err == nil && normal == url
}

// otherSpellings are the same request with the other scheme, and with or without a slash at the end of its path.
func (l lookup) otherSpellings() []lookup {
	scheme, rest, _ := strings.Cut(l.route, "://")
	other := "https"
	if scheme == other {
		other = "http"
	}
	bare := strings.TrimRight(rest, "/")
	all := make([]lookup, 0, 5)
	for _, scheme := range []string{scheme, other} {
		for _, rest := range []string{rest, bare, bare + "/"} {
			spelled := lookup{l.method, scheme + "://" + rest, l.query}
			if strings.Contains(rest, "/") && spelled != l && !slices.Contains(all, spelled) {
				all = append(all, spelled)
			}
		}
	}
	return all
}

// index finds capabilities by their URL without its query or, for a template, by what comes before its first parameter.
type index struct {
	routes, templates map[string][]*scorecard.SnapshotCapability
}

func newIndex(all []scorecard.SnapshotCapability) index {
	x := index{map[string][]*scorecard.SnapshotCapability{}, map[string][]*scorecard.SnapshotCapability{}}
	for i := range all {
		route := routeOf(&all[i])
		if prefix, _, templated := strings.Cut(route, "/:"); templated {
			x.templates[prefix] = append(x.templates[prefix], &all[i])
		} else {
			x.routes[route] = append(x.routes[route], &all[i])
		}
	}
	return x
}

func routeOf(c *scorecard.SnapshotCapability) string {
	route, _, _ := strings.Cut(c.URL, "?")
	return route
}

// match returns the best capability for a request, or nil. scorecard.Snapshot gives the rules.
func (x index) match(l lookup) (best *scorecard.SnapshotCapability) {
	consider := func(c *scorecard.SnapshotCapability) {
		if (l.method == "" || l.method == c.Method) && (best == nil || l.compare(c, best) < 0) {
			best = c
		}
	}
	for _, c := range x.routes[l.route] {
		consider(c)
	}
	for i := len("https://"); i < len(l.route); i++ {
		if l.route[i] != '/' {
			continue
		}
		for _, c := range x.templates[l.route[:i]] {
			if covers(routeOf(c)[i:], l.route[i:]) {
				consider(c)
			}
		}
	}
	return best
}

func (l lookup) compare(a, b *scorecard.SnapshotCapability) int {
	return cmp.Or(slices.Compare(l.rank(a), l.rank(b)), strings.Compare(a.ID, b.ID))
}

func (l lookup) rank(c *scorecard.SnapshotCapability) []int {
	last := func(worse bool) int {
		if worse {
			return 1
		}
		return 0
	}
	route := routeOf(c)
	return []int{
		last(!l.isURL(c.URL)), last(c.Status == "retired" || c.Status == "delisted"), slices.Index(methods, c.Method),
		last(route != l.route) * strings.Count(route, "/:"), slices.Index(statuses, c.Status),
	}
}

// covers is capability.Address.Covers for two paths, several times as fast.
func covers(template, path string) bool {
	for {
		ours, ourRest, weGoOn := strings.Cut(template, "/")
		theirs, theirRest, theyGoOn := strings.Cut(path, "/")
		if weGoOn != theyGoOn || ours != theirs && (theirs == "" || !isParameter(ours)) {
			return false
		}
		if !weGoOn {
			return true
		}
		template, path = ourRest, theirRest
	}
}

func isParameter(segment string) bool {
	isLetter := func(c rune) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }
	return len(segment) > 1 && segment[0] == ':' && isLetter(rune(segment[1])) &&
		only(segment[2:], func(c rune) bool { return isLetter(c) || '0' <= c && c <= '9' || c == '-' })
}
