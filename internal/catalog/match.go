package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Closeness says how a capability matches a request.
type Closeness string

// The ways to match, best first.
const (
	Exact Closeness = "exact"
	// Path is the same path with another query, or a route template that covers it.
	Path Closeness = "path"
	None Closeness = "none"
)

// maxFixedSegments is how deep in a path a template's first parameter is looked for.
const maxFixedSegments = 32

// Found is the answer to Match.
type Found struct {
	// Asked is the request, normalised. An empty method is GET here.
	Asked   capability.Address
	Matched Closeness
	// ID and Address are the capability's, and empty if there is none.
	ID      string
	Address capability.Address
}

// MatchSQL selects the id, method and url of the best match, if there is one. It
// reads a few index entries however many listings the origin has.
// Among equals it prefers one that is still probed, then the earlier method,
// then the template with the most fixed segments.
const MatchSQL = `
	SELECT id, method, url FROM (
		SELECT id, method, url, status, 0 AS kind, 0 AS parameters FROM capabilities WHERE id = ANY($1) AND NOT private
		UNION ALL
		SELECT c.id, c.method, c.url, c.status, 1, 0 FROM unnest($2::text[]) m, LATERAL (
			SELECT id, method, url, status FROM capabilities WHERE origin = $3 AND path = $4 AND method = m AND NOT private
			ORDER BY status, id LIMIT 1) first, LATERAL (
			SELECT first.* UNION ALL (
				SELECT id, method, url, status FROM capabilities
				WHERE first.status = 'delisted' AND origin = $3 AND path = $4 AND method = m AND status = 'paused' AND NOT private
				ORDER BY id LIMIT 1)) c
		UNION ALL
		SELECT id, method, url, status, 1, cardinality(string_to_array(path, '/:')) FROM capabilities
		WHERE templated AND origin = $3 AND split_part(path, '/:', 1) = ANY($5) AND method = ANY($2) AND NOT EXISTS (
			SELECT FROM unnest(string_to_array(path, '/'), string_to_array($4, '/')) s(ours, theirs)
			WHERE (ours = theirs OR theirs <> '' AND ours ~ '^:[A-Za-z_][A-Za-z0-9_-]*$') IS NOT TRUE)
	) found ORDER BY kind, status IN ('retired', 'delisted'), array_position($2, method), parameters, status, id LIMIT 1`

// Match finds the capability that a request is for, in one query. An empty
// method means any, GET first. A bad method or URL gives an InvalidError.
func Match(ctx context.Context, q postgres.Querier, method, url string) (Found, error) {
	asked, err := capability.Parse(method, url)
	if err != nil {
		return Found{}, InvalidError{err}
	}
	methods := []string{asked.Method}
	if strings.TrimSpace(method) == "" {
		methods = capability.Methods()
	}
	best, err := postgres.One[struct {
		ID string
		capability.Address
	}](ctx, q, MatchSQL, MatchArgs(asked, methods)...)
	f := Found{Asked: asked, Matched: Path, ID: best.ID, Address: best.Address}
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		f.Matched = None
	case err != nil:
		return Found{}, err
	case best.URL == asked.URL:
		f.Matched = Exact
	}
	return f, nil
}

// MatchArgs returns the five arguments of MatchSQL. The URL's query is not among them.
func MatchArgs(asked capability.Address, methods []string) []any {
	return []any{MatchIDs(asked.URL, methods), methods, asked.Origin(), asked.Path(), MatchPrefixes(asked.Path())}
}

// MatchPrefixes returns the parts of a path after which a template's first parameter may come.
func MatchPrefixes(path string) (prefixes []string) {
	for i := 0; i < len(path) && len(prefixes) < maxFixedSegments; i++ {
		if path[i] == '/' {
			prefixes = append(prefixes, path[:i])
		}
	}
	return prefixes
}

// MatchIDs returns the capability id of a URL under each method.
func MatchIDs(url string, methods []string) []string {
	all := make([]string, len(methods))
	for i, method := range methods {
		all[i] = capability.Address{Method: method, URL: url}.ID()
	}
	return all
}

// Find returns the capability with this id or exactly this URL. The method may
// be empty unless the URL is in the catalog under several.
func Find(ctx context.Context, q postgres.Querier, method, idOrURL string) (Capability, error) {
	idOrURL = strings.TrimSpace(idOrURL)
	if strings.HasPrefix(strings.ToLower(idOrURL), "cap_") {
		return Get(ctx, q, strings.ToLower(idOrURL))
	}
	address, err := capability.Parse(method, idOrURL)
	if err != nil {
		return Capability{}, InvalidError{err}
	}
	if method != "" {
		return Get(ctx, q, address.ID())
	}
	// A GET that gave way to its POST is no rival to it.
	found, err := postgres.All[Capability](ctx, q, `
		SELECT `+columns+` FROM capabilities WHERE id = ANY($1) ORDER BY status = 'delisted', method`,
		MatchIDs(address.URL, capability.Methods()))
	switch {
	case err != nil:
		return Capability{}, err
	case len(found) == 0:
		return Capability{}, fmt.Errorf("%q: %w", address.URL, ErrUnknown)
	case len(found) > 1 && found[1].Status != Delisted:
		const ambiguous = "%s is in the catalog as both %s and %s: add --method, or give the capability id"
		return Capability{}, InvalidError{fmt.Errorf(ambiguous, address.URL, found[0].Method, found[1].Method)}
	}
	return found[0], nil
}
